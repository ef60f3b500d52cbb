"""A picture of a model's couplings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from infogeo.errors import InputError
from infogeo.inverse.result import Fit, coupling_values
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.plot.style import BLACK, DIVERGING, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LABELS = 60
LONGEST_LABEL = 28


def coupling_matrix(fitted: Fit | Ising | Potts) -> Figure:
    """The couplings of a fit or a model as a coloured matrix, labelled with the variables' names.

    A Potts coupling is shown as the root mean square of its table in the zero-sum gauge, which for spins
    is the size of J. Pairs on which a fit failed are crossed.
    """
    model = fitted.model if isinstance(fitted, Fit) else fitted
    if not isinstance(model, Ising | Potts):
        raise InputError(f"A picture of couplings needs a fit, or an Ising or Potts model, not {model!r}.")
    signed = isinstance(model, Ising)
    values = coupling_values(model)
    limit, side = np.abs(values).max(initial=0) or 1.0, float(np.clip(2.5 + 0.14 * model.size, 4.2, 9))
    figure = new_figure(side + 1, side)
    axes = figure.subplots()
    image = axes.imshow(
        np.ma.masked_array(values, np.eye(model.size, dtype=bool)),
        cmap=DIVERGING if signed else "Reds",
        vmin=-limit if signed else 0,
        vmax=limit,
    )
    axes.set_facecolor("0.85")
    figure.colorbar(image, ax=axes, shrink=0.8, label="coupling $J_{ij}$" if signed else "coupling strength")
    _label(axes, model.names)
    if isinstance(fitted, Fit):
        _describe(axes, fitted)
    return figure


def _label(axes: Axes, names: tuple[str, ...]) -> None:
    places = range(0, len(names), -(-len(names) // MOST_LABELS) or 1)
    shown = [names[place] for place in places]
    labels = [
        literal(name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…") for name in shown
    ]
    size = 9 if len(labels) <= 30 else 7
    upright = len(labels) > 20 or max(map(len, labels), default=0) > 2
    axes.set_xticks(places, labels, rotation=90 if upright else 0, fontsize=size)
    axes.set_yticks(places, labels, fontsize=size)
    axes.tick_params(length=0)


def _describe(axes: Axes, fitted: Fit) -> None:
    priors = {"pseudocount": fitted.pseudocount, "penalty": fitted.penalty, "l1": fitted.l1}
    parts = [fitted.method.label, *(f"{name} {value:g}" for name, value in priors.items() if value)]
    if fitted.failed:
        first, second = np.array(fitted.failed).T
        axes.plot([*first, *second], [*second, *first], "x", color=BLACK, markersize=4)
        parts.append(f"× {len(fitted.failed)} failed")
    axes.set_title(", ".join(parts))
