"""The smallest model in which two formulas that differ take different values."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import sympy

from infogeo.errors import InfogeoError
from infogeo.verify.algebra import coefficients, sums
from infogeo.verify.algebra.basis import as_free_sum, reduced, root
from infogeo.verify.algebra.coefficients import Lookup
from infogeo.verify.algebra.differences import SINGULAR, Comparer, Difference
from infogeo.verify.algebra.expander import Budget
from infogeo.verify.algebra.sums import DiagramSum
from infogeo.verify.evaluation.to_sympy import as_text, parts_of, symbol
from infogeo.verify.judge.contraction import value_of_number
from infogeo.verify.language.from_sympy import from_sympy
from infogeo.verify.language.syntax import NoValue
from infogeo.verify.pointwise.domain import Domain, compare_values
from infogeo.verify.verdict import Counterexample

# The value of a formula, from the number of sites, the places of its roots and the model's numbers.
Valuation = Callable[[int, Sequence[int], Lookup], Any]
_ATTEMPTS = 30
_DIGITS = 150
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
    domain: Domain,
    sparse: bool = True,
) -> Counterexample:
    """Numbers on the sites of the difference at which the two sides disagree.

    If the model is ``sparse``, it has only the couplings of the difference.
    """
    graph, generator = found.graph, random.Random(0)
    places = [found.order.index(number) for number in range(graph.roots)]
    finite = False
    for attempt in range(_ATTEMPTS):
        # A wrong constant has no sites, and on a few sites another mistake may hide it.
        size = graph.size or 1 + attempt // 3
        model = _Model(found, domain, generator if attempt else None, sparse, witnessed=attempt % 2 == 1)
        try:
            claimed, right = (side(size, places, model.lookup) for side in sides)
        except ZeroDivisionError:
            continue
        gap = claimed - right
        if gap.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo):
            continue
        finite = True
        values = compare_values([from_sympy(side, {}) for side in (gap, sympy.S.Zero)], {}, model.lookup)
        if isinstance(values, tuple):
            rows = [*zip(labels, map(_shown, (claimed, right)), strict=True)]
            rows.append(("difference", str(sympy.S(values[2]).n(3))))
            point = {**dict(zip(roots, places, strict=True)), **model.point()}
            heading = f"Smallest counterexample: {size} site{'s' * (size > 1)}"
            others = "; any other coupling is 0" * (size > 2)
            return Counterexample(point, claimed, right, size, heading + others, tuple(rows))
    if not finite:
        raise NoValue(SINGULAR)
    raise InfogeoError("the diagrams differ, but no counterexample confirms it; please report this formula")


class _Model:
    """Numbers drawn as they are asked for: simple ones, random ones, or those of the difference's witness."""

    def __init__(
        self,
        found: Difference,
        domain: Domain,
        generator: random.Random | None,
        sparse: bool,
        witnessed: bool,
    ) -> None:
        self.order, self.domain, self.generator, self.sparse = found.order, domain, generator, sparse
        self.coupled = {symbol("J", [*map(found.order.index, edge)]) for edge in found.graph.edges}
        self.witness = found.witness if witnessed else {}
        self.values: dict[sympy.Symbol, sympy.Rational] = {}

    def lookup(self, name: str, sites: tuple[int, ...]) -> sympy.Rational:
        quantity = self.domain.quantity(name, sites)
        if name == "J" and len(sites) > 1 and self.sparse and quantity not in self.coupled:
            return sympy.S.Zero
        if not quantity.is_Symbol:
            return quantity.xreplace({mean: self.lookup("m", sites[:1]) for mean in quantity.free_symbols})
        if quantity not in self.values:
            self.values[quantity] = self.draw(name, sites)
        return self.values[quantity]

    def draw(self, name: str, sites: tuple[int, ...]) -> sympy.Rational:
        in_graph = str(symbol(name, [self.order[site] if self.order else site for site in sites]))
        if in_graph in self.witness:
            return self.witness[in_graph]
        low, high = self.domain.range_of(str(symbol(name, sites)))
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
    rounded = sympy.S(value_of_number(value, _DIGITS))
    is_short = sum(1 for _ in parts_of(value)) <= _MAX_FRACTION_LENGTH
    if is_short and len(exact := as_text(value)) <= _MAX_FRACTION_LENGTH:
        return f"{exact} ≈ {rounded.n(6)}"
    return f"{rounded.n(12)}"
