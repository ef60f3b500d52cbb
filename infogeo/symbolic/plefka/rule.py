"""The Plefka expansion from the diagram rule.

At fixed means, −φ(m) = Σ H(m_i) + A_1 + A_2 + …, and

    A_k = Σ_Γ 1/|Aut Γ| Σ_{sites, freely} Π_edges J Π_vertices V(legs).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from sympy.polys.rings import PolyElement

from infogeo.progress import track
from infogeo.symbolic.diagrams import Diagram
from infogeo.symbolic.plefka.catalogue import Sizes, free_diagrams
from infogeo.symbolic.plefka.factoring import factorise
from infogeo.symbolic.plefka.merging import Weights, distinct_weights
from infogeo.symbolic.plefka.networks import Network, diagram_networks
from infogeo.symbolic.plefka.potts import tensor_networks, tensor_terms
from infogeo.symbolic.plefka.vertices import site_factor
from infogeo.symbolic.sites.site import INDICATORS, SCALAR, Site
from infogeo.symbolic.terms import Factor, Term


@dataclass(frozen=True)
class Rule:
    """The diagram rule for one kind of site and some sizes of interaction.

    ``graphs`` names the class of graphs that it is restricted to, and ``zero_means`` sets m = 0.
    """

    site: Site
    sizes: Sizes = (2,)
    graphs: str | None = None
    zero_means: bool = False

    def terms(self, order: int, distinct: bool, derivatives: tuple[int, ...] = ()) -> Iterator[Term]:
        """The non-zero terms of A_order, or of a derivative of it.

        ``derivatives`` counts the derivatives by the mean of each outer site: (1,) is ∂/∂m_i, (2,) is
        ∂²/∂m_i², and (1, 1) is ∂²/∂m_i∂m_j.
        """
        diagrams = list(self._merged(order)) if distinct else free_diagrams(order, self.sizes)
        for diagram in track(diagrams, f"Order {order}: coefficients"):
            if diagram.occurs_in(self.graphs):
                yield from VERTEX_RULES[self.site.statistics].terms(self, diagram, distinct, derivatives)

    def _merged(self, order: int) -> dict[Diagram, Weights]:
        return distinct_weights(
            order, self.sizes, self.site.is_two_valued or self.site.statistics.is_complete
        )

    def _polynomial_terms(
        self, diagram: Diagram, distinct: bool, derivatives: tuple[int, ...]
    ) -> Iterator[Term]:
        weights = self._merged(diagram.order)[diagram] if distinct else free_weights(diagram)
        for roots, count in rootings(diagram, len(derivatives)):
            taken = dict(zip(roots, derivatives, strict=True))
            weight, factors = self.coefficient(weights, range(diagram.size), taken)
            if weight:
                weight = weight if count == 1 else weight * count
                yield Term(diagram, weight, factors, distinct, self.site.variance, roots)

    def coefficient(
        self, weights: Weights, labels: Sequence[int], derivatives: dict[int, int]
    ) -> tuple[Fraction, tuple[Factor, ...]]:
        """Σ weight · Π V, differentiated at some of its sites, and factored."""
        products = [
            (
                weight,
                [self.factor(vertices, derivatives.get(place, 0)) for place, vertices in enumerate(sites)],
            )
            for sites, weight in weights.items()
        ]
        return factorise(self.site, products, labels)

    def factor(self, vertices: tuple[tuple[int, ...], ...], derivatives: int = 0) -> PolyElement:
        """One site's polynomial."""
        factor = site_factor(self.site, vertices, derivatives)
        if not self.zero_means:
            return factor
        # In a site that is symmetric about zero, the odd cumulants vanish with the mean.
        return factor.ring({powers: c for powers, c in factor.items() if not any(powers[::2])})


class VertexRule(NamedTuple):
    """How a diagram's vertices are filled in for some statistics: to be printed, and to be computed."""

    terms: Callable[[Rule, Diagram, bool, tuple[int, ...]], Iterator[Term]]
    networks: Callable[[Diagram, int], Iterator[Network]]


VERTEX_RULES = {
    SCALAR: VertexRule(Rule._polynomial_terms, diagram_networks),
    INDICATORS: VertexRule(lambda _, *arguments: tensor_terms(*arguments), tensor_networks),
}


@lru_cache(maxsize=64)
def derived_terms(
    rule: Rule, order: int, distinct: bool, derivatives: tuple[int, ...] = ()
) -> tuple[Term, ...]:
    """``Rule.terms``, remembered."""
    return tuple(rule.terms(order, distinct, derivatives))


def free_weights(diagram: Diagram) -> Weights:
    """A diagram's own summand, with every vertex on a site of its own."""
    return {tuple([(legs,) for legs in diagram.legs]): Fraction(1, diagram.symmetry_factor)}


def rootings(diagram: Diagram, count: int) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each inequivalent ordered choice of ``count`` vertices, with the number equivalent to it."""
    moves = diagram.automorphisms if count else [()]
    for roots in permutations(range(diagram.size), count):
        orbit = {tuple([move[root] for root in roots]) for move in moves}
        if roots == min(orbit):
            yield roots, len(orbit)
