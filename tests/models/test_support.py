"""Arc consistency, against enumeration."""

from itertools import product

import numpy as np
import pytest

from infogeo import InputError, Potts
from infogeo.models.potts import allowed_states


@pytest.mark.parametrize("seed", range(40))
def test_on_a_chain_the_allowed_states_are_those_of_positive_probability(seed):
    rng = np.random.default_rng(seed)
    states = rng.integers(2, 5, 5)
    tables = {(i, i + 1): np.where(rng.random(states[i : i + 2]) < 0.7, -np.inf, 0) for i in range(4)}
    for table in tables.values():
        table.flat[rng.integers(table.size)] = 0
    possible = [
        state
        for state in product(*map(range, states))
        if all(table[state[i], state[j]] == 0 for (i, j), table in tables.items())
    ]
    if possible:
        found = [set(np.flatnonzero(mask)) for mask in allowed_states(Potts(tables))]
        assert found == [set(column) for column in zip(*possible, strict=True)]
    else:
        with pytest.raises(InputError, match="allows no state"):
            allowed_states(Potts(tables))
