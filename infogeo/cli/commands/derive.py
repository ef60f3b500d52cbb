"""``infogeo derive``."""

import json
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import infogeo
from infogeo.cli.options import INVERSE, Json, methods_named
from infogeo.cli.pictures import Picture, write_picture
from infogeo.errors import InputError
from infogeo.io.files import require_output, write_text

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
    order: Annotated[int | None, Option(help="The highest order.  [default: 4]")] = None,
    site: Annotated[str, Option(help="ising, binary (0/1), spin1, gaussian, generic or potts.")] = "ising",
    bodies: Annotated[int, Option(help="The most sites in one interaction.")] = 2,
    sums: Annotated[str | None, Option(help="distinct (the textbook form) or free.")] = None,
    show: Annotated[Quantity, Option(help="What to derive.")] = Quantity.FREE_ENERGY,
    graphs: Annotated[str | None, Option(help="Restrict to bipartite or triangle-free graphs.")] = None,
    zero_means: Annotated[bool, Option("--zero-means", help="Restrict to zero magnetisation.")] = False,
    lattice: Annotated[
        str | None, Option(help="Sum over a chain or a square, triangular, cubic or hypercubic lattice.")
    ] = None,
    inverse: Annotated[
        str | None,
        Option(help="Instead, the inverse formula of a method as fit names it, such as tap or bethe."),
    ] = None,
    form: Annotated[
        Format | None,
        Option(
            "--format",
            case_sensitive=False,
            help="A formula, or a standalone program.  [default: by the suffix of --output, or else text]",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write this file, and print nothing.")
    ] = None,
    document: Annotated[bool, Option("--document", help="Make the LaTeX a whole file.")] = False,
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
        "--json": as_json,
    }

    def refuse(option: str, others: Iterable[str]) -> None:
        for other in others:
            if given[other]:
                raise InputError(f"{option} does not go with {other}.")

    if document and form != Format.LATEX:
        raise InputError("--document goes with --format latex.")
    if inverse:
        refuse("--inverse", [option for option in given if option != "--json"])
        (method,) = methods_named([inverse], INVERSE, order=None if order is None else str(order))
        text = _text(infogeo.inverse_formula(method), form, document, as_json)
    else:
        whole = infogeo.expand(4 if order is None else order, site, bodies)
        expansion = whole.restrict(graphs, zero_means=zero_means)
        if program:
            refuse(f"--format {form}", ["--sums", "--show", "--lattice", "--json"])
        elif lattice:
            refuse("--lattice", ["--sums", "--show"])
        if plot:
            write_picture(infogeo.plot.diagrams(expansion.terms(sums=sums)), plot)
        if program:
            text = expansion.export(form)
        else:
            text = _text(_formulas(expansion, show, sums, lattice), form, document, as_json)
    if output is None:
        print(text)
    else:
        write_text(output, (text.removesuffix("}") if as_json else text) + ending)


def _require_own(output: Path, ending: str, plot: Path | None) -> None:
    """Only a file that still ends as this command left it is replaced."""

    def is_own(path: Path) -> bool:
        with path.open("rb") as stream:
            stream.seek(max(path.stat().st_size - len(ending) - 2, 0))
            return stream.read().replace(b"\r", b"").endswith(ending.encode())

    if plot and plot.resolve() == output.resolve():
        raise InputError("--output and --plot name the same file.")
    require_output(output, f"a file that {WRITER} -o wrote in this format", is_own)


def _formulas(expansion: "Expansion", show: Quantity, sums: str | None, lattice: str | None) -> "Formulas":
    from infogeo.symbolic.formulas import polynomials

    if lattice:
        return polynomials(f"Per site of the {lattice.lower()} lattice, at J = 1", expansion.lattice(lattice))
    if show == Quantity.FREE_ENERGY:
        return expansion.formulas(sums)
    if show == Quantity.EQUATIONS:
        return expansion.equations(sums)
    return expansion.response(2 if show == Quantity.RESPONSE else 3, sums)


def _text(formulas: "Formulas", form: Format, document: bool, as_json: bool) -> str:
    if not as_json:
        return formulas.latex(document) if form == Format.LATEX else formulas.text()
    # Each coefficient belongs to the sum over all ordered tuples of sites for the vertices 0, 1, …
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
    return json.dumps({"text": formulas.text(), "latex": formulas.latex(document), "terms": terms})
