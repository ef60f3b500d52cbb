"""Pictures in files. Each carries a mark, so that a command replaces no picture but its own."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from infogeo.errors import InputError
from infogeo.io.files import holds, naming, replacing, require_output
from infogeo.plot.style import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARK = "Drawn by infogeo"
# Where each format names the program that made it.
MARK_KEYS = {".png": "Software", ".pdf": "Creator", ".svg": "Creator"}
# A paper or a drawing that includes one of our pictures keeps its mark.
EDITORS = (b"/PTEX.", b"xmlns:inkscape")


def checked_picture(path: Path | None) -> Path | None:
    """Refuse, before the work starts, a picture that could not be made or would replace another file."""
    if path is not None:
        require("matplotlib")
        if path.suffix.lower() not in MARK_KEYS:
            raise InputError(f"--plot needs a file that ends in {', '.join(MARK_KEYS)}, not {path}.")
        require_output(path, "a picture that infogeo drew", _is_picture)
    return path


Picture = Annotated[
    Path | None, Option(callback=checked_picture, help="Also save a picture in this .png, .pdf or .svg file.")
]


def write_picture(figure: "Figure", path: Path) -> None:
    """Save a figure as ``.png``, ``.pdf`` or ``.svg``, whole or not at all."""
    with naming(path) as file, replacing(file) as stream:
        suffix = file.suffix.lower()
        figure.savefig(stream, format=suffix[1:], dpi=150, metadata={MARK_KEYS[suffix]: MARK})


def _is_picture(path: Path) -> bool:
    return holds(path, MARK.encode()) and not any(holds(path, editor) for editor in EDITORS)
