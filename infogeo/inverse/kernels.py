"""The compiled formulas of ``symbolic.inverse``."""

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.models.validation import Array

SATURATED = 7.0  # Beyond this coupling, tanh J is too near 1 for the pair formula to resolve.


def free_fields(means: Array) -> Array:
    """The fields that give uncoupled spins these means."""
    return kernel("infogeo.symbolic.inverse.closed_forms.free_field_formula")(means)


def variances(means: Array) -> Array:
    """The variances of spins with these means."""
    return kernel("infogeo.symbolic.inverse.closed_forms.free_variance_formula")(means)


def tree_fields(means: Array, couplings: Array) -> Array:
    """The extra fields that would keep the means in place against each row of couplings, on a tree."""
    i, j = couplings.nonzero()
    formula = kernel("infogeo.symbolic.inverse.closed_forms.coupled_field_formula")
    shares = formula(means[i], means[j], couplings[i, j].clip(-SATURATED, SATURATED))
    return np.bincount(i, shares, len(means)).astype(float)
