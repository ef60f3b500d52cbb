"""The compiled formulas of ``symbolic.inverse``."""

from typing import Any

from infogeo.codegen.kernels import Kernel, kernel


def derived(name: str, *parameters: object) -> Kernel:
    """The kernel of ``infogeo.symbolic.inverse.NAME_formula``."""
    return kernel(f"infogeo.symbolic.inverse.{name}_formula", *parameters)


def free_fields(means: Any) -> Any:
    """The fields that give uncoupled spins these means."""
    return derived("free_field")(means)


def variances(means: Any) -> Any:
    """The variances of spins with these means."""
    return derived("free_variance")(means)
