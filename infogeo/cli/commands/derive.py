"""``infogeo derive``."""

import json
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from infogeo.cli.methods import INVERSE, methods_named
from infogeo.cli.options import Json, Picture
from infogeo.errors import InputError

if TYPE_CHECKING:
    from infogeo.expansion import Expansion
    from infogeo.symbolic.formulas import Formulas


class Format(StrEnum):
    TEXT = "text"
    LATEX = "latex"
    PYTHON = "python"
    C = "c"
    JULIA = "julia"


SUFFIXES = {".tex": Format.LATEX, ".py": Format.PYTHON, ".c": Format.C, ".jl": Format.JULIA}
COMMENTS = {Format.LATEX: "%", Format.C: "//"}
WRITER = "infogeo derive"
JSON_ENDING = f', "written_by": "{WRITER}"}}\n'


class Quantity(StrEnum):
    FREE_ENERGY = "free-energy"
    EQUATIONS = "equations"
    RESPONSE = "response"
    THREE_POINT = "three-point"


def command(
    order: Annotated[int | None, typer.Option(help="The highest order.  [default: 4]")] = None,
    site: Annotated[
        str, typer.Option(help="ising, binary (0/1), spin1, gaussian, generic or potts.")
    ] = "ising",
    bodies: Annotated[int, typer.Option(help="The most sites in one interaction.")] = 2,
    sums: Annotated[str | None, typer.Option(help="distinct (the textbook form) or free.")] = None,
    show: Annotated[Quantity, typer.Option(help="What to derive.")] = Quantity.FREE_ENERGY,
    graphs: Annotated[str | None, typer.Option(help="Restrict to bipartite or triangle-free graphs.")] = None,
    zero_means: Annotated[bool, typer.Option("--zero-means", help="Restrict to zero magnetisation.")] = False,
    lattice: Annotated[
        str | None,
        typer.Option(help="Sum over a chain or a square, triangular, cubic or hypercubic lattice."),
    ] = None,
    inverse: Annotated[
        str | None,
        typer.Option(
            help="Instead, an inverse formula: naive, tap, pair, sessak-monasson, bethe, trw or series."
        ),
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="A formula, or a standalone program.  [default: by the suffix of --output, or else text]",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write this file, and print nothing.")
    ] = None,
    document: Annotated[bool, typer.Option("--document", help="Make the LaTeX a whole file.")] = False,
    plot: Picture = None,
    as_json: Json = False,
) -> None:
    """Print mean-field formulas, or a program that computes them.

    \b
    infogeo derive --order 4
    infogeo derive --order 3 --site binary --show equations --format latex
    infogeo derive --order 6 -o plefka6.py
    infogeo derive --inverse series --order 6
    """
    from infogeo.expansion import expand

    suffix = output.suffix.lower() if output else ""
    form, as_json = form or SUFFIXES.get(suffix, Format.TEXT), as_json or suffix == ".json"
    ending = JSON_ENDING if as_json else f"\n{COMMENTS.get(form, '#')} Written by {WRITER} as {form}.\n"
    if output:
        _require_own(output, ending, plot)
    program = form not in (Format.TEXT, Format.LATEX)
    given = {
        "--site": site != "ising",
        "--bodies": bodies != 2,
        "--sums": sums,
        "--show": show != Quantity.FREE_ENERGY,
        "--graphs": graphs,
        "--zero-means": zero_means,
        "--lattice": lattice,
        "--plot": plot,
        f"--format {form}": program,
    }
    if document and form != Format.LATEX:
        raise InputError("--document goes with --format latex.")
    if inverse:
        from infogeo.inverse.response.formulas import inverse_formula

        _refuse("--inverse", given)
        formulas = inverse_formula(
            *methods_named([inverse], INVERSE, order=None if order is None else str(order))
        )
    else:
        expansion = expand(4 if order is None else order, site, bodies).restrict(
            graphs, zero_means=zero_means
        )
        if program or lattice:
            _refuse(
                f"--format {form}" if program else "--lattice",
                {name: given[name] for name in ("--sums", "--show")},
            )
        if program:
            _refuse(f"--format {form}", {"--lattice": lattice, "--json": as_json})
        if plot:
            from infogeo.io.pictures import write_picture
            from infogeo.plot.terms import diagrams

            write_picture(diagrams(expansion.terms(sums=sums)), plot)
        if program:
            _deliver(expansion.export(form), output, ending)
            return
        formulas = _on_lattice(expansion, lattice) if lattice else _formulas(expansion, show, sums)
    if as_json:
        text = json.dumps(_record(formulas, document))
    else:
        text = formulas.latex(document) if form == Format.LATEX else formulas.text()
    _deliver(text, output, ending)


def _require_own(output: Path, ending: str, plot: Path | None) -> None:
    """Only a file that still ends as this command left it is replaced."""
    from infogeo.io.files import require_output

    def is_own(path: Path) -> bool:
        with path.open("rb") as stream:
            stream.seek(max(path.stat().st_size - len(ending) - 2, 0))
            return stream.read().replace(b"\r", b"").endswith(ending.encode())

    if plot and plot.resolve() == output.resolve():
        raise InputError("--output and --plot name the same file.")
    require_output(output, f"a file that {WRITER} -o wrote in this format", is_own)


def _deliver(text: str, output: Path | None, ending: str) -> None:
    if output is None:
        print(text)
        return
    from infogeo.io.files import write_text

    write_text(output, (text.removesuffix("}") if ending == JSON_ENDING else text) + ending)


def _refuse(option: str, given: Mapping[str, object]) -> None:
    for name, value in given.items():
        if value:
            raise InputError(f"{option} does not go with {name}.")


def _formulas(expansion: "Expansion", show: Quantity, sums: str | None) -> "Formulas":
    if show == Quantity.FREE_ENERGY:
        return expansion.formulas(sums)
    if show == Quantity.EQUATIONS:
        return expansion.equations(sums)
    return expansion.response(2 if show == Quantity.RESPONSE else 3, sums)


def _on_lattice(expansion: "Expansion", lattice: str) -> "Formulas":
    from infogeo.symbolic.formulas import polynomials

    return polynomials(f"Per site of the {lattice.lower()} lattice, at J = 1", expansion.lattice(lattice))


def _record(formulas: "Formulas", document: bool) -> dict[str, object]:
    """Each coefficient belongs to the sum over all ordered tuples of sites for the vertices 0, 1, …"""
    terms = {
        line.name: [
            {
                "diagram": term.diagram.edges,
                "name": term.diagram.name,
                "sums": "distinct" if term.distinct else "free",
                "roots": term.roots,
                "coefficient": str(term.coefficient),
            }
            for term in line.terms
        ]
        for line in formulas.lines
    }
    return {"text": formulas.text(), "latex": formulas.latex(document), "terms": terms}
