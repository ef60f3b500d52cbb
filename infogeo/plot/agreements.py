"""A picture of a fitted model against its data."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from infogeo.errors import InputError
from infogeo.inverse.agreement import Agreement
from infogeo.inverse.result import Fit
from infogeo.models.data.moments import Moments
from infogeo.models.validation import Array
from infogeo.plot.style import BLACK, BLUE, GREY, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_POINTS = 20_000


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
    _activity(
        right,
        compared,
        "spins at +1" if isinstance(data, Moments) else "variables not in their commonest state",
    )
    return figure


def _scatter(axes: Axes, data: Array, model: Array, name: str, error: float | None) -> None:
    if len(data) > MOST_POINTS:
        # The worst are all shown, and the rest are thinned evenly.
        order = np.argsort(-np.abs(model - data))
        shown = np.union1d(order[: MOST_POINTS // 2], order[:: 2 * len(data) // MOST_POINTS])
        data, model = data[shown], model[shown]
    axes.plot(
        data, model, "o", color=BLUE, markersize=4 if len(data) < 500 else 1.5, alpha=0.6, rasterized=True
    )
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
