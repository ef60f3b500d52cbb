"""The Bethe and TRW equations of an Ising model in cavity fields, and Newton's method on them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from infogeo.codegen.kernels import Kernel, kernel
from infogeo.graphs.graph import Graph
from infogeo.memory import require_memory
from infogeo.models.validation import Array
from infogeo.numerics import linear
from infogeo.progress import Task

NEWTON_STEPS = 100
NEWTON_BYTES = 260  # For each edge.
PATIENCE = 20  # Steps within which the residual must halve.
BLOCK = 4096
LEAST_GAP = 1e-10  # A stiffer edge would drown the rest of the Hessian in rounding error.
STIFF_GAP = 1e-4
FLAT = 1e-9  # Curvature above −FLAT counts as a minimum, as at a critical point.


def _kernel(name: str) -> Kernel:
    return kernel(f"infogeo.symbolic.bethe.messages.{name}_formula")


def _on_edges(name: str, *arrays: Array) -> Any:
    """A kernel on arrays whose last axis is the edges, in blocks that keep its temporaries in the cache."""
    formula, count = _kernel(name), arrays[0].shape[-1]
    if count <= BLOCK:
        return formula(*arrays)
    blocks = (formula(*(array[..., at : at + BLOCK] for array in arrays)) for at in range(0, count, BLOCK))
    return np.concatenate(list(blocks), axis=-1)


@dataclass(frozen=True, eq=False)
class Spins:
    """A model with its edge appearances. ``scaled`` is J/ρ."""

    graph: Graph
    scaled: Array
    fields: Array
    rho: Array

    def messages_for(self, means: Array) -> Array:
        """Messages under which each pair has these means: a solution's own means give back that solution."""
        ends = np.clip(means, -1 + 1e-9, 1 - 1e-9)[self.graph.ends]
        with np.errstate(all="ignore"):
            cavities = _on_edges("cavity", ends[::-1], ends, np.clip(self.scaled, -8, 8))
        cavities = np.where(np.isfinite(cavities), cavities, 20 * ends[::-1])
        return _on_edges("message", self.scaled, cavities)


class Cavities:
    """A point of the iteration. ``messages[k, e]`` is the field that the edge e puts on its end k."""

    def __init__(self, spins: Spins, messages: Array) -> None:
        self.spins, self.messages = spins, messages
        self.totals = spins.fields + spins.graph.at_sites(spins.rho * messages)
        self.residual = float(np.abs(self.errors).max(initial=0))

    @cached_property
    def cavities(self) -> Array:
        """The field on each end, without its edge."""
        return self.totals[self.spins.graph.ends] - self.messages

    @cached_property
    def errors(self) -> Array:
        """How much an undamped update would change each message."""
        return _on_edges("message", self.spins.scaled, self.cavities[::-1]) - self.messages

    @cached_property
    def excesses(self) -> Array:
        """Each pair's log-normaliser less those of its sites."""
        first, second = self._sites[1][self.spins.graph.ends]
        return _on_edges("pair", self.spins.scaled, *self.cavities) - first - second

    @cached_property
    def slopes(self) -> Array:
        """The derivative of each message by the cavity field at the other end."""
        return _on_edges("slope", self.spins.scaled, self.cavities[::-1])

    @cached_property
    def _sites(self) -> tuple[Array, Array]:
        return _kernel("site")(self.totals)

    @property
    def means(self) -> Array:
        """⟨s_i⟩."""
        return self._sites[0]

    @cached_property
    def log_z(self) -> float:
        """Minus the free energy, to second order in the residual."""
        return float(self._sites[1].sum() + self.spins.rho @ self.excesses)

    @property
    def upper_bound(self) -> float:
        """A bound on ln Z for valid ρ, however far the messages are from converging.

        Root a tree anywhere: its partition function exceeds its share of ``log_z`` by at most the
        product, over its edges, of the largest ratio of a pair's marginal to the site's own.
        """
        return self.log_z + 2 * float(self.spins.rho @ np.abs(self.errors).max(axis=0))

    def information(self) -> Array:
        """The mutual information of each edge."""
        return _on_edges("information", self.spins.scaled, *self.cavities)

    def _network(self) -> tuple[Array, Array, Array]:
        """The Hessian in units of the deviations: a diagonal, and a spring strength/gap on each edge."""
        leak, strength, gap = _on_edges("network", *self.slopes, self.spins.rho)
        return 1 + self.spins.graph.degrees(leak), strength, gap

    def _hessian(self, diagonal: Array, springs: Array) -> Any:
        graph = self.spins.graph
        return linear.assemble(
            diagonal + graph.degrees(springs), graph.ends, -np.copysign(springs, self.spins.scaled)
        )

    def is_minimum(self) -> bool:
        """Whether the free energy curves upwards in every direction."""
        diagonal, strength, gap = self._network()
        return linear.is_definite(self._hessian(diagonal + FLAT, strength / np.maximum(gap, LEAST_GAP)))

    def covariance(self) -> Array:
        """The inverse Hessian. Stiff springs enter as constraints, since their gap may round to zero."""
        diagonal, strength, gap = self._network()
        stiff = gap < STIFF_GAP
        soft = self._hessian(diagonal, np.where(stiff, 0, strength) / np.maximum(gap, STIFF_GAP))
        ends, signs = self.spins.graph.ends[:, stiff], np.sign(self.spins.scaled[stiff])
        inverse = linear.inverse_with_springs(
            soft, ends, signs, np.maximum(gap[stiff], 1e-15) / strength[stiff]
        )
        if not np.abs(inverse.diagonal()).max(initial=0) < 1e12:
            raise np.linalg.LinAlgError("The Hessian is singular.")
        deviations = _kernel("deviation")(self.totals)
        inverse *= deviations
        inverse *= deviations[:, None]
        return inverse

    def newton_step(self, inertia: float, solver: linear.Solver) -> Array:
        """The change in the messages. Eliminating them edge by edge leaves one equation for each site."""
        graph, rho, errors, slopes = self.spins.graph, self.spins.rho, self.errors, self.slopes
        constant, by_source, by_target = _on_edges(
            "newton", errors, errors[::-1], slopes, slopes[::-1], np.full(len(rho), 1 + inertia)
        )
        jacobian = linear.assemble(1 - graph.at_sites(rho * by_target), graph.ends, -rho * by_source)
        accuracy = min(max(self.residual / 10, 1e-6), 1e-2)
        change = solver(jacobian, graph.at_sites(rho * constant), accuracy)[graph.ends]
        return constant + by_source * change[::-1] + by_target * change


def newton(point: Cavities, tolerance: float, steps: int) -> tuple[Cavities, int]:
    """The best point found, and the steps taken, once the residual is small or has stopped falling.

    Inertia makes a step an implicit one of damped message passing. It fades with the residual, and grows
    when a step makes things worse.
    """
    solver, best, caution = linear.Solver(), point, 0.1
    norms: list[float] = []
    with Task("Solving the message equations") as task:
        while best.residual > tolerance and len(norms) < min(steps, NEWTON_STEPS):
            if not norms:
                require_memory(NEWTON_BYTES * len(point.spins.rho), "Newton's method on these messages")
            norms.append(_norm(point))
            if len(norms) > PATIENCE and min(norms[-PATIENCE:]) > min(norms[:-PATIENCE]) / 2:
                break
            with np.errstate(all="ignore"):
                change = point.newton_step(max(caution * min(norms[-1], 1), 1e-11), solver)
                trial = Cavities(point.spins, point.messages + change)
                accepted = _norm(trial) < 1.2 * norms[-1]
            caution *= 0.5 if accepted else 8
            if accepted:
                point, best = trial, min(best, trial, key=lambda each: each.residual)
            task.update(status=f"residual {best.residual:.0e}")
    return best, len(norms)


def _norm(point: Cavities) -> float:
    return float(np.sqrt(np.vdot(point.errors, point.errors) / max(point.errors.size, 1)))
