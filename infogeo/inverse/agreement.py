"""How well a fitted model reproduces the moments of its data."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from infogeo.exact.planning import exact_seconds
from infogeo.forward.sampling import sample
from infogeo.forward.solve import solve
from infogeo.inverse.indicators import Indicators
from infogeo.methods import Exact
from infogeo.models.base import Model, SpinModel
from infogeo.models.moments import Moments
from infogeo.models.samples import Samples
from infogeo.models.validation import Array

EXACT_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class Agreement:
    """The model's moments less the data's. For Potts models they are those of the states' indicators.

    Attributes
    ----------
    mean_error, covariance_error
        The largest differences.
    mean_rms, covariance_rms
        Their root mean squares, over the variables and over all pairs.
    source
        How the model's moments were found. If by sampling, the differences include its noise.
    means, covariance
        The model's moments.
    """

    mean_error: float
    mean_rms: float
    covariance_error: float
    covariance_rms: float
    source: str
    means: Array = field(repr=False)
    covariance: Array = field(repr=False)

    def __str__(self) -> str:
        return (
            f"The model's means are off by at most {self.mean_error:.2g} (rms {self.mean_rms:.2g}), and its "
            f"covariances by at most {self.covariance_error:.2g} (rms {self.covariance_rms:.2g}), "
            f"{self.source}."
        )


def agreement(model: Model, data: Any, samples: int, seed: int) -> Agreement:
    """Compare the model's moments with those in ``data``."""
    found: Any
    if exact_seconds(model) <= EXACT_SECONDS:
        found, source = solve(model, Exact()), "computed exactly"
    else:
        found, source = _sampled(model, samples, seed)
    covariances = (found.covariance - data.covariance)[np.triu_indices(len(data.means), 1)]
    return Agreement(
        *_sizes(found.means - data.means), *_sizes(covariances), source, found.means, found.covariance
    )


def _sampled(model: Model, count: int, seed: int) -> tuple[Any, str]:
    """The moments of draws from the model. Chains that do not mix are part of the finding, not an error."""
    with warnings.catch_warnings(record=True) as unmixed:
        warnings.simplefilter("always", RuntimeWarning)
        drawn = sample(model, count, seed=seed, method="gibbs", strict=False)
    source = f"from {count:,} Gibbs samples of it" + ", by chains that did not mix" * bool(unmixed)
    if isinstance(model, SpinModel):
        return Moments.from_samples(drawn), source
    levels = tuple(tuple(range(states)) for states in model.states)
    return Indicators.of(Samples(drawn.astype(np.int8), levels=levels)), source


def _sizes(errors: Array) -> tuple[float, float]:
    return float(np.abs(errors).max(initial=0)), float(np.sqrt(errors @ errors / max(len(errors), 1)))
