"""Pictures of a fit: its couplings, and the model against its data."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from infogeo.errors import InputError
from infogeo.inverse.agreement import Agreement
from infogeo.inverse.result import Fit, coupling_values
from infogeo.models.data.moments import Moments
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array
from infogeo.plot.style import BLACK, BLUE, DIVERGING, GREY, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LABELS = 60
LONGEST_LABEL = 28
MOST_POINTS = 20_000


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
    masked = np.ma.masked_array(values, np.eye(model.size, dtype=bool))
    image = axes.imshow(masked, DIVERGING if signed else "Reds", vmin=-limit if signed else 0, vmax=limit)
    axes.set_facecolor("0.85")
    figure.colorbar(image, ax=axes, shrink=0.8, label="coupling $J_{ij}$" if signed else "coupling strength")
    _label(axes, model.names)
    if isinstance(fitted, Fit):
        _describe(axes, fitted)
    return figure


def _label(axes: Axes, names: tuple[str, ...]) -> None:
    places = range(0, len(names), -(-len(names) // MOST_LABELS) or 1)
    short = [name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…" for name in names]
    labels = [literal(short[place]) for place in places]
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


def agreement(compared: Agreement | Fit) -> Figure:
    """The model's means and covariances against the data's, and how many units are active at once.

    The fit matches only the first two. The third is a prediction, so it tests whether pairs are enough.

    Examples
    --------
    >>> from infogeo import ensembles, fit, sample
    >>> agreement(fit(sample(ensembles.sk(8), 500))).savefig("agreement.png")
    """
    if isinstance(compared, Fit):
        compared = compared.agreement()
    if not isinstance(compared, Agreement):
        raise InputError(f"This picture needs a fit, or its agreement(), not {type(compared).__name__}.")
    data, figure = compared.data, new_figure(11, 3.8)
    left, middle, right = figure.subplots(1, 3)
    pairs = data.sites[:, None] < data.sites
    _scatter(left, data.means, compared.means, "means", compared.mean_z)
    _scatter(middle, data.covariance[pairs], compared.covariance[pairs], "covariances", compared.covariance_z)
    active = "spins at +1" if isinstance(data, Moments) else "variables not in their commonest state"
    _activity(right, compared, active)
    return figure


def _scatter(axes: Axes, data: Array, model: Array, name: str, error: float | None) -> None:
    if len(data) > MOST_POINTS:
        # The worst are all shown, and the rest are thinned evenly.
        order = np.argsort(-np.abs(model - data))
        shown = np.union1d(order[: MOST_POINTS // 2], order[:: 2 * len(data) // MOST_POINTS])
        data, model = data[shown], model[shown]
    size = 4 if len(data) < 500 else 1.5
    axes.plot(data, model, "o", color=BLUE, markersize=size, alpha=0.6, rasterized=True)
    if len(data):
        axes.axline((data[0], data[0]), slope=1, color=GREY, linewidth=0.8, zorder=0)
    title = name if error is None else f"{name}: off by {error:,.1f} standard errors"
    axes.locator_params(nbins=5)
    axes.set(xlabel="data", ylabel="model", title=title)


def _activity(axes: Axes, compared: Agreement, label: str) -> None:
    from matplotlib.ticker import MaxNLocator

    predicted = np.where(compared.activity > 0, compared.activity, np.nan)
    axes.plot(predicted, ".-", color=BLUE, markersize=3, label="model")
    if compared.data_activity is not None:
        seen = np.flatnonzero(compared.data_activity)
        axes.plot(seen, compared.data_activity[seen], "o", color=BLACK, markersize=3, label="data")
    axes.set(xlabel=label, ylabel="probability", yscale="log", title="number of active units")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
