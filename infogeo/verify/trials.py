"""Trying an inverse formula on the exact moments of small models."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations, permutations, product
from typing import Any

from mpmath import mp

from infogeo.errors import InputError
from infogeo.exact.precise import solve_spins
from infogeo.verify.convention import STATES
from infogeo.verify.numeric import Numeric, is_real, shown
from infogeo.verify.survey import spelled
from infogeo.verify.syntax import Node
from infogeo.verify.verdict import Counterexample

Pair = tuple[int, int]
LARGEST_SIZE = 6
TREE_DIGITS = 50
TREES = 8
STRENGTHS = (Fraction(1, 8), Fraction(1, 4), Fraction(1, 2), Fraction(1), Fraction(2), Fraction(3))
_WEAK = Fraction(1, 10**40)
_WEAK_DIGITS = 700


@dataclass(frozen=True)
class Trial:
    """A model of ±1 spins, whose moments and couplings are given in the coding ``site``."""

    site: str
    couplings: dict[Pair, Fraction]
    fields: tuple[Fraction, ...]

    def scaled(self, factor: Fraction) -> "Trial":
        return replace(self, couplings={pair: factor * weight for pair, weight in self.couplings.items()})

    def quantities(self) -> dict[str, Any]:
        """m, C, Cinv and J by their indices, at mpmath's working precision."""
        low, high = STATES[self.site]
        width, size = mp.mpf(high - low) / 2, len(self.fields)
        exact = solve_spins(self.couplings, self.fields, mp.dps)
        couplings = mp.zeros(size)
        for (i, j), weight in self.couplings.items():
            couplings[i, j] = couplings[j, i] = weight.numerator / width**2 / weight.denominator
        covariance = exact.covariance * width**2
        means = {(i,): low + width * (1 + mean) for i, mean in enumerate(exact.means)}
        return {"m": means, "C": covariance, "Cinv": covariance**-1, "J": couplings}

    def estimates(self, formula: Node, pairs: list[Pair]) -> Iterator[tuple[Pair, Any, Any]]:
        """Each pair, with the formula's value, or None if it has none, and the true coupling."""
        known = self.quantities()
        numeric = Numeric(lambda name, sites: known[name][sites], len(self.fields))
        for pair in pairs:
            try:
                value = numeric.value(formula, dict(zip("ij", pair, strict=True)))
            except ArithmeticError:
                value = None
            yield pair, value, known["J"][pair]

    def example(self, heading: str, pair: Pair, value: Any, right: Any) -> Counterexample:
        point: dict[str, Any] = {"i": pair[0], "j": pair[1]}
        point |= {spelled("h", [i]): float(field) for i, field in enumerate(self.fields)}
        point |= {spelled("J", edge): float(w) for edge, w in self.couplings.items() if abs(w) > _WEAK}
        rows = (
            ("formula", "no value" if value is None else shown(value)),
            ("J[i,j]", shown(mp.chop(right, 1e-40))),
        )
        coding = ", written for ±1 spins" * (self.site != "ising")
        return Counterexample(point, value, right, len(self.fields), heading + coding, rows)


def _tenths(generator: random.Random, largest: int) -> Fraction:
    return Fraction(generator.choice((-1, 1)) * generator.randint(1, largest), 10)


def weak_coupling(formula: Node, site: str) -> tuple[float, Counterexample]:
    """The order of the error, from how it grows when very weak couplings double, and an example."""
    generator = random.Random(0)
    pairs = list(combinations(range(LARGEST_SIZE), 2))
    couplings = {pair: _tenths(generator, 9) + Fraction(generator.randrange(100), 1000) for pair in pairs}
    fields = tuple(Fraction(tenths, 10) for tenths in (3, -2, 5, -7, 4, 9))
    model = Trial(site, couplings, fields)
    tried = [(0, 1), (1, 0), (2, 4), (5, 3)]
    orders = {}
    with mp.workdps(_WEAK_DIGITS):
        for sign in (1, -1):
            runs = [model.scaled(sign * factor * _WEAK).estimates(formula, tried) for factor in (1, 2)]
            for (pair, value, right), (_, doubled, twice) in zip(*runs, strict=True):
                if value is None or doubled is None:
                    raise InputError("the formula has no finite value at weak couplings")
                growth = abs(doubled - twice) / abs(value - right) if value != right else mp.inf
                orders[sign, pair] = round(float(mp.log(growth, 2)), 3)
    sign, pair = min(orders, key=orders.__getitem__)
    with mp.workdps(TREE_DIGITS):
        weak = model.scaled(Fraction(sign, 100))
        return orders[sign, pair], weak.example("At weak couplings", *next(weak.estimates(formula, [pair])))


def on_trees(formula: Node, site: str) -> tuple[Counterexample | None, Counterexample | None]:
    """The smallest trees tried on which the formula misses a coupling, and on which it misses a zero."""
    generator = random.Random(1)
    missed: dict[bool, Counterexample] = {}
    # Formulas are often 0/0 between sites that are not neighbours, so those are coupled very weakly.
    faint = Fraction(1, 10 ** (TREE_DIGITS + 20))
    with mp.workdps(5 * TREE_DIGITS):
        for size in [*range(2, LARGEST_SIZE + 1), *[LARGEST_SIZE - 1] * TREES][:TREES]:
            edges = {(generator.randrange(new), new): _tenths(generator, 3 * size) for new in range(1, size)}
            couplings = {pair: edges.get(pair, faint) for pair in combinations(range(size), 2)}
            tree = Trial(site, couplings, tuple(_tenths(generator, 9) for _ in range(size)))
            for pair, value, right in tree.estimates(formula, list(permutations(range(size), 2))):
                if value is None or abs(value - right) > mp.mpf(10) ** -TREE_DIGITS:
                    heading = f"A tree of {size} sites on which it fails"
                    missed.setdefault(tuple(sorted(pair)) in edges, tree.example(heading, pair, value, right))
            if len(missed) == 2:
                break
    return missed.get(True), missed.get(False)


def directions(site: str) -> list[Trial]:
    """Complete graphs of up to four sites: attractive, repulsive or mixed, in weak and strong fields."""
    models = []
    for size, field, kind in product(
        (2, 3, 4), (Fraction(1), Fraction(1, 5)), ("repulsive", "attractive", "mixed")
    ):
        pairs = list(combinations(range(size), 2))
        signs = [1 if kind == "attractive" or (kind == "mixed" and sum(pair) % 3) else -1 for pair in pairs]
        fields = tuple(field * (-1 if kind == "mixed" and i == 0 else 1) for i in range(size))
        models.append(Trial(site, dict(zip(pairs, map(Fraction, signs), strict=True)), fields))
    return models


def breakdown(formula: Node, site: str) -> tuple[Trial, Counterexample] | None:
    """The weakest of the models tried on which the formula is not real, to 0.01 in the couplings."""

    def failure(strength: Fraction, models: list[Trial]) -> tuple[Trial, Counterexample] | None:
        for model in (direction.scaled(strength) for direction in models):
            for pair, value, right in model.estimates(
                formula, list(combinations(range(len(model.fields)), 2))
            ):
                if value is not None and not is_real(value):
                    return model, model.example(
                        "The weakest model tried where it is not real", pair, value, right
                    )
        return None

    with mp.workdps(TREE_DIGITS):
        models, low = directions(site), 0
        for strength in STRENGTHS:
            if found := failure(strength, models):
                break
            low = int(100 * strength)
        else:
            return None
        high = int(100 * strength)
        failing = [model for model in models if failure(strength, [model])]
        while high - low > 1:
            middle = (low + high) // 2
            closer = failure(Fraction(middle, 100), failing)
            low, high, found = (low, middle, closer) if closer else (middle, high, found)
        return found
