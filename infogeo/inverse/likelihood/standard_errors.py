"""The standard errors of a maximum-likelihood fit, where they can be trusted."""

from dataclasses import replace

import numpy as np

from infogeo.inverse.prior import LinearPrior, Prior
from infogeo.models.validation import Array

# The most that the prior may shift the parameters, in standard errors, as a root mean square and for any one.
# A shift of 0.4 lowers the coverage of a 95% interval to 93%, and a shift of 1 to 83%.
TYPICAL_SHIFT, LARGEST_SHIFT = 0.4, 1.0


def parameter_errors(curvature: Array, parameters: Array, prior: LinearPrior, count: float) -> Array | None:
    """The roots of the diagonal of (count · Fisher metric + penalty)⁻¹, unless the prior biases the fit.

    ``curvature`` includes the whole prior's. That of |J| is left out again, since it would make a coupling
    that the prior holds at zero look certain.
    """
    corner = replace(prior, prior=Prior(l1=prior.prior.l1))
    values, vectors = np.linalg.eigh(curvature - corner.curvature(parameters, parameters))
    if values[0] <= 1e-14 * values[-1]:
        return None
    inverse = vectors / values @ vectors.T
    errors = np.sqrt(inverse.diagonal() / count)
    shifts = np.abs(inverse @ prior.slope(parameters)) / errors
    return errors if np.sqrt(np.mean(shifts**2)) <= TYPICAL_SHIFT and shifts.max() <= LARGEST_SHIFT else None
