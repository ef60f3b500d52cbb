"""The free energy and its gradient as a standalone function in another program's language."""

from typing import Any

from infogeo.export import c, julia, python
from infogeo.export.listing import listing
from infogeo.series.compiled import Family

LANGUAGES = {"python": python.source, "c": c.source, "julia": julia.source}


def export(family: Family, site: Any, language: str) -> str:
    """The source file."""
    return LANGUAGES[language](listing(family, site))
