"""Comparing two formulas without sums: first at points, to find a counterexample, and then by algebra."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import sympy

from infogeo.symbolic.zero import proves_zero
from infogeo.verify.evaluation.numeric import DIGITS, compare_values, is_real
from infogeo.verify.evaluation.to_sympy import Symbolic, as_text, is_rational, parts_of
from infogeo.verify.language import functions
from infogeo.verify.language.from_sympy import from_sympy
from infogeo.verify.language.interpreter import Scope
from infogeo.verify.language.syntax import Node, NoValue
from infogeo.verify.pointwise.domain import Domain, Point
from infogeo.verify.pointwise.trial_points import Ends, branch_points, near_points
from infogeo.verify.verdict import Counterexample, Verdict

# Most false identities fail at the first few points, which cost less than an attempt at a proof.
POINTS = 60
_POINTS_BEFORE_PROOF = 6
_MAX_QUOTED_LENGTH = 60
_WHERE_REAL = ", wherever its roots and logarithms are real"


def compare_formulas(left: Node, right: Node, scope: Scope, domain: Domain, quoted: bool) -> Verdict:
    """The verdict on ``left = right``. The points judge the formulas as written, before any simplifying."""
    variables: set[sympy.Symbol] = set()

    def lookup(name: str, sites: tuple[str, ...]) -> sympy.Expr:
        quantity = domain.quantity(name, sites)
        variables.update(quantity.free_symbols)
        return quantity

    symbolic = Symbolic(lookup)
    sides = symbolic.value(left, scope), symbolic.value(right, scope)
    verdict = _compare(_Identity((left, right), scope, sides, domain), variables)
    return replace(verdict, claim=_statement(sides, domain) if quoted else "The identity")


def compare_with_zero(expression: sympy.Expr, domain: Domain) -> Verdict:
    """The verdict on a SymPy expression in real symbols with different names."""
    sides = expression, sympy.S.Zero
    written = [from_sympy(side) for side in sides]
    return _compare(_Identity(written, {}, sides, domain), expression.free_symbols)


class _Identity(NamedTuple):
    written: Sequence[Node]
    scope: Scope
    sides: tuple[sympy.Expr, sympy.Expr]
    domain: Domain

    def at(self, point: Point, ends: Ends, fine: bool) -> Verdict | bool:
        """True if the sides agree, False if the point tells nothing, and otherwise the refutation."""
        point = self.domain.nearest(point)
        if not self.domain.allows(point):
            return False

        def lookup(name: str, sites: tuple[str, ...]) -> sympy.Rational:
            return self.domain.quantity(name, sites).xreplace(point)

        values = compare_values(self.written, self.scope, lookup, fine=fine)
        if isinstance(values, bool):
            return values
        found = Counterexample.of({str(variable): value for variable, value in point.items()}, values)
        remarks = [
            f"The {side} side is not real at this point."
            for side, value in zip(("left", "right"), values, strict=False)
            if not is_real(value)
        ]
        if _is_partial(self.sides) and proves_zero(self.sides[0] - self.sides[1], ends):
            remarks.append("The identity holds where every root and logarithm is real: state that domain.")
        return Verdict("", "refuted", "by a counterexample", slips=tuple(remarks), counterexample=found)


def _compare(identity: _Identity, variables: Iterable[sympy.Symbol]) -> Verdict:
    ends = {variable: identity.domain.range_of(variable.name) for variable in sorted(variables, key=str)}
    left, right = identity.sides
    rational = is_rational(left) and is_rational(right)
    near = islice(near_points(ends), 8 * POINTS if ends else 1)
    first = chain(islice(near, 1 if rational else _POINTS_BEFORE_PROOF), branch_points(identity.sides, ends))
    agreed, tried_proof = 0, False
    for points in chain([first], zip(near, strict=True)):
        for point in points:
            outcome = identity.at(point, ends, fine=agreed < _POINTS_BEFORE_PROOF)
            if isinstance(outcome, Verdict):
                return outcome
            if outcome:
                agreed += 1
        if agreed and not tried_proof:
            tried_proof = True
            if proves_zero(left - right, ends):
                proviso = _WHERE_REAL if _is_partial(identity.sides) else ""
                return Verdict("", "proved", "by exact algebra" + proviso)
        if agreed >= POINTS:
            break
    if agreed < (_POINTS_BEFORE_PROOF if ends else 1):
        raise NoValue("the two sides are almost nowhere both real and finite; give the variables a domain")
    count = f"at {min(agreed, POINTS)} points " if ends else ""
    precision = "in exact arithmetic" if rational else f"to {DIGITS} digits"
    return Verdict("", "consistent", f"{count}{precision}, but not proved")


def _is_partial(sides: Sequence[sympy.Expr]) -> bool:
    """Whether a variable stands in a root, a logarithm or the like."""
    parts = (part for part in parts_of(*sides) if not part.is_number)
    return any(type(x).__name__ in functions.PARTIAL or (x.is_Pow and not x.exp.is_Integer) for x in parts)


def _brief(end: sympy.Expr) -> str:
    return str(end) if len(str(end)) < _MAX_QUOTED_LENGTH else str(end.n(6))


def _statement(sides: Sequence[sympy.Expr], domain: Domain) -> str:
    """An identity in brief, with the ranges of its variables."""
    most = _MAX_QUOTED_LENGTH
    texts = [text if len(text) <= most else text[: most - 3] + "..." for text in map(as_text, sides)]
    limits = []
    for name in sorted(part.name for part in parts_of(*sides) if part.is_Symbol):
        low, high = domain.range_of(name)
        if low.is_finite or high.is_finite:
            limits.append(f"{_brief(low)} < {name} < {_brief(high)}")
    return " = ".join(texts) + (f" for {', '.join(limits)}" if limits else "")
