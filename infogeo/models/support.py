"""The states that a Potts model's zero weights leave possible."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from infogeo.errors import InputError
from infogeo.models.potts import Potts


def allowed_states(model: Potts) -> list[NDArray[np.bool_]]:
    """For each site, which states have an allowed partner at every neighbour: arc consistency.

    The others have probability zero. Two states that are left may still be forbidden as a pair.
    Raises ``InputError`` if some site is left with no state.

    >>> allowed_states(Potts({(0, 1): [[0, -np.inf], [0, 0]]}, [[0, -np.inf], [0, 0]]))
    [array([ True, False]), array([ True, False])]
    """
    allowed = [np.isfinite(field) for field in model.fields]
    supports = defaultdict(list)
    for (i, j), table in model.couplings.items():
        if table.min() == -np.inf:
            supports[j].append((i, np.isfinite(table)))
            supports[i].append((j, np.isfinite(table).T))
    waiting = set(supports)
    while waiting:
        site = waiting.pop()
        for other, support in supports[site]:
            kept = allowed[other] & (support @ allowed[site])
            if not kept.any():
                raise InputError(
                    f"The model allows no state: none of variable {model.names[other]!r} fits variable "
                    f"{model.names[site]!r}. Check the zero weights and the evidence."
                )
            if (kept != allowed[other]).any():
                allowed[other] = kept
                waiting.add(other)
    return allowed
