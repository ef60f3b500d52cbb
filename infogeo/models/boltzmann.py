"""Spins with interactions of any size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from math import prod

from infogeo.errors import InputError
from infogeo.models.base import GivenNames, Parameters, SpinModel, Variable
from infogeo.models.indexing import indexed
from infogeo.models.validation import Array, binary_terms, field_vector, spin_couplings

Polynomial = dict[tuple[int, ...], float]


class BoltzmannMachine(SpinModel):
    """p(s) ∝ exp(offset + Σ h_i s_i + Σ_I J_I Π_{i∈I} s_i), with s_i = ±1.

    ``couplings`` maps tuples of two or more spins to their strength. The rest is as in ``Ising``.

    Examples
    --------
    >>> BoltzmannMachine({(0, 1): 0.25, (0, 1, 2): 1.0}).condition({2: -1}).couplings
    {(0, 1): -0.75}
    """

    couplings: Polynomial

    def _checked(self, couplings: object, fields: object, names: GivenNames) -> Parameters:
        terms, fields, given = indexed(couplings, fields, names, no_field=0.0)
        merged, size = spin_couplings(_as_terms(terms), fields, given, pairs_only=False)
        return merged, field_vector(fields, size), given

    @classmethod
    def from_binary(
        cls, weights: object, biases: object = None, offset: float = 0.0, names: GivenNames = None
    ) -> BoltzmannMachine:
        """The model exp(offset + Σ b_i x_i + Σ_I W_I Π x_i) of 0/1 units x = (1 + s)/2.

        The key ``(i,)`` or ``(i, i)`` adds to the bias b_i.
        """
        terms, biases, names = indexed(weights, biases, names, no_field=0.0)
        couplings, linear = binary_terms(_as_terms(terms), biases, names, pairs_only=False)
        return cls(couplings, linear, offset, names)._substituted(0.5, 0.5)

    def to_binary(self) -> tuple[Polynomial, Array, float]:
        """The weights, biases and offset for 0/1 units: the inverse of ``from_binary``."""
        units = self._substituted(2.0, -1.0)
        return units.couplings, units.fields, units.offset

    @property
    def bodies(self) -> int:
        """The size of the largest interaction."""
        return max(map(len, self.couplings), default=2)

    def interactions(self) -> Iterator[tuple[tuple[int, ...], float]]:
        return iter(self.couplings.items())

    def condition(self, values: Mapping[Variable, int]) -> BoltzmannMachine:
        """The model of the other spins, given these as ±1. Its Z is the sum over the matching states."""
        fixed, kept, names = self._evidence(values)
        index = {old: new for new, old in enumerate(kept)}
        terms: Polynomial = defaultdict(float)
        for scope, weight in self._polynomial().items():
            sign = prod(fixed.get(spin, 1) for spin in scope)
            terms[tuple(index[spin] for spin in scope if spin in index)] += sign * weight
        return _from_polynomial(terms, len(kept), names)

    def _polynomial(self) -> Polynomial:
        return {(): self.offset, **{(i,): h for i, h in enumerate(self.fields.tolist())}, **self.couplings}

    def _substituted(self, slope: float, intercept: float) -> BoltzmannMachine:
        """The same polynomial in y, where each variable is slope·y + intercept."""
        terms: Polynomial = defaultdict(float)
        for scope, weight in self._polynomial().items():
            for size in range(len(scope) + 1):
                for part in combinations(scope, size):
                    terms[part] += weight * slope**size * intercept ** (len(scope) - size)
        return _from_polynomial(terms, self.size, self.given_names)

    def __repr__(self) -> str:
        return f"BoltzmannMachine({self.size} spins, {len(self.couplings)} couplings of up to {self.bodies})"


def _as_terms(couplings: object) -> Mapping[object, object]:
    if not isinstance(couplings, Mapping):
        raise InputError("couplings must be a dictionary such as {(0, 1): 0.3, (0, 1, 2): 0.1}.")
    return couplings


def _from_polynomial(terms: Polynomial, size: int, names: Iterable[str] | None) -> BoltzmannMachine:
    couplings = {scope: weight for scope, weight in terms.items() if len(scope) > 1}
    return BoltzmannMachine(couplings, [terms[(i,)] for i in range(size)], terms[()], names)
