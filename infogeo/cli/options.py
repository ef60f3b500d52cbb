"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from infogeo.errors import InputError

PICTURE_SUFFIXES = (".png", ".pdf", ".svg")


def _picture(path: Path | None) -> Path | None:
    """Refuse a picture that could not be made before the work starts, not after it."""
    if path is not None:
        from infogeo.plot.style import require

        require("matplotlib")
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            raise InputError(f"--plot needs a file that ends in {', '.join(PICTURE_SUFFIXES)}, not {path}.")
    return path


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Picture = Annotated[
    Path | None, typer.Option(callback=_picture, help="Also save a picture in this .png, .pdf or .svg file.")
]
