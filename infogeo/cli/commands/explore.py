"""``infogeo explore``."""

import os
from pathlib import Path
from typing import Annotated

import typer

from infogeo.errors import InputError


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path(
        "infogeo-explore.html"
    ),
    show: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
) -> None:
    """Write and open an interactive page on the geometry of two spins. It works offline."""
    import webbrowser

    from infogeo.io.files import holds, require_output, write_text
    from infogeo.plot.explorer.page import MARK, explorer_page

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output needs a file that ends in .html, not {output}.")
    require_output(output, "this command's page", lambda path: holds(path, MARK.encode()))
    write_text(output, explorer_page())
    print(f"Wrote {output}.")
    if show and not webbrowser.open(Path(os.path.expanduser(output)).resolve().as_uri()):
        print("No browser could be started. Open the file in one.")
