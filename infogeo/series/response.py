"""Correlations by response, for any free energy −H(m) − h·m − A(m) of uncoupled sites and a coupling term."""

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.memory import require_memory
from infogeo.models.validation import Array
from infogeo.series.sites import IndependentSites


def correlations(sites: IndependentSites, means: Array, hessian: Array, third: Array | None = None) -> Array:
    """The covariance from the Hessian of A, or with its third derivatives the three-point correlations.

    Raises ``numpy.linalg.LinAlgError`` where the free energy has no curvature.
    """
    size = len(hessian)
    require_memory(48 * size ** (2 if third is None else 3), f"The response of {size:,} means")
    covariance, field_response = kernel("infogeo.symbolic.response.covariance_formula")(
        np.eye(size), hessian, sites.cumulants(means, 2), _product, np.linalg.inv
    )
    if third is None:
        return (covariance + covariance.T) / 2
    return kernel("infogeo.symbolic.response.three_point_formula")(
        third, sites.cumulants(means, 3), covariance, field_response, _on_each_index
    )


def _product(left: Array, right: Array) -> Array:
    """Diagonal blocks times a matrix, or a symmetric matrix times symmetric blocks."""
    if right.ndim == 3:
        return _product(right, left).T
    return (left @ right.reshape(*left.shape[:2], -1)).reshape(right.shape)


def _on_each_index(tensor: Array, matrix: Array) -> Array:
    """A tensor of rank 3, whole or as diagonal blocks, with the matrix on every index."""
    if tensor.ndim == 3:
        return np.einsum("abc,ai,bj,ck->ijk", tensor, *[matrix] * 3, optimize=True)
    rows, largest = matrix.reshape(*tensor.shape[:2], -1), len(matrix) ** 3 * tensor.shape[1]
    return np.einsum("sabc,sai,sbj,sck->ijk", tensor, *[rows] * 3, optimize=("greedy", largest))
