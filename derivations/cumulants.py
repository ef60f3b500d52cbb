"""The cumulants in Tanaka's theorem: averages over independent sites, by enumeration."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, product
from operator import mul
from typing import Any

from infogeo.symbolic.sites.measure import cumulants_from_moments

State = tuple[int, ...]
Observable = dict[State, Any]


class Independent:
    """A product distribution. Its probabilities may be numbers or polynomials."""

    def __init__(self, marginals: Sequence[Sequence[Any]]) -> None:
        self.marginals = marginals
        self.states = list(product(*(range(len(marginal)) for marginal in marginals)))

    def observable(self, function: Callable[[State], Any]) -> Observable:
        return {state: function(state) for state in self.states}

    def given(self, observable: Observable, site: int) -> list[Any]:
        """The average when the site is in each of its states."""
        for other, marginal in enumerate(self.marginals):
            if other != site:
                averaged: Observable = defaultdict(int)
                for state, value in observable.items():
                    averaged[(*state[:other], 0, *state[other + 1 :])] += marginal[state[other]] * value
                observable = averaged
        return list(observable.values())

    def average(self, observable: Observable) -> Any:
        return sum(p * value for p, value in zip(self.marginals[0], self.given(observable, 0), strict=True))

    def interaction(self, energy: Observable) -> Observable:
        """U: the energy less its projections on the constant and on the functions of each single site."""
        mean = self.average(energy)
        parts = [self.given(energy, site) for site in range(len(self.marginals))]
        return self.observable(
            lambda state: (
                energy[state] - mean - sum(part[x] - mean for part, x in zip(parts, state, strict=True))
            )
        )

    def cumulants(self, observable: Observable, count: int) -> list[Any]:
        powers = zip(*(accumulate([value] * count, mul) for value in observable.values()), strict=True)
        return cumulants_from_moments(
            [self.average(dict(zip(observable, power, strict=True))) for power in powers]
        )

    def correction(self, interaction: Observable) -> Any:
        """Σ_i Var ⟨U² | s_i⟩, which for spins is Σ_i ⟨U² σ_i⟩² / L_i."""
        square = {state: value**2 for state, value in interaction.items()}
        mean = self.average(square)
        return sum(
            p * (value - mean) ** 2
            for site, marginal in enumerate(self.marginals)
            for p, value in zip(marginal, self.given(square, site), strict=True)
        )

    def terms(self, energy: Observable) -> tuple[list[Any], Any]:
        """A_1 to A_4 by the cumulant theorem, and what A_4 would be without its correction."""
        interaction = self.interaction(energy)
        _, second, third, fourth = self.cumulants(interaction, 4)
        corrected = fourth - 3 * self.correction(interaction)
        return [self.average(energy), second / 2, third / 6, corrected / 24], fourth / 24


def spin_terms(means: Sequence[Any], couplings: Mapping[State, Any]) -> tuple[list[Any], Any]:
    """``Independent.terms`` for ±1 spins, with any number of them in an interaction."""
    p_0 = Independent([[(1 - mean) / 2, (1 + mean) / 2] for mean in means])
    return p_0.terms(
        p_0.observable(lambda x: sum(w * math.prod(2 * x[i] - 1 for i in a) for a, w in couplings.items()))
    )
