"""The expansion on a small graph as one SymPy expression, for every kind of site."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sympy

from infogeo.checks import require_count
from infogeo.errors import InputError, TooLargeError
from infogeo.series.binding import bind
from infogeo.series.compiled import Family
from infogeo.symbolic.explicit import explicit_term
from infogeo.symbolic.labelling import Edge
from infogeo.symbolic.plefka.rule import Rule
from infogeo.symbolic.sites import MEAN
from infogeo.symbolic.terms import symbol

MAX_POTTS_STATES = 24


def written_out(
    family: Family,
    rule: Rule | None,
    orders: Sequence[int],
    size: int,
    edges: Sequence[Edge],
    entropy: bool,
    states: Any,
) -> sympy.Expr:
    """The sum of the given orders. ``rule`` is ``None`` for Potts sites, which have ``states`` states."""
    if rule is None:
        return _potts(family._replace(order=max(orders)), orders, size, edges, entropy, states)
    if entropy and rule.site.entropy is None:
        raise InputError("This site's entropy has no closed form in its mean.")
    # The highest order goes first, so that one that is too large is refused at once.
    terms = [explicit_term(rule, order, edges) for order in reversed(orders)]
    means = [0 if rule.zero_means else symbol(MEAN.name, site) for site in range(size)] if entropy else []
    return sympy.Add(*terms, *(rule.site.entropy.subs(MEAN, mean) for mean in means))  # type: ignore[union-attr]


def _potts(
    family: Family, orders: Sequence[int], size: int, edges: Sequence[Edge], entropy: bool, states: Any
) -> sympy.Expr:
    counts = [
        require_count(count, "states")
        for count in (states if isinstance(states, Iterable) else [states] * size)
    ]
    if len(counts) != size:
        raise InputError(f"states lists {len(counts)} sites, but the graph has {size}.")
    if sum(counts) > MAX_POTTS_STATES:
        raise TooLargeError(
            f"The graph has {sum(counts)} states in all; the limit for writing out is {MAX_POTTS_STATES}."
        )
    chances = [[symbol("p", site, state) for state in range(count)] for site, count in enumerate(counts)]
    tables = {
        (i, j): np.array([[symbol("J", i, j, a, b) for b in range(counts[j])] for a in range(counts[i])])
        for i, j in edges
    }
    series, means, _ = bind(family, "potts", chances, tables)
    values = series.values(means)
    lone = [-chance * sympy.log(chance) for vector in chances for chance in vector] if entropy else []
    return sympy.Add(*(values[order - 1] for order in orders), *lone)
