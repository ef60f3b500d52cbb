"""What the three-dimensional pictures of two spins contain, apart from how it is drawn."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.errors import InputError
from infogeo.geometry.manifold.family import Point
from infogeo.geometry.manifold.model_families import spin_family
from infogeo.models.base import Model
from infogeo.models.validation import Array
from infogeo.plot.style import BLACK, BLUE, GREY, VERMILION

MAX_PARAMETER = 3.0  # Beyond it, a point cannot be told from the tetrahedron's surface.
AZIMUTH, ELEVATION = 33.0, 14.0
COLOURS = {"F0": "#666666", "F": BLUE, "A": VERMILION}
TITLES = {"theta": "natural coordinates θ", "eta": "expectation coordinates η", "mixed": "mixed coordinates"}
AXES = {
    "theta": ("h_0", "h_1", "J"),
    "eta": ("m_0", "m_1", "⟨s_0 s_1⟩"),
    "mixed": ("m_0", "m_1", "J"),
}
CORNERS = {"+ +": (1, 1, 1), "− −": (-1, -1, 1), "+ −": (1, -1, -1), "− +": (-1, 1, -1)}


class Shape(NamedTuple):
    """A point, a curve, or a surface as a grid. The last axis of ``places`` has the three coordinates."""

    places: Array
    colour: str
    weight: float = 1.0
    label: str = ""
    dashed: bool = False


@dataclass
class Scene:
    """Shapes in one coordinate system. ``reach`` is how far the natural parameters are shown."""

    chart: str
    reach: float
    sheets: list[Shape] = field(default_factory=list)
    curves: list[Shape] = field(default_factory=list)
    marks: list[Shape] = field(default_factory=list)
    couplings: list[float] = field(default_factory=list)

    @property
    def limits(self) -> Array:
        """Half the box's extent along each axis."""
        return np.array([1.0 if name[0] in "m⟨" else self.reach for name in AXES[self.chart]])

    def at_theta(self, theta: Any) -> Array:
        """Natural parameters, along the last axis, in this scene's coordinates."""
        h_0, h_1, coupling = np.moveaxis(np.asarray(theta), -1, 0)
        return self._chosen(h_0, h_1, coupling, *_formula("from_theta")(h_0, h_1, coupling)[:3])

    def at_mixed(self, means: Any, coupling: Any) -> Array:
        """Mixed coordinates in this scene's."""
        m_0, m_1 = means
        h_0, h_1, correlation, _ = _formula("from_mixed")(m_0, m_1, coupling)
        return self._chosen(h_0, h_1, coupling, m_0, m_1, correlation)

    def add_f(self, w: float, colour: str, label: str = "") -> None:
        """The leaf F(w)."""
        side = np.linspace(-1, 1, 37)
        x, y = np.meshgrid(side, side)
        if self.chart == "theta":
            places = np.stack([self.reach * x, self.reach * y, np.full_like(x, w)], axis=-1)
        else:
            places = self.at_mixed((0.999 * x, 0.999 * y), w)
        self.sheets.append(Shape(places, colour, label=label))
        self.couplings.append(w)

    def add_a(self, means: Any, weight: float, label: str = "") -> None:
        """The part of the leaf A(m) that is inside the box, with a dot where it crosses each sheet."""
        reach = MAX_PARAMETER if self.chart == "eta" else self.reach
        places = self.at_mixed(means, np.linspace(-reach, reach, 121))
        inside = (np.abs(places) <= self.limits).all(axis=1)
        self.curves.append(Shape(places[inside], COLOURS["A"], weight, label))
        for sheet, w in zip(self.sheets, self.couplings, strict=True):
            self.marks.append(Shape(self.at_mixed(means, w), sheet.colour, 0.5))

    def add_mark(self, theta: Array, label: str, colour: str = BLACK) -> None:
        """A labelled point."""
        self.marks.append(Shape(self.at_theta(theta), colour, label=label))

    def _chosen(self, h_0: Any, h_1: Any, coupling: Any, m_0: Any, m_1: Any, correlation: Any) -> Array:
        charts = {
            "theta": (h_0, h_1, coupling),
            "eta": (m_0, m_1, correlation),
            "mixed": (m_0, m_1, coupling),
        }
        return np.stack(np.broadcast_arrays(*charts[self.chart]), axis=-1)


def empty_scenes(coordinates: str, thetas: Iterable[Array]) -> list[Scene]:
    """One scene, or all three, with room for these points. In η it has the tetrahedron."""
    if coordinates not in (*TITLES, "all"):
        raise InputError(f"coordinates must be 'theta', 'eta', 'mixed' or 'all', not {coordinates!r}.")
    reach = float(np.ceil(2 * max([1.5, *(np.abs(theta).max() for theta in thetas)])) / 2)
    scenes = [Scene(chart, reach) for chart in TITLES if coordinates in (chart, "all")]
    for scene in scenes:
        if scene.chart == "eta":
            scene.curves += [Shape(np.array(ends), BLACK, 0.8) for ends in combinations(CORNERS.values(), 2)]
            scene.marks += [Shape(np.array(place), GREY, 0, name) for name, place in CORNERS.items()]
    return scenes


def background_means() -> Iterable[tuple[float, ...]]:
    """The labels of the leaves A(m) that stand for the whole foliation."""
    return product((-0.55, 0.0, 0.55), repeat=2)


def pair_theta(p: Any) -> Array:
    """(h_0, h_1, J) of a model or point of two spins."""
    family = spin_family(2)
    if isinstance(p, Model) and p.size == 2:
        p = family.point(p)
    if not isinstance(p, Point) or not family.same_as(p.family):
        raise InputError(
            f"These pictures show two spins, such as Ising({{(0, 1): 0.8}}, [0.3, 0]), not {p!r}."
        )
    if np.abs(p.theta).max() > MAX_PARAMETER:
        raise InputError(f"These pictures reach fields and couplings of ±{MAX_PARAMETER:g}, not {p.theta}.")
    return p.theta


def _formula(name: str) -> Any:
    return kernel(f"infogeo.geometry.two_spins.{name}")
