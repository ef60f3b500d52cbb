"""A small Boltzmann machine with symbolic parameters, summed state by state."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import sympy

Scope = tuple[int, ...]
Distribution = dict[tuple[int, ...], Any]


@dataclass(frozen=True)
class Machine:
    """The distribution exp(Σ θ^A s_A − ψ) of ±1 spins, where s_A is the product of the spins in A."""

    theta: Mapping[Scope, Any]

    @property
    def size(self) -> int:
        return sum(len(scope) == 1 for scope in self.theta)

    @cached_property
    def energies(self) -> Distribution:
        return {
            s: sum(value * statistic(scope, s) for scope, value in self.theta.items())
            for s in product((1, -1), repeat=self.size)
        }

    @cached_property
    def psi(self) -> Any:
        return sympy.log(sum(map(sympy.exp, self.energies.values())))

    @cached_property
    def p(self) -> Distribution:
        return {s: sympy.exp(energy) / sympy.exp(self.psi) for s, energy in self.energies.items()}

    def average(self, function: Callable[[tuple[int, ...]], Any]) -> Any:
        total = sum(sympy.exp(energy) * function(s) for s, energy in self.energies.items())
        return total / sympy.exp(self.psi)

    def eta(self, scope: Scope) -> Any:
        return self.average(lambda s: statistic(scope, s))

    @cached_property
    def fields(self) -> list[Any]:
        return [self.theta[i,] for i in range(self.size)]

    @cached_property
    def means(self) -> list[Any]:
        return [self.eta((i,)) for i in range(self.size)]

    def zeeman(self, other: "Machine") -> Any:
        """Σ θ^i(other) η_i(self)."""
        return sum(field * mean for field, mean in zip(other.fields, self.means, strict=True))

    @property
    def phi(self) -> Any:
        """The Legendre transform of ψ in the fields alone."""
        return self.zeeman(self) - self.psi


def statistic(scope: Scope, s: tuple[int, ...]) -> int:
    return math.prod(s[i] for i in scope)


def independent(means: list[Any]) -> Distribution:
    """The product distribution with these means."""
    return {
        s: math.prod((1 + mean * spin) / 2 for mean, spin in zip(means, s, strict=True))
        for s in product((1, -1), repeat=len(means))
    }


def divergence(p: Distribution, q: Distribution) -> Any:
    """D(p‖q)."""
    return sum(p[s] * (sympy.log(p[s]) - sympy.log(q[s])) for s in p)
