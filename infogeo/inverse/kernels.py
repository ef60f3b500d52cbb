"""The compiled formulas of ``symbolic.inverse``."""

from typing import Any

import numpy as np

from infogeo.codegen.kernels import Kernel, kernel

SATURATED = 7.0  # Beyond this coupling, tanh J is too near 1 for the pair formula to resolve.


def derived(name: str, *parameters: object) -> Kernel:
    """The kernel of ``infogeo.symbolic.inverse.closed_forms.NAME_formula``."""
    return kernel(f"infogeo.symbolic.inverse.closed_forms.{name}_formula", *parameters)


def free_fields(means: Any) -> Any:
    """The fields that give uncoupled spins these means."""
    return derived("free_field")(means)


def variances(means: Any) -> Any:
    """The variances of spins with these means."""
    return derived("free_variance")(means)


def tree_fields(means: Any, couplings: Any) -> Any:
    """The extra fields that would keep the means in place against each row of couplings, on a tree."""
    i, j = couplings.nonzero()
    shares = derived("coupled_field")(means[i], means[j], couplings[i, j].clip(-SATURATED, SATURATED))
    return np.bincount(i, shares, len(means))
