"""``infogeo check``."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from infogeo.cli.options import Json
from infogeo.errors import InputError

if TYPE_CHECKING:
    from infogeo.verify.verdict import Verdict

# A formula may begin with a minus sign.
CONTEXT = {"ignore_unknown_options": True}
_COLOURS = {"proved": "green", "consistent": "yellow", "refuted": "red"}


def command(
    source: Annotated[
        str, typer.Argument(help="A claims file, - for standard input, a claim, or a formula.")
    ],
    order: Annotated[int | None, typer.Option(help="The formula is A_ORDER.")] = None,
    through: Annotated[
        int | None, typer.Option(help="The formula is all the terms up to this order.")
    ] = None,
    field: Annotated[bool, typer.Option("--field", help="It is dA/dm[i], or a mean-field equation.")] = False,
    inverse: Annotated[bool, typer.Option("--inverse", help="It gives J[i,j] from m, C and Cinv.")] = False,
    site: Annotated[str, typer.Option(help="ising (±1) or binary (0/1).")] = "ising",
    beta: Annotated[str | None, typer.Option(help="The inverse temperature.")] = None,
    scale: Annotated[str | None, typer.Option(help="A factor in front, such as -1 or -1/beta.")] = None,
    coupling_sign: Annotated[int | None, typer.Option(help="-1 if the energy is +sum J s s.")] = None,
    as_json: Json = False,
) -> None:
    """Check formulas, and show where a wrong one fails.

    \b
    infogeo check paper.txt
    infogeo derive --order 4 | infogeo check -
    infogeo check "sum(i<j, J[i,j]*m[i]*m[j])" --order 1
    infogeo check --inverse "-Cinv[i,j]"
    """
    from infogeo.verify.claims import Report, check_claims
    from infogeo.verify.inverse import check_inverse
    from infogeo.verify.terms import check_field, check_term

    text = _text_of(source)
    given = {"order": order, "through": through, "beta": beta, "scale": scale, "coupling_sign": coupling_sign}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if inverse and (options or field):
        raise InputError("--inverse goes with --site alone")
    if inverse:
        report = Report((check_inverse(text, site),))
    elif options or field:
        report = Report(((check_field if field else check_term)(text, site=site, **options),))
    elif "=" in text:
        report = check_claims(text, site)
    else:
        raise InputError(
            f"{source!r:.60} is no claim or file of claims. For a formula, add --order, --field or --inverse"
        )
    if as_json:
        print(json.dumps(report.to_dict(), indent=2))
    else:
        typer.echo("\n".join([*map(_coloured, report), *[report.summary] * (len(report) > 1)]))
    raise typer.Exit(0 if report.holds else 1)


def _text_of(source: str) -> str:
    from infogeo.verify.claims import decoded

    if source == "-":
        return decoded(sys.stdin.buffer.read(), "standard input")
    return decoded(Path(source).read_bytes(), source) if os.path.isfile(source) else source


def _coloured(verdict: "Verdict") -> str:
    status = typer.style(verdict.status, fg=_COLOURS[verdict.status], bold=True)
    return repr(verdict).replace(f": {verdict.summary}", f": {status} {verdict.method}", 1)
