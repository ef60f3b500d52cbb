"""Scenes as a flat figure for print, or as a Plotly figure that turns."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from infogeo.models.validation import Array
from infogeo.plot.scene import AXES, AZIMUTH, ELEVATION, TITLES, Element, Scene
from infogeo.plot.style import BLACK, literal, new_figure, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from plotly.graph_objects import Figure as PlotlyFigure

FRAME, MESH_EVERY = "#c8c8c8", 6
# For each axis: the corner of the box where its edge starts, and the side on which its labels go.
RULERS = (((-1, -1, -1), (0, -1)), ((1, -1, -1), (1, -0.2)), ((-1, -1, -1), (-1, 0)))


def drawn(scenes: list[Scene], interactive: bool) -> Figure | PlotlyFigure:
    """The scenes side by side, in Plotly if ``interactive`` and otherwise in matplotlib."""
    if interactive:
        return _turning(scenes)
    figure = new_figure(6.8, 5.2) if len(scenes) == 1 else new_figure(11.0, 3.9)
    for axes, scene in zip(figure.subplots(1, len(scenes), squeeze=False)[0], scenes, strict=True):
        _draw(axes, scene)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns = 3 if len(scenes) == 1 else 5
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _turning(scenes: list[Scene]) -> PlotlyFigure:
    require("plotly")
    from plotly.subplots import make_subplots

    titles = [TITLES[scene.chart] for scene in scenes]
    figure = make_subplots(1, len(scenes), specs=[[{"type": "scene"}] * len(scenes)], subplot_titles=titles)
    turn, lift = np.radians([AZIMUTH, ELEVATION])
    distance = 2.2 if len(scenes) == 1 else 2.8
    eye = {"x": distance * np.sin(turn), "y": -distance * np.cos(turn), "z": distance * np.tan(lift)}
    for column, scene in enumerate(scenes, start=1):
        figure.add_traces(list(_traces(scene, legend=column == 1)), rows=1, cols=column)
        axes = {
            f"{letter}axis": {"title": re.sub(r"_(\d)", r"<sub>\1</sub>", name), "range": [-limit, limit]}
            for letter, name, limit in zip("xyz", AXES[scene.chart], 1.1 * scene.limits, strict=True)
        }
        figure.update_scenes(axes, aspectmode="cube", camera_eye=eye, row=1, col=column)
    margin = {"l": 0, "r": 0, "b": 0}
    return figure.update_layout(template="plotly_white", legend_orientation="h", margin=margin)


def _traces(scene: Scene, legend: bool) -> Iterator[dict[str, object]]:
    def trace(shape: Element, kind: str, **style: object) -> dict[str, object]:
        x, y, z = np.moveaxis(np.atleast_2d(shape.places), -1, 0)
        listed = legend and bool(shape.label) and shape.places.ndim > 1
        return dict(type=kind, x=x, y=y, z=z, name=escape(shape.label), showlegend=listed, **style)

    for sheet in scene.sheets:
        yield trace(sheet, "surface", colorscale=[sheet.colour] * 2, opacity=0.4, showscale=False)
    for curve in scene.curves:
        line = {"color": curve.colour, "width": 3 * curve.weight, "dash": "dash" if curve.dashed else "solid"}
        yield trace(curve, "scatter3d", mode="lines", line=line)
    for mark in scene.marks:
        marker = {"color": mark.colour, "size": 4}
        yield trace(mark, "scatter3d", mode="markers+text", text=escape(mark.label), marker=marker)


def _flat(places: ArrayLike) -> Array:
    """Points of the unit box as seen from far away."""
    turn, lift = np.radians([AZIMUTH, ELEVATION])
    right = [np.cos(turn), np.sin(turn), 0]
    up = [-np.sin(turn) * np.sin(lift), np.cos(turn) * np.sin(lift), np.cos(lift)]
    return np.asarray(places) @ np.transpose([right, up])


def _draw(axes: Axes, scene: Scene) -> None:
    from matplotlib.patheffects import withStroke

    _frame(axes, scene)
    for sheet in scene.sheets:
        _sheet(axes, _flat(sheet.places / scene.limits), sheet)
    for curve in scene.curves:
        x, y = _flat(curve.places / scene.limits).T
        style = "--" if curve.dashed else "-"
        axes.plot(x, y, style, color=curve.colour, linewidth=curve.weight, label=_text(curve.label))
    for mark in scene.marks:
        x, y = _flat(mark.places / scene.limits)
        axes.scatter(x, y, 40 * mark.weight, mark.colour, edgecolors="white", zorder=5)
        beside_corner = (-8, 5) if mark.places[2] > 0 else (-26, 7)
        shift = (6, 4) if mark.weight else beside_corner
        halo = [withStroke(linewidth=2.5, foreground="white")]
        label = axes.annotate(_text(mark.label), (x, y), shift, textcoords="offset points")
        label.set(size=10 + 2 * mark.weight, path_effects=halo, zorder=6)
    axes.set(xlim=(-1.9, 1.7), ylim=(-1.6, 1.45), aspect="equal", title=TITLES[scene.chart])
    axes.axis("off")


def _sheet(axes: Axes, grid: Array, sheet: Element) -> None:
    """One patch for each face of the surface leaves no seams, and shows a fold as a darker part."""
    from matplotlib.collections import LineCollection
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    cells = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2).reshape(-1, 4, 2)
    front = np.linalg.det(cells[:, 2:] - cells[:, :2]) > 0
    for face, label in ((cells[front], _text(sheet.label)), (cells[~front], "")):
        path = Path.make_compound_path_from_polys(face)
        axes.add_artist(PathPatch(path, facecolor=sheet.colour, alpha=0.2, linewidth=0, label=label))
    mesh = [*grid[::MESH_EVERY], *grid.swapaxes(0, 1)[::MESH_EVERY]]
    axes.add_collection(LineCollection(mesh, color=sheet.colour, linewidth=0.5, alpha=0.6))


def _frame(axes: Axes, scene: Scene) -> None:
    for axis, (start, side) in enumerate(RULERS):
        for corner in product((-1, 1), repeat=2):
            ends = [np.insert(corner, axis, end) for end in (-1, 1)]
            axes.plot(*_flat(ends).T, color=FRAME, linewidth=0.5, zorder=0)
        ticks = _flat(np.add(start, np.outer([0, 1, 2], np.eye(3)[axis])))
        axes.plot(*ticks.T, color="0.4", linewidth=0.8, marker=".", markersize=3, zorder=0)
        for place, value in zip(ticks, scene.limits[axis] * np.arange(-1, 2), strict=True):
            x, y = place + 0.16 * np.array(side)
            axes.text(x, y, f"{value:g}".replace("-", "−"), size=8, color="0.4", ha="center", va="center")
        x, y = ticks[1] + 0.36 * np.array(side)
        name = AXES[scene.chart][axis]
        rotation = 90 if len(name) > 3 else 0
        axes.text(x, y, f"${name}$", color=BLACK, size=12, ha="center", va="center", rotation=rotation)


def _text(label: str) -> str:
    """A label that matplotlib neither reads as mathematics nor hides for its underscore."""
    return re.sub("^_", " _", literal(label))
