"""The test that comes before any "proved": the two sides agree in random models.

It uses no normal form, and for a claim about the free energy one side is a sum over all states. So a fault
in the library's diagrams, or in their reduction, cannot make a wrong claim pass.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import sympy

from infogeo.progress import track
from infogeo.verify.algebra.basis import root
from infogeo.verify.algebra.coefficients import Lookup
from infogeo.verify.algebra.differences import SINGULAR
from infogeo.verify.algebra.sums import DiagramSum
from infogeo.verify.evaluation.numeric import Numeric
from infogeo.verify.evaluation.to_sympy import symbol
from infogeo.verify.judge.contraction import Contraction, value_of_number
from infogeo.verify.judge.coverage import Layout
from infogeo.verify.language.syntax import NoValue
from infogeo.verify.pointwise.domain import Domain, example
from infogeo.verify.pointwise.trial_points import between
from infogeo.verify.verdict import Counterexample, Verdict

# The summands of a formula in a model. Those that are not rational come to so many digits.
Side = Callable[[Layout, Lookup, int], Sequence[Any]]
_ATTEMPTS = 4
_DIGITS = (150, 1500)
_STEPS = 10_007


def summands(total: DiagramSum) -> Side:
    """The side that a sum of diagrams is."""
    return lambda layout, lookup, digits: Contraction(layout.size, lookup, digits).terms(
        total, {root(number): place for number, place in enumerate(layout.places)}
    )


def exactly(value: Callable[[int, Sequence[int], Lookup], sympy.Expr]) -> Side:
    """The side whose exact value follows from the number of sites, the places of the roots and the model."""
    return lambda layout, lookup, digits: [value_of_number(value(layout.size, layout.places, lookup), digits)]


def disagreement(
    sides: tuple[Side, Side],
    labels: tuple[str, str],
    layouts: Iterable[Layout],
    roots: Sequence[str],
    domain: Domain,
) -> Counterexample | None:
    """A model in which the sides differ, if one of those drawn on these graphs is such."""
    generator = random.Random(0)
    for layout in track(list(layouts), "Judging"):
        for _ in range(_ATTEMPTS):
            model = RandomModel(layout, domain, generator)
            if values := _compared(sides, model):
                break
        else:
            raise NoValue(SINGULAR)
        if isinstance(values, tuple):
            point = {**dict(zip(roots, layout.places, strict=True)), **model.point()}
            return example(point, values, labels, layout.size)
    return None


def _compared(sides: tuple[Side, Side], model: "RandomModel") -> tuple[Any, Any, Any] | bool:
    """True if the sides agree, False if the model tells nothing, and otherwise their values and gap."""
    gaps = []
    for digits in _DIGITS:
        arithmetic = Numeric(symbol, digits=digits)
        try:
            left, right = (arithmetic.add(side(model.layout, model.lookup, digits)) for side in sides)
        except ArithmeticError:
            return False
        gaps.append(arithmetic.add([left, -right]))
        if isinstance(gaps[-1], Fraction):
            return left == right or (left, right, gaps[-1])
        if abs(gaps[-1]) * 10 ** (_DIGITS[0] // 2) < 1:
            return True
    # Rounding shrinks with the precision, and a true difference does not.
    return bool(abs(gaps[1] - gaps[0]) < abs(gaps[1]) / 1000) and (left, right, gaps[1])


def overruled(claim: str, witness: Counterexample) -> Verdict:
    """The verdict on a claim that the diagrams accept and the judge does not."""
    fault = "The diagrams agree with the formula, so the library is at fault too: please report this."
    return Verdict(claim, "refuted", "by exact enumeration", slips=(fault,), counterexample=witness)


class RandomModel:
    """Rational numbers, drawn as they are asked for."""

    def __init__(self, layout: Layout, domain: Domain, generator: random.Random, reach: int = 1) -> None:
        self.layout, self.domain, self.generator, self.reach = layout, domain, generator, reach
        self.values: dict[sympy.Symbol, sympy.Rational] = {}

    def lookup(self, name: str, sites: tuple[int, ...]) -> sympy.Rational:
        if name == "J" and len(sites) > 1 and tuple(sorted(sites)) not in self.layout.couplings:
            return sympy.S.Zero
        quantity = self.domain.quantity(name, sites)
        for variable in quantity.free_symbols - self.values.keys():
            step = self.generator.randrange(1, _STEPS)
            self.values[variable] = between(*self.domain.range_of(variable.name), self.reach, step, _STEPS)
        return quantity.xreplace(self.values)

    def point(self) -> dict[str, sympy.Rational]:
        return {str(name): self.values[name] for name in sorted(self.values, key=str)}
