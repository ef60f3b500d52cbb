"""Hypothesis strategies for models. Import them with ``from tests.strategies import ...``."""

from itertools import combinations

import numpy as np
from hypothesis import strategies as st

from infogeo import Ising


def reals(limit):
    """Numbers in [−limit, limit], on a grid that keeps clear of subnormals."""
    return st.integers(-1000, 1000).map(lambda step: limit * step / 1000)


def rationals(limit=1):
    """Small fractions strictly inside (−limit, limit)."""
    return st.fractions(-limit, limit, max_denominator=7).filter(lambda value: abs(value) < limit)


def _model(draw, size, pairs, coupling, field):
    matrix = np.zeros((size, size))
    for i, j in pairs:
        matrix[i, j] = matrix[j, i] = draw(reals(coupling))
    return Ising(matrix, [draw(reals(field)) for _ in range(size)])


@st.composite
def isings(draw, min_size=1, max_size=7, coupling=1.0, field=1.0):
    """A model on any graph: complete, disconnected or lopsided."""
    size = draw(st.integers(min_size, max_size))
    complete = draw(st.booleans())
    pairs = [pair for pair in combinations(range(size), 2) if complete or draw(st.booleans())]
    return _model(draw, size, pairs, coupling, field)


@st.composite
def trees(draw, min_size=2, max_size=8, coupling=1.0, field=1.0):
    """A model on a tree, or on a forest where a coupling is zero."""
    size = draw(st.integers(min_size, max_size))
    pairs = [(draw(st.integers(0, child - 1)), child) for child in range(1, size)]
    return _model(draw, size, pairs, coupling, field)
