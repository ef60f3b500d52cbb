"""Checks of users' settings that every layer needs."""

from collections.abc import Iterable
from numbers import Integral

from infogeo.errors import InputError


def require_count(value: object, name: str, least: int = 1) -> int:
    """The value as an int, if it is a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def listed(items: Iterable[object], most: int = 6) -> str:
    """The first few items for a message, and how many more there are."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
