"""Descent to a local minimum of a Plefka free energy, never stopping on a saddle.

Steps are taken in the local fields and measured in the Fisher metric, in which the entropy has unit
curvature however saturated a site is. Small models get Newton steps from the Hessian of the first few
orders; L-BFGS supplies the rest of the curvature, and all of it in large models.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infogeo.forward.mean_field.landscape import Landscape, Point
from infogeo.models.validation import Array
from infogeo.progress import Task

NEWTON_SIZE = 64
NEWTON_ORDER = 4
# Up to the first size a slow descent turns to Newton's method too. The second is for dense couplings from
# order 3 on, where a gradient already takes matrix products.
SHARPENED_SIZE = (200, 3000)
MEMORY = 5
PATIENCE = 40  # Iterations before a slow descent gets a better Hessian, or a stalled one stops.
FIRM = 0.05  # A path with at least this curvature throughout stayed inside one basin.
SADDLE = -1e-7
LONGEST_MOVE = 0.3  # In any mean. Longer steps can clear a ridge, into the false minima of high orders.
SHORT_MOVE = 3e-3
MISSED_SADDLE = 1e-3  # The chance that a random probe holds too little of an unstable direction.
ROUNDING = 1e-13


class Outcome(NamedTuple):
    """Where a descent ended. It is ``firm`` if it met no flat or unstable direction on the way."""

    point: Point
    converged: bool
    firm: bool
    iterations: int


class Curvature(NamedTuple):
    """An approximate inverse Hessian. Where it is exact, the least eigenvalue and an unstable direction."""

    inverse: Callable[[Array], Array] | None
    least: float = 1.0
    unstable: Array | None = None


class Secant(NamedTuple):
    """A step in the fields and the change of the gradient, each also times the metric, and their product."""

    step: Array
    change: Array
    moved: Array
    lowered: Array
    bend: float


class Descent:
    """The minimiser of one landscape under one set of weights."""

    def __init__(self, landscape: Landscape, weights: Array) -> None:
        self.landscape, self.weights = landscape, weights
        self.history: deque[Secant] = deque(maxlen=MEMORY)
        # The order of the Hessian that is formed in full, or 0.
        self.low_order = min(len(weights), NEWTON_ORDER if landscape.is_simple else 2)
        self.low_order *= 0 < len(landscape.fields) <= NEWTON_SIZE

    @property
    def exact(self) -> bool:
        """Whether the steps are Newton's."""
        return self.low_order == len(self.weights)

    def run(self, point: Point, tolerance: float, budget: int, leash: float = np.inf) -> Outcome:
        """Descend, giving up once the path is not firm and a mean has moved further than ``leash``."""
        with Task("Minimising the free energy") as task:
            return self._run(point, tolerance, budget, leash, task)

    def _run(self, point: Point, tolerance: float, budget: int, leash: float, task: Task) -> Outcome:
        origin, firm, mark = point.means, True, (np.inf, np.inf)
        curvature, formed = Curvature(None, 0.0), point.fields
        # Naive mean field has no false minima, so off a leash its steps need no limit.
        self.unbridled = len(self.weights) == 1 and leash == np.inf
        for iteration in range(budget + 1):
            task.update()
            if iteration == PATIENCE and not self.exact:
                self._sharpen()
                curvature = Curvature(None, 0.0)
            if iteration % PATIENCE == 0:
                residual = self.landscape.residual(point) if iteration else np.inf
                # Naive mean field may creep along a flat valley, and stops only at rounding error.
                creeping = self.unbridled and residual > 1e3 * ROUNDING
                if not creeping and residual > mark[1] / 2 and point.energy > mark[0] - self._rounding(point):
                    break
                mark = point.energy, residual
            # Over a very short move, a Hessian that is far from singular is as good as a new one.
            if curvature.least < 2 * FIRM or (
                self.low_order and np.abs(point.fields - formed).max() > SHORT_MOVE
            ):
                curvature, formed = self._curvature(point), point.fields
            firm &= curvature.least >= FIRM
            if not firm and np.abs(point.means - origin).max() > leash:
                break
            if self._is_stationary(point, tolerance):
                unstable = curvature.unstable if self.exact else self._probe(point, curvature)
                following = None if unstable is None else self._escape(point, unstable)
                if following is None:
                    return Outcome(point, True, firm, iteration)
                firm = False
            else:
                following = self._step(point, curvature) if iteration < budget else None
                if following is None:
                    break
                firm &= self.exact or self._remember(point, following)
            point = following
        return Outcome(point, False, firm, iteration)

    def is_stable(self, point: Point) -> bool:
        """Whether a stationary point of a large model has no unstable direction."""
        return self._probe(point, Curvature(None)) is None

    def _sharpen(self) -> None:
        """Form the Hessian of more orders, where that costs only a few gradients."""
        landscape, order = self.landscape, len(self.weights)
        if len(landscape.fields) > SHARPENED_SIZE[order > 2 and landscape.is_dense]:
            return
        better = min(order, 2 if not landscape.is_simple else 8 if self.low_order else 4)
        if better > self.low_order:
            self.low_order = better
            self.history.clear()

    def _is_stationary(self, point: Point, tolerance: float) -> bool:
        if np.abs(self.landscape.metric(point, point.gradient)).max(initial=0) > 2 * tolerance:
            return False
        return self.landscape.residual(point) <= tolerance

    def _curvature(self, point: Point) -> Curvature:
        if not self.low_order:
            return Curvature(None)
        landscape, order = self.landscape, self.low_order
        hessian = landscape.series(order).derivative(point.means, 2, self.weights[:order])
        half = landscape.root(point, hessian)
        coupled = landscape.root(point, half.T)
        if not np.isfinite(coupled).all():
            return Curvature(None, -np.inf)
        values, vectors = np.linalg.eigh(coupled)
        least = 1 - values[-1]
        # The Hessian is 1 − A''G. Adding a multiple of the entropy's curvature makes it positive.
        floor = min(FIRM, 1e-9 + np.abs(point.gradient).max()) if self.exact else FIRM
        scale = 1 + max(0, max(floor, -least) - least)
        left, gains = half @ vectors, 1 / (scale - values)

        def inverse(gradient: Array) -> Array:
            return (gradient + left @ (gains * (landscape.root(point, gradient) @ vectors))) / scale

        return Curvature(inverse, least if self.exact else 1.0, left[:, -1] if least < SADDLE else None)

    def _direction(self, point: Point, curvature: Curvature) -> Array:
        """The two-loop recursion of L-BFGS."""
        direction, shares = -point.gradient, []
        for secant in reversed(self.history):
            shares.append(secant.moved.dot(direction) / secant.bend)
            direction -= shares[-1] * secant.change
        if curvature.inverse:
            direction = curvature.inverse(direction)
        elif self.history:
            last = self.history[-1]
            direction *= min(1.0, last.bend / last.lowered.dot(last.change))
        for secant, share in zip(self.history, reversed(shares), strict=True):
            direction += (share - secant.lowered.dot(direction) / secant.bend) * secant.step
        return direction

    def _step(self, point: Point, curvature: Curvature) -> Point | None:
        following = self._search(point, self._direction(point, curvature))
        if following is None and (self.history or curvature.inverse):
            self.history.clear()
            following = self._search(point, -point.gradient)
        return following

    def _search(self, point: Point, direction: Array) -> Point | None:
        """Backtrack until the energy falls, or is level to within its rounding error."""
        slope = self.landscape.metric(point, point.gradient).dot(direction)
        if not -np.inf < slope <= 0:
            return None
        length, slack, origin = 1.0, self._rounding(point), None if self.unbridled else point.means
        for _ in range(80):
            trial = self.landscape.at(point.fields + length * direction, self.weights, origin, LONGEST_MOVE)
            if -np.inf < trial.energy <= point.energy + 1e-4 * length * slope + slack:
                return trial
            length /= 2
        return None

    def _rounding(self, point: Point) -> float:
        return ROUNDING * (
            abs(point.energy) + np.abs(self.weights).dot(np.abs(point.terms)) + len(point.means)
        )

    def _remember(self, point: Point, following: Point) -> bool:
        """Keep a step's curvature, and tell whether it is firm."""
        step, change = following.fields - point.fields, following.gradient - point.gradient
        moved, lowered = self.landscape.metric(following, step), self.landscape.metric(following, change)
        if (bend := moved.dot(change)) > 0:
            self.history.append(Secant(step, change, moved, lowered, bend))
        actual = following.means - point.means
        return bool(actual.dot(change) >= FIRM * actual.dot(step))

    def _probe(self, point: Point, curvature: Curvature) -> Array | None:
        """An unstable direction, by conjugate gradients from a random vector.

        Until they meet negative curvature, they cannot shrink the residual's part in an unstable
        direction. So once the residual is smaller than that part would be, there is none.
        """
        landscape, size = self.landscape, len(point.means)
        series, slope = landscape.series(len(self.weights)), self.weights.dot(point.slopes)
        noise = np.random.default_rng(0).standard_normal(size)
        residual = landscape.tangent(point.means, noise / np.sqrt(point.variances + 1e-12))
        direction, previous = np.zeros(size), np.inf
        for _ in range(2 * size):
            lowered = landscape.metric(point, residual)
            if not lowered.dot(residual) > MISSED_SADDLE**2:
                break
            smoothed = curvature.inverse(residual) if curvature.inverse else residual
            norm = lowered.dot(smoothed)
            direction, previous = smoothed + norm / previous * direction, norm
            moved = landscape.metric(point, direction)
            nudge = 1e-7 / np.abs(moved).max()
            nudged = self.weights.dot(series.with_gradients(point.means + nudge * moved)[1])
            image = landscape.tangent(point.means, direction - (nudged - slope) / nudge)
            bend = moved.dot(image)
            if bend <= 10 * -SADDLE * moved.dot(direction):
                return direction
            residual = residual - norm / bend * image
        return None

    def _escape(self, point: Point, direction: Array) -> Point | None:
        """A lower point along a direction of no or negative curvature. The first moving mean rises."""
        moved = self.landscape.metric(point, direction)
        largest = np.abs(moved).max()
        direction = direction * np.sign(moved[np.argmax(np.abs(moved) > largest / 100)]) / largest
        self.history.clear()
        for length in 0.1 / 2 ** np.arange(12):
            for sign in (1, -1):
                trial = self.landscape.at(point.fields + sign * length * direction, self.weights)
                if trial.energy < point.energy - self._rounding(point) / 10:
                    return trial
        return None
