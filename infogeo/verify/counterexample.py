"""The smallest model in which two formulas that differ take different values."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import sympy

from infogeo.errors import InfogeoError, InputError
from infogeo.verify import coefficients, sums
from infogeo.verify.basis import Graph, Order, as_free_sum, reduced, root
from infogeo.verify.coefficients import Lookup
from infogeo.verify.differences import SINGULAR, Comparer, Difference
from infogeo.verify.expander import Budget
from infogeo.verify.pointwise import Ranges, range_of
from infogeo.verify.sums import DiagramSum
from infogeo.verify.to_sympy import as_text, symbol
from infogeo.verify.verdict import Counterexample

# The value of a formula, from the number of sites, the places of its roots and the model's numbers.
Valuation = Callable[[int, Sequence[int], Lookup], Any]
_ATTEMPTS = 30
_MAX_FRACTION_LENGTH = 24


def value_of(total: DiagramSum) -> Valuation:
    """The formula as it was written, evaluated by running through its sums."""
    return lambda size, roots, lookup: sums.evaluate(
        total, size, {root(number): site for number, site in enumerate(roots)}, lookup
    )


def smallest(found: list[Difference], comparer: Comparer, free: bool) -> Difference:
    """The difference with the fewest sites, once the sites of free sums are let coincide."""
    if not free:
        return found[0]
    gaps = (as_free_sum(each.graph, coefficients.subtract(each.claimed, each.right)) for each in found)
    merged = reduced(sums.add(*gaps), found[0].graph.roots, Budget.unlimited())
    return next(comparer.differences(merged, {}))


def counterexample(
    found: Difference,
    sides: tuple[Valuation, Valuation],
    labels: tuple[str, str],
    roots: Sequence[str],
    ranges: Ranges,
) -> Counterexample:
    """Numbers on the sites and edges of the difference at which the two sides disagree."""
    graph, generator = found.graph, random.Random(0)
    places = [found.order.index(number) for number in range(graph.roots)]
    finite = False
    for attempt in range(_ATTEMPTS):
        # A wrong constant has no sites, and on a few sites another mistake may hide it.
        size = graph.size or 1 + attempt // 3
        model = _Model(graph, found.order, ranges, generator if attempt else None)
        try:
            claimed, right = (side(size, places, model.lookup) for side in sides)
        except ZeroDivisionError:
            continue
        gap = (claimed - right).n(20, maxn=400, chop=False)
        finite |= bool(gap.is_finite)
        if gap.is_finite and abs(gap).is_comparable and gap != 0:
            rows = [*zip(labels, map(_shown, (claimed, right)), strict=True), ("difference", f"{gap.n(3)}")]
            point = {**dict(zip(roots, places, strict=True)), **model.point()}
            heading = f"Smallest counterexample: {size} site{'s' * (size > 1)}"
            others = "; any other coupling is 0" * (size > 2)
            return Counterexample(point, claimed, right, size, heading + others, tuple(rows))
    if not finite:
        raise InputError(SINGULAR)
    raise InfogeoError("the diagrams differ, but no counterexample confirms it; please report this formula")


class _Model:
    """Numbers drawn as they are asked for: simple ones, or with a generator random ones."""

    def __init__(self, graph: Graph, order: Order, ranges: Ranges, generator: random.Random | None) -> None:
        self.ranges, self.generator = ranges, generator
        self.coupled = {symbol("J", [*map(order.index, edge)]) for edge in graph.edges}
        self.values: dict[Any, Any] = {}
        self.sparse = "J" not in ranges

    def lookup(self, name: str, sites: tuple[int, ...]) -> Any:
        quantity = symbol(name, sites)
        if quantity == 0 or (name == "J" and self.sparse and quantity not in self.coupled):
            return sympy.S.Zero
        if quantity not in self.values:
            self.values[quantity] = self.draw(name, sites)
        return self.values[quantity]

    def draw(self, name: str, sites: tuple[int, ...]) -> Any:
        low, high = range_of(name, self.ranges)
        simple = sympy.Rational(1, sites[0] + 3) if sites and name != "J" else sympy.S(1 if sites else 2)
        if not self.generator and low < simple < high:
            return simple
        fraction = sympy.Rational(self.generator.randrange(1, 97), 97) if self.generator else sympy.S.Half
        if (high - low).is_finite:
            return low + (high - low) * fraction
        return max(low, min(high - 2, 0)) + 2 * fraction

    def point(self) -> dict[str, Any]:
        return {
            str(name): self.values[name]
            for name in sorted(self.values, key=lambda x: (x.name[0] != "m", x.name))
        }


def _shown(value: Any) -> str:
    if value.is_Integer:
        return str(value)
    exact = as_text(value)
    return f"{exact} ≈ {value.n(6)}" if len(exact) <= _MAX_FRACTION_LENGTH else f"{value.n(12)}"
