"""Reading a SymPy expression into the tree of a formula."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import sympy
from sympy import Expr
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from infogeo.errors import InputError, TooLargeError
from infogeo.verify.language import functions, syntax
from infogeo.verify.language.interpreter import MAX_DEPTH
from infogeo.verify.language.parser import named, relation
from infogeo.verify.language.syntax import NOWHERE, ONE, Multiply, Node, Number, difference

_CONSTANTS = {sympy.E: syntax.EULER, sympy.pi: syntax.PI, sympy.I: syntax.Call("sqrt", syntax.MINUS_ONE)}


def from_sympy(expression: Expr, definitions: Mapping[str, syntax.Definition] | None = None) -> Node:
    """The tree of an expression whose sums run over all sites: from 0 to N − 1, or from 1 to N."""
    return _Reader(expression, definitions or {}).read(expression, 0)


def as_fraction(number: sympy.Rational) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def name_of(symbol: object) -> str:
    """The name that a SymPy symbol has in a formula. Two dummies never share one."""
    if isinstance(symbol, sympy.Dummy):
        return f"{symbol.name}_{symbol.dummy_index}"
    if isinstance(symbol, sympy.Symbol):
        return symbol.name
    return str(symbol).replace(" ", "")


def _index(index: Expr) -> str:
    if not isinstance(index, sympy.Symbol | sympy.Idx | sympy.Integer):
        raise InputError(f"an index must be a plain symbol, not {index}")
    return name_of(index)


class _Reader:
    def __init__(self, expression: Expr, definitions: Mapping[str, syntax.Definition]) -> None:
        self.expression, self.definitions = expression, definitions
        self.known: dict[Expr, Node] = {}

    @cached_property
    def ends(self) -> "_Ends":
        return _Ends(self.expression)

    def read(self, expression: Expr, depth: int) -> Node:
        if depth > MAX_DEPTH // 2:
            raise TooLargeError(f"the expression is nested more than {MAX_DEPTH // 2} deep")
        if expression not in self.known:
            self.known[expression] = self.leaf(expression) or self.branch(expression, depth + 1)
        return self.known[expression]

    def leaf(self, leaf: Expr) -> Node | None:
        if leaf.is_Rational:
            return Number(as_fraction(leaf))
        if leaf.is_Float:
            return Number(Fraction(repr(float(leaf)) if leaf._prec <= 53 else str(leaf)))
        if isinstance(leaf, sympy.Symbol):
            name, indices = name_of(leaf), ()
        elif isinstance(leaf, sympy.Indexed):
            name, indices = leaf.base.name, leaf.indices
        elif isinstance(leaf, MatrixElement) and isinstance(leaf.parent, sympy.MatrixSymbol):
            name, indices = leaf.parent.name, leaf.args[1 : 2 if leaf.parent.cols == 1 else 3]
        elif isinstance(leaf, AppliedUndef):
            name, indices = leaf.name, leaf.args
        elif isinstance(leaf, sympy.KroneckerDelta):
            return relation("==", _index(leaf.args[0]), _index(leaf.args[1]), NOWHERE)
        else:
            return _CONSTANTS.get(leaf)
        return named(name, tuple(map(_index, indices)), NOWHERE, self.definitions)

    def branch(self, branch: Expr, depth: int) -> Node:
        if isinstance(branch, sympy.Sum):
            return self.sum(branch, depth)
        if isinstance(branch, sympy.Piecewise):
            return self.piecewise(branch.args, depth)
        if isinstance(branch, sympy.Derivative):
            if branch.has(sympy.Sum) or (derivative := branch.doit()).has(sympy.Derivative):
                raise InputError("write the derivative out: SymPy's derivatives of sums are not reliable")
            return self.read(derivative, depth)
        function = type(branch).__name__
        if not (branch.is_Add or branch.is_Mul or branch.is_Pow or function in functions.SPELLINGS):
            known = ", ".join(functions.NAMES)
            raise InputError(f"a formula cannot hold {function}; it may hold Sum, Piecewise and {known}")
        parts = tuple(self.read(part, depth) for part in branch.args)
        if branch.is_Pow:
            return syntax.Raise(parts[0], parts[1])
        if branch.is_Add or branch.is_Mul:
            return syntax.Add(parts) if branch.is_Add else Multiply(parts)
        return syntax.Call(functions.SPELLINGS[function], parts[0])

    def piecewise(self, pieces: Sequence[sympy.Tuple], depth: int) -> Node:
        value, condition = self.read(pieces[0].expr, depth), pieces[0].cond
        if condition is sympy.true:
            return value
        if len(pieces) == 1:
            raise InputError("a Piecewise must end with a piece whose condition is True")
        chosen = self.indicator(condition)
        rest = self.piecewise(pieces[1:], depth)
        return syntax.Add((Multiply((chosen, value)), Multiply((difference(ONE, chosen), rest))))

    def sum(self, total: sympy.Sum, depth: int) -> Node:
        node = self.read(total.function, depth)
        for limit in total.limits:
            node = syntax.SiteSum((_index(limit[0]),), self.ends.conditions(limit, total), node)
        return node

    def indicator(self, condition: sympy.Basic) -> Node:
        if isinstance(condition, sympy.And):
            return Multiply(tuple(map(self.indicator, condition.args)))
        if isinstance(condition, sympy.Or):
            failures = (difference(ONE, self.indicator(part)) for part in condition.args)
            return difference(ONE, Multiply(tuple(failures)))
        if not isinstance(condition, sympy.Rel):
            raise InputError(f"a condition must compare indices, as Ne(i, j) does; found {condition}")
        if condition.rel_op in ("==", "!="):
            return relation(condition.rel_op, _index(condition.lhs), _index(condition.rhs), NOWHERE)
        return self.ends.inequality(condition)


class _Ends:
    """The first and last site, which the limits of all the sums in an expression must agree on."""

    def __init__(self, expression: Expr) -> None:
        limits = [limit for total in expression.atoms(sympy.Sum) for limit in total.limits]
        entries = (index for entry in expression.atoms(sympy.Indexed) for index in entry.indices)
        self.indices = {_index(limit[0]) for limit in limits} | set(map(name_of, entries))
        lows = [int(limit[1]) for limit in limits if limit[1].is_Integer]
        highs = [_split(limit[2]) for limit in limits if not self.is_index(limit[2])]
        if len({size for size, _ in highs}) > 1 or any(size is None for size, _ in highs):
            raise InputError("all sums must end at one symbolic size N, so that the claim is for every N")
        excess = max((offset for _, offset in highs), default=0)
        self.first = min(*lows, 1) if lows else excess + 1
        self.excess = max(excess, self.first - 1)
        self.size = highs[0][0] if highs else None

    def is_index(self, end: Expr) -> bool:
        symbol = _split(end)[0]
        return symbol is not None and name_of(symbol) in self.indices

    def inequality(self, condition: sympy.Basic) -> Node:
        """One such as i <= j - 1, or i <= N. SymPy leaves these where it has summed a Kronecker delta."""
        low, gap, high = _as_gap(condition)
        if low is not None and high is not None and self.size not in (low, high) and gap in (0, 1):
            return relation("<" if gap else "<=", name_of(low), name_of(high), NOWHERE)
        if self.size is not None and low is None and high is not None and gap <= self.first:
            return ONE
        if self.size is not None and high == self.size and low is not None and gap <= -self.excess:
            return ONE
        raise InputError(f"the condition {condition} singles out sites; compare two indices, as in i < j")

    def conditions(self, limit: sympy.Tuple, total: sympy.Sum) -> tuple[syntax.Relation, ...]:
        index, found = _index(limit[0]), []
        for end, inward in ((limit[1], 1), (limit[2], -1)):
            symbol, offset = _split(end)
            if self.is_index(end) and offset * inward in (0, 1):
                kind = ">" if inward > 0 else "<"
                found.append(relation(kind if offset else f"{kind}=", index, name_of(symbol), NOWHERE))
                continue
            skipped = offset - self.first if inward > 0 else self.excess - offset
            misplaced = self.is_index(end) or (symbol is None) != (inward > 0)
            if misplaced or skipped > _sites_beyond(limit[0], total, inward):
                raise InputError(
                    f"the sum over {tuple(limit)} leaves out sites; "
                    "run from 1 to N or from 0 to N - 1, or up to or on from another index"
                )
        return tuple(found)


def _split(end: Expr) -> tuple[Expr | None, int]:
    offset, rest = end.as_coeff_Add()
    if not offset.is_Integer or not (rest == 0 or isinstance(rest, sympy.Symbol | sympy.Idx)):
        raise InputError(f"a limit of a sum must be a symbol plus a whole number, not {end}")
    return None if rest == 0 else rest, int(offset)


def _as_gap(inequality: sympy.Rel) -> tuple[Expr | None, int, Expr | None]:
    """An inequality of whole numbers in the form low + gap <= high."""
    (low, below), (high, above) = _split(inequality.lts), _split(inequality.gts)
    return low, below - above + (1 if inequality.rel_op in ("<", ">") else 0), high


def _is_passed(index: Expr, condition: sympy.Basic, inward: int) -> int:
    """1 if the condition says that another index lies below ``index``, or above it."""
    for part in sympy.And.make_args(condition):
        if isinstance(part, sympy.Rel) and part.rel_op not in ("==", "!="):
            low, gap, high = _as_gap(part)
            if gap > 0 and None not in (low, high) and index == (high if inward > 0 else low):
                return 1
    return 0


def _sites_beyond(index: Expr, expression: Expr, inward: int) -> int:
    """How many other indices must lie below ``index``, or above it, wherever the expression is not zero.

    So many sites may be left out of its range, as in the sum over i up to N − 1 of that over j from i + 1.
    """
    if expression.is_Add or expression.is_Mul:
        counts = [_sites_beyond(index, part, inward) for part in expression.args]
        return min(counts) if expression.is_Add else max(counts)
    if isinstance(expression, sympy.Piecewise):
        pieces = (piece for piece in expression.args if piece.expr != 0)
        return min(max(_sites_beyond(index, x, inward), _is_passed(index, at, inward)) for x, at in pieces)
    if not isinstance(expression, sympy.Sum):
        return 0
    beyond = [limit[0] for limit in expression.limits if limit[2 if inward > 0 else 1] == index - inward]
    chains = [1 + _sites_beyond(other, expression, inward) for other in beyond if other != index]
    return max([_sites_beyond(index, expression.function, inward), *chains])
