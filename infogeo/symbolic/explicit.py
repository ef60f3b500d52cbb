"""The expansion written out on one small graph, and its coefficients beside the cumulant tensors."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import combinations, combinations_with_replacement, product
from math import comb, factorial, prod

import sympy
from sympy.polys.rings import PolyElement
from sympy.utilities.iterables import multiset_partitions

from infogeo.errors import TooLargeError
from infogeo.progress import track
from infogeo.symbolic.diagrams import Diagram
from infogeo.symbolic.labelling import Edge
from infogeo.symbolic.plefka.catalogue import free_diagrams
from infogeo.symbolic.plefka.factoring import factorise
from infogeo.symbolic.plefka.merging import Weights, placement
from infogeo.symbolic.plefka.rule import Rule
from infogeo.symbolic.terms import product_of, symbol

Index = tuple[Edge, ...]  # A product of couplings, in sorted order.
# Each is visited in Python and ends in a SymPy expression, so these limits bound the wait.
MAX_PLACEMENTS = 2e7
MAX_COMPONENTS = 5000


def explicit_term(rule: Rule, order: int, edges: Sequence[Edge]) -> sympy.Expr:
    """A_order in the symbols m_i and J_i_j."""
    found = coefficients(rule, order, edges)
    return sympy.Add(*(sympy.Mul(*(symbol("J", *edge) for edge in index), c) for index, c in found.items()))


def coefficients(rule: Rule, order: int, edges: Sequence[Edge]) -> dict[Index, sympy.Expr]:
    """The coefficient of each product of couplings in A_order, where it is not zero."""
    gathered: dict[Index, Weights] = defaultdict(lambda: defaultdict(Fraction))
    for diagram in track(_placeable(rule, order, edges), f"Order {order}: placing diagrams"):
        legs, own = diagram.legs, diagram.edges
        counts = Counter(
            (
                tuple(sorted([tuple(sorted([sites[v] for v in edge])) for edge in own])),
                tuple(sorted([(site, legs[v]) for v, site in sites.items()])),
            )
            for sites in _placements(diagram, edges)
        )
        for (index, placed), count in counts.items():
            used = _sites(index)
            places = placement([leg for _, leg in placed], [used.index(i) for i, _ in placed], len(used))
            gathered[index][places] += Fraction(count, diagram.symmetry_factor)
    indices = track(sorted(gathered), f"Order {order}: factoring")
    factored = {index: rule.coefficient(gathered[index], _sites(index), {}) for index in indices}
    return {index: product_of(*parts, rule.site.variance) for index, parts in factored.items() if parts[0]}


def _placeable(rule: Rule, order: int, edges: Sequence[Edge]) -> list[Diagram]:
    """The diagrams of an order, unless there are too many ways to place them on this graph."""
    diagrams = [d for d in free_diagrams(order, rule.sizes) if d.occurs_in(rule.graphs)]
    neighbours = _neighbours(edges)
    degree = max(map(len, neighbours.values()), default=0)
    ways = sum(len(neighbours) * float(degree) ** (diagram.size - 1) for diagram in diagrams)
    if ways > MAX_PLACEMENTS:
        raise TooLargeError(
            f"Writing out order {order} on this graph means trying about {ways:.0e} placements of diagrams; "
            f"the limit is {MAX_PLACEMENTS:.0e}. Use a smaller graph, or evaluate() for numbers."
        )
    return diagrams


@dataclass(frozen=True, repr=False)
class Tensors:
    """∂_I ∂_J … φ at zero coupling and fixed means, beside the cumulant tensor of the scores ∂_I log p.

    Both are dictionaries over sorted tuples of edges. Through order 3, ``derivative = −cumulant``; at
    order 1 the cumulant is the mean η_I of the interaction itself.
    """

    order: int
    derivative: dict[Index, sympy.Expr]
    cumulant: dict[Index, sympy.Expr]

    @property
    def difference(self) -> dict[Index, sympy.Expr]:
        """−derivative − cumulant, for the components where it is not zero."""
        gaps = {i: sympy.factor(-value - self.cumulant[i]) for i, value in self.derivative.items()}
        return {index: gap for index, gap in gaps.items() if gap != 0}

    def _repr_latex_(self) -> str:
        rows = []
        for index, value in self.derivative.items():
            if value != 0 or self.cumulant[index] != 0:
                name = ",".join("".join(map(str, edge)) for edge in index)
                rows.append(f"{name} & {sympy.latex(-value)} & {sympy.latex(self.cumulant[index])}")
        head = r"I,J,\dots & -\partial_I\partial_J\cdots\varphi & \text{cumulant} \\ \hline "
        return r"$$\begin{array}{lll}" + head + r" \\ ".join(rows) + r"\end{array}$$"

    def __repr__(self) -> str:
        counts = f"{len(self.derivative)} components, {len(self.difference)} differ"
        return f"Tensors(order {self.order}: {counts})"


def tensors(rule: Rule, order: int, edges: Sequence[Edge]) -> Tensors:
    """Both tensors, each found on its own: one from the diagrams, and one from moments."""
    count = comb(len(edges) + order - 1, order)
    if count > MAX_COMPONENTS or order > 6:
        raise TooLargeError(
            f"A tensor of order {order} on {len(edges)} edges has {count:,} components; the limits are "
            f"order 6 and {MAX_COMPONENTS:,} components."
        )
    found = coefficients(rule, order, edges)
    indices = list(combinations_with_replacement(sorted(edges), order))
    derivative = {i: -prod(map(factorial, Counter(i).values())) * found.get(i, sympy.S.Zero) for i in indices}
    return Tensors(order, derivative, {i: _cumulant(rule, i) for i in track(indices, "Cumulants")})


def _cumulant(rule: Rule, index: Index) -> sympy.Expr:
    """The joint cumulant under the product distribution, from moments of σ = s − m.

    A score is Π (m + σ) without its constant and linear parts.
    """
    sites = _sites(index)
    mean = rule.factor(((1,),))

    @cache
    def central_moment(power: int) -> PolyElement:
        orders = range(2, power + 1)
        parts = (comb(power - 1, n - 1) * rule.factor(((n,),)) * central_moment(power - n) for n in orders)
        return sum(parts, mean.ring.zero) if power else mean.ring.one

    def total(products: list[tuple[Fraction, list[PolyElement]]]) -> sympy.Expr:
        return product_of(*factorise(rule.site, products, sites), rule.site.variance)

    if len(index) == 1:
        return total([(Fraction(1), [mean] * len(sites))])
    scores = [[part for n in range(2, len(edge) + 1) for part in combinations(edge, n)] for edge in index]
    products = []
    for parts, blocks in product(product(*scores), multiset_partitions(len(index))):
        factors = [
            prod(mean for edge, part in zip(index, parts, strict=True) if site in edge and site not in part)
            * prod(central_moment(sum(site in parts[n] for n in block)) for block in blocks)
            for site in sites
        ]
        if all(factors):
            products.append((Fraction((-1) ** (len(blocks) - 1) * factorial(len(blocks) - 1)), factors))
    return total(products) if products else sympy.S.Zero


def _sites(index: Index) -> list[int]:
    return sorted({site for edge in index for site in edge})


def _neighbours(edges: Sequence[Edge]) -> dict[int, set[int]]:
    neighbours = defaultdict(set)
    for edge in edges:
        for site in edge:
            neighbours[site].update(set(edge) - {site})
    return neighbours


def _placements(diagram: Diagram, edges: Sequence[Edge]) -> Iterator[dict[int, int]]:
    """Every map of the diagram's vertices to sites that sends each of its edges to an edge."""
    near, own, present = _neighbours(edges), _neighbours(diagram.skeleton), set(edges)
    order = [0]
    while len(order) < diagram.size:
        order.append(max(set(own) - set(order), key=lambda v: len(own[v].intersection(order))))
    partial: list[dict[int, int]] = [{0: site} for site in near]
    for step, vertex in enumerate(order[1:], start=1):
        placed = own[vertex].intersection(order[:step])
        partial = [
            {**sites, vertex: site}
            for sites in partial
            for site in set.intersection(*(near[sites[v]] for v in placed))
        ]
    links = diagram.skeleton
    return (s for s in partial if all(tuple(sorted([s[v] for v in edge])) in present for edge in links))
