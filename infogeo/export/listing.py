"""A plan and its site's formulas, named and ordered, so that each language need only spell them."""

from collections.abc import Hashable
from fractions import Fraction
from typing import NamedTuple

import sympy

from infogeo.codegen.plan import Axes, Combine, Contract
from infogeo.errors import InputError
from infogeo.export.site_steps import Step, site_steps
from infogeo.series.compiled import series_plan, vertex_keys
from infogeo.symbolic import response
from infogeo.symbolic.notation import one_line, signed_sum
from infogeo.symbolic.plefka.limits import DiagramSet
from infogeo.symbolic.plefka.networks import Input, coupling
from infogeo.symbolic.sites.measure import FIELD, MEAN
from infogeo.symbolic.sites.site import Site

Spec = tuple[Axes, Axes, Axes]
ASYMMETRIC = "Couplings must be symmetric, and zero where two indices agree."
OUTSIDE = "This function holds on {} graphs only, and the graph of J is not one."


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

    It first checks its ``couplings``, which map names to ranks, and that J is of the class ``graphs``.
    ``shared`` and then ``vectors`` are computed from each site's mean m; among the vectors are ``entropy``
    and ``field``, which is −H'(m). ``ranks`` gives the rank of each array that is not an argument. The sum of
    the ``values`` is A_1 + … + A_n, and that of the ``slopes`` is its gradient.
    """

    description: list[str]
    couplings: dict[str, int]
    graphs: str | None
    shared: list[Step]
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


def free_energy(entropy: str, field_energy: str, series: str) -> str:
    """F, from a language's words for H, h·m and A."""
    words = {response.ENTROPY: entropy, FIELD * MEAN: field_energy, response.COUPLING: series}
    return signed_sum(response.FREE_ENERGY, words)


def gradient(local_field: str, field: str, slope: str) -> str:
    """∇F, from a language's words for −H', h and ∇A."""
    return signed_sum(
        response.gradient(), {response.LOCAL_FIELD: local_field, FIELD: field, response.A1: slope}
    )


def fraction(weight: Fraction) -> str:
    """A weight as C and Julia read it: both parts as doubles, which cannot overflow as integers would."""
    return f"{weight.numerator}.0/{weight.denominator}.0"


def letters(axes: Axes) -> str:
    """Indices as letters."""
    return "".join("ijklpqrstuvwxyz"[index] for index in axes)


def listing(diagrams: DiagramSet, site: Site) -> Listing:
    """The listing of a series."""
    if site.statistics.states or site.cgf is None:
        raise InputError(
            f"A program needs one mean for each site, with an entropy in closed form, which {site.name} "
            "sites lack. Use the formulas, or evaluate() and gradient()."
        )
    plan = series_plan(diagrams, (0, 1))
    couplings = {"J" if size == 2 else f"J{size}": size for size in diagrams.sizes}
    given: dict[Hashable, str] = {coupling(size).name: argument for argument, size in couplings.items()}
    given |= {key: f"v{number}" for number, key in enumerate(vertex_keys(plan))}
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
    shared, vectors = site_steps(site, vertex_keys(plan))
    ranks = {"entropy": 1, "field": 1} | {
        n: len(axes) for n, axes in zip(names, plan.axes, strict=True) if n not in couplings
    }
    values, slopes = ([names[out.node] for out in plan.outputs if out.label[1] == rank] for rank in (0, 1))
    description = _description(diagrams, site, couplings)
    return Listing(
        description, couplings, diagrams.graphs, shared, vectors, ranks, statements, values, slopes
    )


def _description(diagrams: DiagramSet, site: Site, couplings: dict[str, int]) -> list[str]:
    series = "A_1" if diagrams.order == 1 else f"(A_1 + ... + A_{diagrams.order})"
    shapes = [
        f"{name} is a symmetric {' x '.join('N' * size)} array, zero where two indices agree."
        for name, size in couplings.items()
    ]
    return [
        f"The Plefka free energy through order {diagrams.order}, and its gradient by the means m.",
        "",
        f"F(m) = -sum_i (H(m_i) + h_i m_i) - {series}, and ln Z is about -min F.",
        f"Site: {one_line(site.name)}, with psi(h) = {site.cgf}. Each mean lies strictly inside its range.",
        *shapes,
        *([f"It holds on {diagrams.graphs} graphs only."] if diagrams.graphs else []),
        "Generated by infogeo.",
    ]
