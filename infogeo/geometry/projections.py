"""Projections on a leaf, and the Pythagorean theorem."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from infogeo.errors import ConvergenceError, InputError
from infogeo.geometry.coordinates import Distribution, in_kind, kl, points
from infogeo.geometry.foliations import Leaf, Split, foliation
from infogeo.geometry.manifold.family import Point
from infogeo.models.validation import Array, Indices
from infogeo.numerics.line_search import backtrack
from infogeo.progress import track
from infogeo.table import Table

RANDOM_STARTS = 6  # Each costs a descent, and may find a lower minimum.
MAX_STEPS = 300
FLAT = 1e-13  # The rounding error of a divergence.
HALVINGS = 30


def m_projection(q: Distribution, leaf: Leaf, start: Distribution | None = None) -> Any:
    """The p on a leaf that minimises D(q‖p).

    On F(w) it is unique, and has the expectations m of q. On A(m) it is found by descent, and is the lowest
    local minimum from several starts, or the one below ``start``.

    Examples
    --------
    >>> from infogeo import Ising
    >>> q = Ising({(0, 1): 0.5}, [0.2, 0.2])
    >>> np.tanh(m_projection(q, foliation(q).F(0)).fields).round(6)
    array([0.283482, 0.283482])
    """
    return _projection(q, leaf, "F", start)


def e_projection(q: Distribution, leaf: Leaf, start: Distribution | None = None) -> Any:
    """The p on a leaf that minimises D(p‖q).

    On A(m) it is unique, and has the parameters w of q. On F(0) it is naive mean field, which can have
    several solutions: this is the lowest local minimum from several starts, or the one below ``start``.

    Examples
    --------
    >>> from infogeo import Ising
    >>> q = Ising({(0, 1): 0.5}, [0.2, 0.2])
    >>> np.tanh(e_projection(q, foliation(q).F(0)).fields).round(6)
    array([0.364782, 0.364782])
    """
    return _projection(q, leaf, "A", start)


@dataclass(frozen=True, eq=False, repr=False)
class Triangle:
    """A right triangle p0, p, q, with the side from p0 to p in a leaf A(m) and that from p to q in F(w).

    Attributes
    ----------
    total, along_a, along_f
        D(p0‖q), D(p0‖p) and D(p‖q). Each is summed over the states on its own, and the first equals the
        sum of the other two.
    """

    p0: Distribution
    p: Distribution
    q: Distribution
    total: float
    along_a: float
    along_f: float

    def table(self) -> Table:
        """The three divergences."""
        rows = [
            ["D(p0‖p)", "along A(m)", f"{self.along_a:.9f}"],
            ["D(p‖q)", "along F(w)", f"{self.along_f:.9f}"],
            ["D(p0‖q)", "hypotenuse", f"{self.total:.9f}"],
        ]
        return Table("", ("divergence", "side", "nats"), rows, (2,), [])

    def __repr__(self) -> str:
        return f"D(p0‖q) = D(p0‖p) + D(p‖q): {self.total:.6f} = {self.along_a:.6f} + {self.along_f:.6f}"

    def _repr_html_(self) -> str:
        return self.table().html()


def pythagoras(p0: Distribution, q: Distribution, split: Split = None) -> Triangle:
    """Split D(p0‖q) at the corner p, which has the expectations m of p0 and the parameters w of q.

    ``split`` is as in ``foliation``. In mean-field theory p0 is independent, but it may be any point.

    Examples
    --------
    >>> from infogeo import Ising
    >>> pythagoras(Ising({}, [0.5, 0.5]), Ising({(0, 1): 1.0}))
    D(p0‖q) = D(p0‖p) + D(p‖q): 0.442117 = 0.315861 + 0.126256
    """
    start, end = points(p0, q)
    leaves = foliation(start, split)
    corner = leaves.A(start) & leaves.F(end)
    return Triangle(p0, in_kind(corner, q), q, kl(start, end), kl(start, corner), kl(corner, end))


def _projection(q: Distribution, leaf: Leaf, unique_on: str, start: Distribution | None) -> Any:
    if not isinstance(leaf, Leaf):
        raise InputError(f"Expected a leaf such as foliation(q).F(0), not {type(leaf).__name__}.")
    leaves, target = leaf.foliation, leaf.foliation.member(q)
    if leaf.kind == unique_on or not leaf.dimension:
        return leaf & (leaves.A(target) if leaf.kind == "F" else leaves.F(target))
    descent = _LeafSearch(leaf, target)
    starts = list(descent.starts()) if start is None else [leaves.member(start).theta[descent.free]]
    found = [descent.run(parameters) for parameters in track(starts, "Projecting")]
    minima = [at for at in found if at is not None]
    if not minima:
        raise ConvergenceError(
            f"No projection on {leaf!r} was found in {MAX_STEPS} steps. It may lie on the boundary of the "
            "manifold. Use weaker parameters, or give start=."
        )
    lowest = min(minima, key=descent.divergence)
    return leaves.result(leaf.at(lowest.theta[descent.free], lowest))


@dataclass(frozen=True, eq=False)
class _LeafSearch:
    """Minimises D(p‖q) over p in F(w), or D(q‖p) over p in A(m). Neither need be convex."""

    leaf: Leaf
    q: Point

    @property
    def free(self) -> Indices:
        return self.leaf.foliation.first if self.leaf.kind == "F" else self.leaf.foliation.second

    def starts(self) -> Iterator[Array]:
        """The parameters of q, zero, and on F(w) those of q's likeliest state and random ones, both ways."""
        scales = self.q.family.scales[self.free]
        yield from (self.q.theta[self.free], 0 * scales)
        if self.leaf.kind == "F":
            sums, mode = self.q.family.sums, int(self.q.probabilities.argmax())
            likeliest = sums.first(np.eye(1, self.q.family.states, mode)[0])
            towards = np.sign(likeliest - self.q.family.origin.eta)[self.free]
            random = np.random.default_rng(0).standard_normal((RANDOM_STARTS // 2, len(scales)))
            yield from (sign * direction / scales for direction in (towards, *random) for sign in (1, -1))

    def divergence(self, p: Point) -> float:
        return kl(p, self.q) if self.leaf.kind == "F" else kl(self.q, p)

    def derivatives(self, p: Point) -> tuple[Array, Array, Array]:
        """The gradient, the Hessian and the leaf's own metric, in the free parameters.

        On F(w) the Hessian is that in m, carried over to θ, which keeps Newton's steps long near a face.
        """
        leaves = self.leaf.foliation
        first, count = leaves.first, len(leaves.first)
        if self.leaf.kind == "F":
            metric = p.fisher[first][:, first]
            normal = p.theta - self.q.theta
            gradient = p.fisher[first] @ normal
            normal[first] -= np.linalg.lstsq(metric, gradient)[0]
            return gradient, metric + p.skewness(normal)[first][:, first], metric
        frame, gap = leaves.frame(p), p.eta - self.q.eta
        tangents, pull = frame[:, count:], frame[:, :count] @ gap[first]
        metric = tangents.T @ p.fisher @ tangents
        return tangents.T @ gap, metric - tangents.T @ p.skewness(pull) @ tangents, metric

    def run(self, parameters: Array) -> Point | None:
        p = self.leaf.at(parameters, strict=False)
        value, scales = self.divergence(p), p.family.scales[self.free]
        for _ in track(range(MAX_STEPS), "Descending"):
            step, slope = _downhill(*self.derivatives(p))
            length = np.abs(step * scales).max()
            if length < 1e-9:
                return self.leaf.at(p.theta[self.free] + step, p, strict=False)
            move, ceiling = partial(self._moved, p, step / max(1, length / 2)), value + FLAT * (1 + value)
            # Where rounding hides every descent, the shortest step is taken all the same.
            shortest = 2.0 ** (1 - HALVINGS)
            trial, lower = backtrack(move, itemgetter(1), ceiling, 0.0, halvings=HALVINGS) or move(shortest)
            if abs(slope) < 1e-22 and lower >= value:
                return p
            p, value = trial, lower
        return None

    def _moved(self, p: Point, step: Array, share: float) -> tuple[Point, float]:
        moved = self.leaf.at(p.theta[self.free] + share * step, p, strict=False)
        return moved, self.divergence(moved)


def _downhill(gradient: Array, hessian: Array, metric: Array) -> tuple[Array, float]:
    """Newton's step with every curvature taken as positive, plus a push off any saddle, and its slope."""
    spread = np.sqrt(np.maximum(metric.diagonal(), 1e-14 * metric.max()))
    values, vectors = np.linalg.eigh(hessian / np.outer(spread, spread))
    vectors, along = vectors / spread[:, None], vectors.T @ (gradient / spread)
    step = -vectors @ (along / np.maximum(np.abs(values), 1e-10))
    if values[0] < -1e-8:
        step -= np.copysign(0.1, along[0]) * vectors[:, 0]
    return step, float(gradient @ step)
