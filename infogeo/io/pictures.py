"""Pictures in files. Each carries a mark, so that a command replaces no picture but its own."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from infogeo.errors import InputError
from infogeo.io.files import FilePath, holds, naming, replacing, require_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARK = "Drawn by infogeo"
# Where each format names the program that made it.
MARK_KEYS = {".png": "Software", ".pdf": "Creator", ".svg": "Creator"}
# A paper or a drawing that includes one of our pictures keeps its mark.
EDITORS = (b"/PTEX.", b"xmlns:inkscape")


def require_picture(path: Path) -> None:
    """Refuse a name that is no picture's, or that would replace anything but an earlier picture."""
    if path.suffix.lower() not in MARK_KEYS:
        raise InputError(f"--plot needs a file that ends in {', '.join(MARK_KEYS)}, not {path}.")
    require_output(path, "a picture that infogeo drew", _is_picture)


def write_picture(figure: Figure, path: FilePath) -> None:
    """Save a figure as ``.png``, ``.pdf`` or ``.svg``, whole or not at all."""
    with naming(path) as file, replacing(file) as stream:
        suffix = file.suffix.lower()
        figure.savefig(stream, format=suffix[1:], dpi=150, metadata={MARK_KEYS[suffix]: MARK})


def _is_picture(path: Path) -> bool:
    return holds(path, MARK.encode()) and not any(holds(path, editor) for editor in EDITORS)
