"""What ``solve`` returns, and the settings that it passes to each solver."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from infogeo.methods import Method
from infogeo.models.base import Model, SpinModel
from infogeo.models.validation import Array


@dataclass(frozen=True)
class Settings:
    """How an iteration starts and stops. ``start`` is checked, and laid out as ``Solution.means``."""

    tolerance: float = 1e-10
    max_iterations: int | None = None
    start: Array | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """One method's answer to the forward problem.

    Attributes
    ----------
    log_z
        ln Z, offset included.
    means
        ⟨s_i⟩ for spins. For a Potts model, all the marginals one after another.
    converged, residual, iterations
        Whether the undamped residual met the tolerance, its value, and the steps taken.
    bound
        ``"exact"``, ``"upper"`` or ``"lower"`` where ``log_z`` is known to be so, or else ``None``.
    error_estimate
        The likely size of the error in ``log_z``, where the method can tell.
    message
        The cause and a remedy if the method failed, or else any remark on how it ran.
    """

    model: Model
    method: Method
    log_z: float
    means: Array
    # A functools.partial of a module-level function, so that solutions pickle.
    response: Callable[[], Array] = field(kw_only=True)
    converged: bool = True
    residual: float = 0.0
    iterations: int = 0
    bound: Literal["exact", "upper", "lower"] | None = None
    error_estimate: float | None = None
    message: str = ""

    @cached_property
    def marginals(self) -> Any:
        """``marginals[i]`` is the distribution of variable i. For a spin it is [P(−1), P(+1)]."""
        if isinstance(self.model, SpinModel):
            return np.stack([1 - self.means, 1 + self.means], axis=1) / 2
        return np.split(self.means, np.cumsum(self.model.states))[:-1]

    @cached_property
    def covariance(self) -> Array:
        """The covariance of the statistics in ``means``: by linear response, unless the method is exact."""
        return self.response()

    def __repr__(self) -> str:
        return f"Solution({self.method.label}, log_z={self.log_z:.10g}, converged={self.converged})"
