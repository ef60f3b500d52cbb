"""Variables' names inside files: as JSON, in a comment, and as spreadsheet cells that stay text."""

import contextlib
import json
import re
import unicodedata

from infogeo.errors import InputError
from infogeo.models.base import Model
from infogeo.models.data.entries import meaning

_COMMENT = re.compile(r"^[ \t]*# infogeo names:(.*)", re.MULTILINE)
TOTALS = ("total", "sum")
_SURROGATE = re.compile("[\ud800-\udfff]")


def names_from_json(text: str) -> list[str] | None:
    """A JSON list of strings, or ``None`` for ``null``."""
    with contextlib.suppress(ValueError, RecursionError):
        names = json.loads(text)
        if names is None or (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            return names
    raise InputError(f"The names must be a JSON list of strings, not {text.strip()[:40]!r}.")


def comment(model: Model) -> str:
    """A line that carries the names, if the model has any."""
    return f"# infogeo names: {json.dumps(model.given_names)}\n" if model.given_names else ""


def names_from_comment(text: str) -> list[str] | None:
    """The names in such a line, anywhere in a text."""
    found = "# infogeo names:" in text and _COMMENT.search(text)
    return names_from_json(found[1]) if found else None


def names_of_numbers(numbers: list[int]) -> list[str] | None:
    """The sorted numbers of a file's variables as names, unless they are just the indices."""
    return None if numbers == list(range(len(numbers))) else list(map(str, numbers))


def to_cell(name: str) -> str:
    """A name for a CSV file. One that could pass for a formula or a number goes between apostrophes.

    >>> [to_cell(name) for name in ("V1", "=1+1", "007", " x")]
    ['V1', "'=1+1'", "'007'", "' x'"]
    """
    plain = name[:1].isalnum() and name.isprintable() and name.lower() not in TOTALS
    if plain and meaning(name) == from_cell(name) == name:
        return name
    return f"'{json.dumps(name, ensure_ascii=bool(_SURROGATE.search(name)))[1:-1]}'"


def from_cell(cell: str) -> str:
    """The name in a cell. Outside apostrophes, spellings that look alike are one name."""
    if len(cell) > 1 and cell[0] == cell[-1] == "'":
        with contextlib.suppress(ValueError):
            return str(json.loads(f'"{cell[1:-1]}"'))
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def whole_number(cell: str) -> int:
    """The number in a cell, or −1. Data frames write 3.0 for 3 in a column with blanks."""
    value = meaning(cell)
    return int(value) if isinstance(value, float) and value.is_integer() and 0 <= value < 2**53 else -1
