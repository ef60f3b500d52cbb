"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def checked_picture(path: Path | None) -> Path | None:
    """Refuse a picture that could not be made before the work starts, not after it."""
    if path is not None:
        from infogeo.io.pictures import require_picture
        from infogeo.plot.style import require

        require("matplotlib")
        require_picture(path)
    return path


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Picture = Annotated[
    Path | None,
    typer.Option(callback=checked_picture, help="Also save a picture in this .png, .pdf or .svg file."),
]
