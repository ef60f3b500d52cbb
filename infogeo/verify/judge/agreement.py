"""The test that comes before any "proved": the two sides agree in random models.

It uses no normal form, and for a claim about the free energy one side is a sum over all states. So a fault
in the library's diagrams, or in their reduction, cannot make a wrong claim pass.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

import sympy

from infogeo.progress import track
from infogeo.verify.algebra import sums
from infogeo.verify.algebra.coefficients import Lookup
from infogeo.verify.algebra.sums import SINGULAR, DiagramSum
from infogeo.verify.evaluation.noisy import Gap, value_of_number
from infogeo.verify.evaluation.numeric import Precision, Scalar
from infogeo.verify.judge.contraction import Contraction
from infogeo.verify.judge.coverage import Layout
from infogeo.verify.judge.random_models import RandomModel
from infogeo.verify.language.syntax import NoValue
from infogeo.verify.pointwise.domain import Domain
from infogeo.verify.verdict import Counterexample, Verdict

# The summands of a formula in a model. Those that are not rational come to so many digits.
Side = Callable[[Layout, Lookup, int], Sequence[Scalar]]
# Its exact value, from the number of sites, the places of its roots and the model's numbers.
Valuation = Callable[[int, Sequence[int], Lookup], sympy.Expr]
_ATTEMPTS = 4  # A formula with no value in so many random models is taken to have none.
_DIGITS = (150, 1500)  # The second only to confirm a difference.


def summands(total: DiagramSum) -> Side:
    """The side that a sum of diagrams is."""
    return lambda layout, lookup, digits: Contraction(layout.size, lookup, digits).terms(
        total, sums.at_roots(layout.places)
    )


def exactly(value: Valuation) -> Side:
    """The side that has this exact value."""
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
            return Counterexample.of(point, values, labels, layout.size)
    return None


def _compared(sides: tuple[Side, Side], model: RandomModel) -> Gap | bool:
    """True if the sides agree, False if the model tells nothing, and otherwise their values and gap."""
    gaps = []
    for digits in _DIGITS:
        arithmetic = Precision(digits)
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
