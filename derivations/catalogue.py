"""Finding and building the pages."""

from functools import cache
from importlib import import_module
from pathlib import Path

from derivations.page import Page

FOLDER = Path(__file__).parent


def names() -> list[str]:
    """The modules that define a page."""
    return sorted(
        path.stem for path in FOLDER.glob("*.py") if "\ndef page(" in path.read_text(encoding="utf-8")
    )


def is_slow(name: str) -> bool:
    """Whether a module says ``SLOW = True``, which keeps its page out of the default tests."""
    return getattr(import_module(f"derivations.{name}"), "SLOW", False)


@cache
def build(name: str) -> Page:
    """Run a derivation."""
    return import_module(f"derivations.{name}").page()


def path_of(name: str) -> Path:
    """Where a page is committed. The index is the folder's README, so that it shows first."""
    return FOLDER / ("README.md" if name == "index" else f"{name}.md")
