"""Checking a general identity."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy

from infogeo.errors import InputError
from infogeo.verify.comparison import compare_sums
from infogeo.verify.from_sympy import name_of
from infogeo.verify.pointwise import Ranges, compare_at_points, statement_of
from infogeo.verify.reading import Definitions, read, read_definitions, read_expression
from infogeo.verify.survey import constant, survey
from infogeo.verify.syntax import Node, Sum, free_indices, walk
from infogeo.verify.to_sympy import Symbolic
from infogeo.verify.verdict import Verdict

_MAX_QUOTED_OPERATIONS = 200
_SEQUENCES = (list, tuple, sympy.MatrixBase)


def check_identity(
    left: Any,
    right: Any = None,
    *,
    domain: Mapping[Any, tuple[Any, Any]] | None = None,
    definitions: str = "",
) -> Verdict:
    """Check that two formulas are equal.

    Formulas with sums are compared exactly, for every number of sites. Others are compared at points, and
    then proved equal if exact algebra can do so; if it cannot, they are only called consistent.

    Parameters
    ----------
    left, right
        Text or SymPy expressions, or lists or matrices of them. ``left`` may be the whole equation.
    domain
        The open range of each variable, such as ``{"x": (0, 1)}``; ``None`` is no bound. Otherwise a
        variable is any real number that its SymPy assumptions allow, and a mean ``m[i]`` lies in (−1, 1).
    definitions
        Named subexpressions, one to a line.

    Examples
    --------
    >>> check_identity("tanh(atanh(x) + atanh(y))", "(x + y)/(1 + x*y)").status
    'proved'
    >>> check_identity("sqrt(x^2) == x").holds, check_identity("sqrt(x^2) == x", domain={"x": (0, 9)}).holds
    (False, True)
    """
    if isinstance(left, _SEQUENCES) or isinstance(right, _SEQUENCES):
        pairs = _entries(left, right)
        return _all_of([check_identity(*pair, domain=domain, definitions=definitions) for pair in pairs])
    known = read_definitions(definitions, {})
    ranges = _assumed(left) | _assumed(right) | _stated(domain or {})
    return identity_verdict(*_sides(left, right, known), ranges)


def identity_verdict(left: Node, right: Node, ranges: Ranges) -> Verdict:
    """The verdict on ``left = right``. Different free indices stand for different sites."""
    indices = sorted(free_indices(left) | free_indices(right))
    length = sum(survey(side, None, indices).operations for side in (left, right))
    for name, (low, high) in ranges.items():
        if not low < high:
            raise InputError(f"the range of {name}, from {low} to {high}, is empty")
    if any(isinstance(node, Sum) for node in walk(left, right)):
        return compare_sums(left, right, indices, ranges)
    symbolic, scope = Symbolic(), {index: index for index in indices}
    sides = symbolic.value(left, scope), symbolic.value(right, scope)
    claim = statement_of(*sides, ranges) if length <= _MAX_QUOTED_OPERATIONS else "The identity"
    return compare_at_points(claim, *sides, ranges)


def _sides(left: Any, right: Any, definitions: Definitions) -> tuple[Node, Node]:
    if right is not None:
        return read_expression(left, definitions), read_expression(right, definitions)
    equation = read(left, definitions)
    if not equation.relation:
        raise equation.place.error("an identity has two sides: pass both, or write left == right")
    return equation.left, equation.right


def _entries(left: Any, right: Any) -> list[tuple[Any, Any]]:
    if isinstance(left, _SEQUENCES) and not isinstance(right, _SEQUENCES) and right == 0:
        right = [0] * len(left)
    shapes = [getattr(side, "shape", None) for side in (left, right)]
    if not (isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES) and len(left) == len(right) > 0):
        raise InputError("the two sides must have the same number of entries, and at least one")
    if None not in shapes and shapes[0] != shapes[1]:
        raise InputError(f"the two sides have the shapes {shapes[0]} and {shapes[1]}")
    return list(zip(left, right, strict=True))


def _all_of(verdicts: list[Verdict]) -> Verdict:
    """The weakest of the verdicts."""
    ranks = [(("refuted", "consistent", "proved").index(each.status), -len(each.method)) for each in verdicts]
    position = ranks.index(min(ranks))
    weakest = verdicts[position]
    claim = f"All {len(verdicts)} entries" if weakest else f"Entry {position}, {weakest.claim}"
    return replace(weakest, claim=claim)


def _assumed(formula: Any) -> dict[str, tuple[Any, Any]]:
    ranges = {}
    for symbol in getattr(formula, "free_symbols", ()):
        if symbol.is_nonnegative or symbol.is_nonpositive:
            ends = (sympy.S.Zero, sympy.oo) if symbol.is_nonnegative else (-sympy.oo, sympy.S.Zero)
            ranges[name_of(symbol)] = ends
    return ranges


def _stated(domain: Mapping[Any, tuple[Any, Any]]) -> dict[str, tuple[Any, Any]]:
    ranges = {}
    for variable, ends in domain.items():
        if not isinstance(ends, tuple | list) or len(ends) != 2:
            raise InputError(f"the domain of {variable} must be a pair (low, high), not {ends!r}")
        ranges[name_of(variable)] = _end(ends[0], -sympy.oo), _end(ends[1], sympy.oo)
    return ranges


def _end(end: Any, unbounded: Any) -> Any:
    if end is None or end == unbounded:
        return unbounded
    return sympy.S(constant(read_expression(end, {}), "each end of a range"))
