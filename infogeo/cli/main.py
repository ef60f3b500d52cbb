"""The ``infogeo`` command: it finds the subcommands and turns errors into exit statuses."""

import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import infogeo
from infogeo.cli import commands
from infogeo.errors import ConvergenceError, DomainError, InfogeoError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _found in pkgutil.iter_modules(commands.__path__):
    _module = import_module(f"{commands.__name__}.{_found.name}")
    app.command(_found.name, context_settings=getattr(_module, "CONTEXT", None))(_module.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"infogeo {infogeo.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Mean-field theory and its geometry: derive, check, solve and fit.

    Exit status: 0 success, 1 refuted or not converged, 2 bad input.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Formulas and names are not ASCII, whatever the locale.
    try:
        app(arguments, prog_name="infogeo")
    except (InfogeoError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, ConvergenceError | DomainError) else 2)
