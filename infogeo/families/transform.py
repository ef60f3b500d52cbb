"""The fast transform by a Kronecker product, which for spins is that of Walsh and Hadamard."""

from collections.abc import Iterable

import numpy as np

from infogeo.models.validation import Array

# Rows are the functions 1 and s of a spin, and columns its states −1 and +1.
SPIN_FUNCTIONS = np.array([[1.0, 1.0], [-1.0, 1.0]])


def transform(rows: Array, blocks: Iterable[Array]) -> Array:
    """A vector, or each row, times the Kronecker product of the blocks.

    >>> transform(np.array([1.0, 0.0, 0.0, 2.0]), [SPIN_FUNCTIONS] * 2)
    array([ 3., -1., -1.,  3.])
    """
    leading = rows.shape[:-1]
    for block in blocks:
        # Each product transforms the first site's axis and moves it to the end.
        rows = rows.reshape(*leading, len(block), -1).swapaxes(-1, -2) @ block
    return rows.reshape(*leading, -1)


def grouped(sites: Iterable[Array], most: int) -> tuple[Array, ...]:
    """The sites' matrices multiplied into blocks of up to ``most`` rows, for fewer passes over memory."""
    blocks: list[Array] = [np.ones((1, 1))]
    for site in sites:
        if len(blocks[-1]) * len(site) <= most:
            blocks[-1] = np.kron(blocks[-1], site).astype(float)
        else:
            blocks.append(site)
    return tuple(blocks)
