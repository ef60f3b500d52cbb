"""``infogeo explore``."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from infogeo.errors import InputError
from infogeo.io.files import holds, require_output, write_text

PAGE = Path("infogeo-explore.html")


def command(
    output: Annotated[Path, Option("--output", "-o", help="The page to write.")] = PAGE,
    show: Annotated[bool, Option("--open/--no-open", help="Open the page in a browser.")] = True,
) -> None:
    """Write and open an interactive page on the geometry of two spins. It works offline."""
    import webbrowser

    from infogeo.plot.explorer.page import MARK, explorer_page

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output needs a file that ends in .html, not {output}.")
    require_output(output, "this command's page", lambda path: holds(path, MARK.encode()))
    write_text(output, explorer_page())
    print(f"Wrote {output}.")
    if show and not webbrowser.open(Path(os.path.expanduser(output)).resolve().as_uri()):
        print("No browser could be started. Open the file in one.")
