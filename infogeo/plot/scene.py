"""What the three-dimensional pictures of two spins contain, apart from how it is drawn."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from infogeo.codegen.kernels import kernel
from infogeo.errors import InputError
from infogeo.geometry.manifold.family import Point
from infogeo.geometry.manifold.model_families import spin_family
from infogeo.models.base import Model
from infogeo.models.validation import Array
from infogeo.plot.style import BLACK, BLUE, GREY, VERMILION

TwoSpins = Model | Point
Pair = Iterable[ArrayLike]  # A value, or a grid of them, for each spin.
MAX_PARAMETER = 3.0  # Beyond it, a point cannot be told from the tetrahedron's surface.
AZIMUTH, ELEVATION = 33.0, 14.0
COLOURS = {"F0": "#666666", "F": BLUE, "A": VERMILION}
TITLES = {"theta": "natural coordinates θ", "eta": "expectation coordinates η", "mixed": "mixed coordinates"}
AXES = {"theta": ("h_0", "h_1", "J"), "eta": ("m_0", "m_1", "⟨s_0 s_1⟩"), "mixed": ("m_0", "m_1", "J")}
CORNERS = {"+ +": (1, 1, 1), "− −": (-1, -1, 1), "+ −": (1, -1, -1), "− +": (-1, 1, -1)}
BACKGROUND_MEANS = list(product((-0.55, 0.0, 0.55), repeat=2))  # These leaves A(m) stand for them all.


class Element(NamedTuple):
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
    sheets: list[Element] = field(default_factory=list)
    curves: list[Element] = field(default_factory=list)
    marks: list[Element] = field(default_factory=list)
    couplings: list[float] = field(default_factory=list)

    @property
    def limits(self) -> Array:
        """Half the box's extent along each axis."""
        return np.array([1.0 if name[0] in "m⟨" else self.reach for name in AXES[self.chart]])

    def at_theta(self, theta: ArrayLike) -> Array:
        """Natural parameters, along the last axis, in this scene's coordinates."""
        h_0, h_1, coupling = np.moveaxis(np.asarray(theta), -1, 0)
        moments = kernel("infogeo.geometry.two_spins.from_theta")(h_0, h_1, coupling)[:3]
        return self._chosen((h_0, h_1), moments[:2], coupling, moments[2])

    def at_mixed(self, means: Pair, coupling: ArrayLike) -> Array:
        """Mixed coordinates in this scene's."""
        m_0, m_1 = means
        h_0, h_1, correlation, _ = kernel("infogeo.geometry.two_spins.from_mixed")(m_0, m_1, coupling)
        return self._chosen((h_0, h_1), (m_0, m_1), coupling, correlation)

    def add_f(self, w: float, colour: str, label: str = "") -> None:
        """The leaf F(w)."""
        side = np.linspace(-1, 1, 37)
        x, y = np.meshgrid(side, side)
        if self.chart == "theta":
            places = np.stack([self.reach * x, self.reach * y, np.full_like(x, w)], axis=-1)
        else:
            places = self.at_mixed((0.999 * x, 0.999 * y), w)
        self.sheets.append(Element(places, colour, label=label))
        self.couplings.append(w)

    def add_a(self, means: Pair, weight: float, label: str = "") -> None:
        """The part of the leaf A(m) that is inside the box, with a dot where it crosses each sheet."""
        reach = MAX_PARAMETER if self.chart == "eta" else self.reach
        places = self.at_mixed(means, np.linspace(-reach, reach, 121))
        inside = (np.abs(places) <= self.limits).all(axis=1)
        self.curves.append(Element(places[inside], COLOURS["A"], weight, label))
        for sheet, w in zip(self.sheets, self.couplings, strict=True):
            self.marks.append(Element(self.at_mixed(means, w), sheet.colour, 0.5))

    def add_mark(self, theta: Array, label: str) -> None:
        self.marks.append(Element(self.at_theta(theta), BLACK, label=label))

    def _chosen(self, fields: Pair, means: Pair, coupling: ArrayLike, correlation: ArrayLike) -> Array:
        charts = {"theta": (*fields, coupling), "eta": (*means, correlation), "mixed": (*means, coupling)}
        return np.stack(np.broadcast_arrays(*charts[self.chart]), axis=-1)


def empty_scenes(coordinates: str, thetas: Iterable[Array]) -> list[Scene]:
    """One scene, or all three, with room for these points. In η it has the tetrahedron."""
    if coordinates not in (*TITLES, "all"):
        raise InputError(f"coordinates must be 'theta', 'eta', 'mixed' or 'all', not {coordinates!r}.")
    reach = float(np.ceil(2 * max([1.5, *(np.abs(theta).max() for theta in thetas)])) / 2)
    scenes = [Scene(chart, reach) for chart in TITLES if coordinates in (chart, "all")]
    for scene in scenes:
        if scene.chart == "eta":
            edges = combinations(CORNERS.values(), 2)
            scene.curves += [Element(np.array(ends), BLACK, 0.8) for ends in edges]
            scene.marks += [Element(np.array(place), GREY, 0, name) for name, place in CORNERS.items()]
    return scenes


def pair_theta(p: object) -> Array:
    """(h_0, h_1, J) of a model or point of two spins."""
    family = spin_family(2)
    if isinstance(p, Model) and p.size == 2:
        p = family.point(p)
    if not isinstance(p, Point) or not family.same_as(p.family):
        example = "Ising({(0, 1): 0.8}, [0.3, 0])"
        raise InputError(f"These pictures show two spins, such as {example}, not {p!r}.")
    if np.abs(p.theta).max() > MAX_PARAMETER:
        raise InputError(f"These pictures reach fields and couplings of ±{MAX_PARAMETER:g}, not {p.theta}.")
    return p.theta
