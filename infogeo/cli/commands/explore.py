"""``infogeo explore``."""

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

    from infogeo.plot.explorer.page import MARK, explorer_page

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output needs a file that ends in .html, not {output}.")
    if output.is_file() and output.stat().st_size and MARK.encode() not in output.read_bytes():
        raise InputError(
            f"{output} exists and is not this command's page. Delete it, or choose another --output."
        )
    output.write_text(explorer_page(), encoding="utf-8")
    print(f"Wrote {output}.")
    if show and not webbrowser.open(output.resolve().as_uri()):
        print("No browser could be started. Open the file in one.")
