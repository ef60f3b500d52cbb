"""A plan and its site's formulas, named and ordered, so that each language need only spell them."""

from fractions import Fraction
from typing import Any, NamedTuple

import sympy

from infogeo.codegen.plan import Axes, Combine, Contract
from infogeo.codegen.series import Family, series_plan, vertex_keys
from infogeo.errors import InputError
from infogeo.symbolic.networks import Input
from infogeo.symbolic.notation import one_line
from infogeo.symbolic.sites import FIELD, MEAN, Site, resolve
from infogeo.symbolic.vertices import vertex_formula

Spec = tuple[Axes, Axes, Axes]


class Product(NamedTuple):
    """target = the contraction ``spec`` of two arrays."""

    target: str
    operands: list[str]
    spec: Spec


class Total(NamedTuple):
    """target = Σ weight · operand."""

    target: str
    operands: list[str]
    weights: tuple[Fraction, ...]


class Listing(NamedTuple):
    """Everything in one exported function.

    ``shared`` and then ``vectors`` are computed from each site's mean m; among the vectors are ``entropy``
    and ``field``, which is −H'(m). ``ranks`` gives the rank of each array that is not an argument. The sum of
    the ``values`` is A_1 + … + A_n, and that of the ``slopes`` is its gradient.
    """

    description: list[str]
    couplings: dict[str, int]
    shared: list[tuple[sympy.Symbol, sympy.Expr]]
    vectors: dict[str, sympy.Expr]
    ranks: dict[str, int]
    statements: list[Product | Total]
    values: list[str]
    slopes: list[str]

    @property
    def specs(self) -> dict[Spec, str]:
        """A function's name for each kind of contraction."""
        found = dict.fromkeys(step.spec for step in self.statements if isinstance(step, Product))
        return {spec: "product_" + "_".join(map(letters, spec)).rstrip("_") for spec in found}


def letters(axes: Axes) -> str:
    """Indices as letters."""
    return "".join("ijklpqrstuvwxyz"[index] for index in axes)


def listing(family: Family, name: Any) -> Listing:
    """The listing of a series."""
    site = None if family.potts else resolve(name)
    if site is None or site.entropy is None:
        raise InputError(
            "A program needs the site's entropy in closed form, as for ising, binary, spin1 and gaussian. "
            "For other sites use the formulas, or evaluate() and gradient()."
        )
    plan = series_plan(family, (0, 1))
    couplings = {"J" if size == 2 else f"J{size}": size for size in family.sizes}
    given: dict[Any, str] = {("J", size): argument for argument, size in couplings.items()}
    given |= {("V", *key): f"v{number}" for number, key in enumerate(vertex_keys(plan))}
    names = [
        given[step.name] if isinstance(step, Input) else f"t{slot}"
        for step, slot in zip(plan.steps, plan.slots, strict=True)
    ]
    statements: list[Product | Total] = []
    for target, step in zip(names, plan.steps, strict=True):
        if isinstance(step, Contract):
            statements.append(Product(target, [names[node] for node in step.operands], step[1:]))
        elif isinstance(step, Combine):
            statements.append(Total(target, [names[node] for node in step.operands], step.weights))
    shared, vectors = _site_formulas(site, vertex_keys(plan))
    ranks = {"entropy": 1, "field": 1} | {
        n: len(axes) for n, axes in zip(names, plan.axes, strict=True) if n not in couplings
    }
    values, slopes = ([names[out.node] for out in plan.outputs if out.label[1] == rank] for rank in (0, 1))
    return Listing(
        _description(family, site, couplings), couplings, shared, vectors, ranks, statements, values, slopes
    )


def _site_formulas(
    site: Site, keys: Any
) -> tuple[list[tuple[sympy.Symbol, sympy.Expr]], dict[str, sympy.Expr]]:
    formula = vertex_formula(site, keys)
    factors, entropy, steps = list(formula.results), site.entropy, []
    if site.variance is None:
        field = sympy.Symbol("x")
        used = max(n for n, symbol in enumerate(formula.arguments, 1) if any(f.has(symbol) for f in factors))
        cumulants = [cumulant.subs(FIELD, field) for cumulant in site.cumulants(used)[1:]]
        inner, cumulants = sympy.cse(cumulants, symbols=sympy.numbered_symbols("c"))
        steps = [(field, site.field), *inner, *zip(formula.arguments[1:], cumulants, strict=False)]
        entropy = (site.cgf - FIELD * MEAN).subs(FIELD, field)
    else:
        field = sympy.expand(-sympy.diff(entropy, MEAN)) if site.is_two_valued else site.field
    shared, results = sympy.cse([entropy, field, *factors], symbols=sympy.numbered_symbols("s"))
    names = ["entropy", "field", *(f"v{number}" for number in range(len(factors)))]
    return [*steps, *shared], dict(zip(names, results, strict=True))


def _description(family: Family, site: Site, couplings: dict[str, int]) -> list[str]:
    series = "A_1" if family.order == 1 else f"(A_1 + ... + A_{family.order})"
    shapes = [
        f"{name} is a symmetric {' x '.join('N' * size)} array, zero where two indices agree."
        for name, size in couplings.items()
    ]
    return [
        f"The Plefka free energy through order {family.order}, and its gradient by the means m.",
        "",
        f"F(m) = -sum_i (H(m_i) + h_i m_i) - {series}, and ln Z is about -min F.",
        f"Site: {one_line(site.name)}, with psi(h) = {site.cgf}. Each mean lies strictly inside its range.",
        *shapes,
        *([f"It holds on {family.graphs} graphs only."] if family.graphs else []),
        "Generated by infogeo.",
    ]
