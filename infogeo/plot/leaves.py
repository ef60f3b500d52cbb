"""The dual foliations of two spins, and the right triangle of mean-field theory."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, cycle
from typing import TYPE_CHECKING

import numpy as np

from infogeo import geometry
from infogeo.errors import InputError
from infogeo.models.validation import Array
from infogeo.plot.scene import BACKGROUND_MEANS, COLOURS, Element, Scene, TwoSpins, empty_scenes, pair_theta
from infogeo.plot.scene_drawing import drawn
from infogeo.plot.style import BLACK, BLUE, GREEN, ORANGE, PURPLE, VERMILION

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from plotly.graph_objects import Figure as PlotlyFigure

W_SHOWN = 0.8


def foliations(
    q: TwoSpins | None = None, coordinates: str = "eta", *, interactive: bool = False
) -> Figure | PlotlyFigure:
    """The manifold of two spins, with surfaces F(w) and lines A(m).

    Parameters
    ----------
    q
        A model of two spins, whose own leaves are picked out.
    coordinates
        ``"eta"`` for the tetrahedron of all distributions, ``"theta"``, ``"mixed"``, or ``"all"`` three.
    interactive
        If true, a Plotly figure that can be turned, and otherwise a matplotlib figure for print.

    Examples
    --------
    >>> foliations(coordinates="all").savefig("foliations.pdf")
    """
    thetas = [] if q is None else [pair_theta(q)]
    scenes = empty_scenes(coordinates, thetas)
    for scene in scenes:
        _add_leaves(scene, thetas[0][2] if thetas else W_SHOWN)
        for place, means in enumerate(BACKGROUND_MEANS):
            label = "" if place or thetas else "A(m): fixed means"
            scene.add_a(means, 0.6 if thetas else 1.3, label)
        if q is not None:
            scene.add_a(geometry.eta(q)[:2], 2.4, "A(m): fixed means")
            scene.add_mark(thetas[0], "q")
    return drawn(scenes, interactive)


def pythagoras(
    p0: TwoSpins, q: TwoSpins, coordinates: str = "mixed", *, interactive: bool = False
) -> Figure | PlotlyFigure:
    """The triangle p0, p, q of ``geometry.pythagoras`` for two spins, with its three divergences.

    The marked angle is right in the Fisher metric. The options are those of ``foliations``.
    """
    start, end = pair_theta(p0), pair_theta(q)
    triangle, means = geometry.pythagoras(p0, q), geometry.eta(p0)[:2]
    corner, steps = geometry.theta(triangle.p), np.linspace(0, 1, 41)
    scenes = empty_scenes(coordinates, [start, corner, end])
    for scene in scenes:
        _add_leaves(scene, end[2])
        scene.add_a(means, 0.8)
        down = scene.at_mixed(means, corner[2] + steps * (start[2] - corner[2]))
        across, slant = (scene.at_theta(origin + np.outer(steps, end - origin)) for origin in (corner, start))
        scene.curves += [
            Element(down, COLOURS["A"], 3, f"D(p₀‖p) = {triangle.along_a:.3f}, in A(m)"),
            Element(across, COLOURS["F"], 3, f"D(p‖q) = {triangle.along_f:.3f}, in F(w)"),
            Element(slant, BLACK, 1.2, f"D(p₀‖q) = {triangle.total:.3f}", dashed=True),
            Element(_right_angle(down, across, scene.limits), BLACK),
        ]
        for theta, label in ((start, "p₀"), (corner, "p"), (end, "q")):
            scene.add_mark(theta, label)
    return drawn(scenes, interactive)


def paths(
    curves: Mapping[str, Iterable[TwoSpins]],
    points: Mapping[str, TwoSpins] | None = None,
    coordinates: str = "all",
    *,
    interactive: bool = False,
) -> Figure | PlotlyFigure:
    """Your own curves and points on the manifold of two spins, such as the results of ``geodesic``.

    ``curves`` maps a label to a list of models, and ``points`` to one. The rest is as in ``foliations``.
    """
    curves = {label: list(models) for label, models in curves.items()}
    shown = chain(*curves.values(), (points or {}).values())
    if len(orders := {getattr(p, "given_names", None) for p in shown} - {None}) > 1:
        raise InputError(
            f"The models share their axes, so they need the same names in one order, not {orders}."
        )
    lines = {label: np.reshape(list(map(pair_theta, models)), (-1, 3)) for label, models in curves.items()}
    marks = {label: pair_theta(p) for label, p in (points or {}).items()}
    scenes = empty_scenes(coordinates, chain(*lines.values(), marks.values()))
    for scene in scenes:
        for (label, line), colour in zip(lines.items(), cycle([BLUE, VERMILION, PURPLE, GREEN, ORANGE])):
            scene.curves.append(Element(scene.at_theta(line), colour, 2.2, str(label)))
        for label, theta in marks.items():
            scene.add_mark(theta, str(label))
    return drawn(scenes, interactive)


def _add_leaves(scene: Scene, w: float) -> None:
    scene.add_f(0.0, COLOURS["F0"], "F(0): independent")
    if w:
        scene.add_f(w, COLOURS["F"], f"F(w): J = {w:.3g}")


def _right_angle(first: Array, second: Array, limits: Array) -> Array:
    """The small square between two curves that start at one point. It is no longer than half of either."""
    sides = [(curve[1] - curve[0]) / limits for curve in (first, second)]
    a, b = (side * min(20, 0.13 / max(float(np.linalg.norm(side)), 1e-9)) * limits for side in sides)
    return first[0] + np.array([a, a + b, b])
