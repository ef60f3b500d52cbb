"""Checking a formula for the couplings in terms of the means and covariances."""

from dataclasses import dataclass
from itertools import zip_longest
from numbers import Real
from typing import Any

import sympy
from mpmath import mp

from infogeo.errors import InputError
from infogeo.verify import trials
from infogeo.verify.convention import UNITS, require_site, stated
from infogeo.verify.from_sympy import from_sympy
from infogeo.verify.leading_error import leading_error
from infogeo.verify.numeric import Numeric, is_real
from infogeo.verify.parser import Statement
from infogeo.verify.reading import expression_of, read, read_definitions
from infogeo.verify.survey import spelled, survey
from infogeo.verify.syntax import Name, Node, Sum, is_partial, walk
from infogeo.verify.to_sympy import Symbolic, as_text
from infogeo.verify.verdict import Counterexample, Status, Verdict

_VOCABULARY = {"m": 1, "C": 2, "Cinv": 2}


@dataclass(frozen=True, repr=False, kw_only=True)
class InverseVerdict(Verdict):
    """What was found about an inverse formula.

    Attributes
    ----------
    error_order
        The k for which the error is O(J^k) and no smaller, in non-zero fields.
    leading_error
        The formula minus J[i,j] at that order, as text. None if no Taylor series was found.
    exact_on_trees, exact_on_tree_edges
        Whether it gave every coupling of the trees tried, with and without the zeros between non-neighbours.
    tree_counterexample
        A tree on which it fails.
    real_where
        The conditions under which its roots and logarithms are real.
    breakdown
        The weakest model found on which it is not real.
    """

    error_order: float
    leading_error: str | None
    exact_on_trees: bool
    exact_on_tree_edges: bool
    tree_counterexample: Counterexample | None
    real_where: tuple[str, ...]
    breakdown: Counterexample | None
    findings: tuple[tuple[str, str], ...]

    def sections(self) -> list[tuple[str, list[tuple[str, str]]]]:
        examples = [self.counterexample, self.breakdown]
        return [
            ("Findings", list(self.findings)),
            *((each.heading, each.rows()) for each in examples if each),
        ]


def check_inverse(
    formula: Any,
    site: str = "ising",
    *,
    error_order: int | None = None,
    exact_on_trees: bool | None = None,
    definitions: str = "",
) -> InverseVerdict:
    """Find how good a formula for J[i,j] is: at weak couplings, on trees, and where it is real.

    Parameters
    ----------
    formula
        Text or a SymPy expression in ``m``, the covariance ``C`` and its inverse ``Cinv``, with the free
        indices i and j.
    site
        ``"ising"`` for ±1 spins, or ``"binary"`` for 0/1 units.
    error_order, exact_on_trees
        What you claim. The verdict holds if the error is O(J^error_order), by default O(J²), and the
        formula is or is not exact on trees as stated.
    definitions
        Named subexpressions, one to a line.

    Examples
    --------
    >>> naive = check_inverse("-Cinv[i,j]")
    >>> naive.error_order, naive.leading_error, naive.exact_on_trees
    (2, '2*m[i]*m[j]*J[i,j]^2', False)
    """
    known = read_definitions(definitions, {})
    statement = read(formula, known)
    return inverse_verdict(statement, stated(known, "site", site), error_order, exact_on_trees)


def is_coupling(node: Node) -> bool:
    """Whether this is the left side of an inverse formula."""
    return isinstance(node, Name) and node.name == "J" and sorted(node.indices) == ["i", "j"]


def inverse_verdict(statement: Statement, site: Any, error_order: Any, exact_on_trees: Any) -> InverseVerdict:
    """The verdict on a statement that gives J[i,j]."""
    formula = (
        statement.right if is_coupling(statement.left) and statement.relation else expression_of(statement)
    )
    site, claimed_order = require_site(site), 2 if error_order is None else error_order
    _validate(formula, claimed_order, exact_on_trees)
    measured, weak = trials.weak_coupling(formula, site)
    order = int(measured) if measured.is_integer() else measured
    error = leading_error(formula, site, order) if isinstance(order, int) else None
    order, proved = (error.order, error.exact) if error else (order, False)
    on_edge, off_edge = trials.on_trees(formula, site)
    tree = on_edge or off_edge
    conditions = _conditions(formula)
    domain, breakdown = _domain(formula, site, conditions)

    status: Status = "proved" if proved else "consistent"
    method = "for every N, by its series in J" if proved else f"with a model of {trials.LARGEST_SIZE} sites"
    findings = [("error", f"O(J^{order}), {status} {method}")]
    findings += zip_longest(["leading error"], error.lines, fillvalue="") if error else []
    findings += [("on trees", _on_trees(on_edge, off_edge)), ("real", domain)]
    claim = "J[i,j] " + ("to first order" if error_order is None else f"with an error O(J^{error_order})")
    claim += {None: "", True: ", exact on trees", False: ", not exact on trees"}[exact_on_trees]
    counterexample = None
    if order < claimed_order:
        status, method = "refuted", f"by an error of order {order}"
        counterexample = (on_edge or weak) if order < 2 else weak
    elif exact_on_trees is not None and exact_on_trees != (tree is None):
        status, method = "refuted", "by exact enumeration of a tree" if tree else "on every tree tried"
        counterexample = tree
    elif exact_on_trees:
        status, method = "consistent", f"on {trials.TREES} trees to {trials.TREE_DIGITS} digits"
    return InverseVerdict(
        f"{claim} ({UNITS[site]})",
        status,
        method,
        counterexample=counterexample,
        error_order=order,
        leading_error=" ".join(error.lines) if error else None,
        exact_on_trees=tree is None,
        exact_on_tree_edges=on_edge is None,
        tree_counterexample=tree,
        real_where=tuple(conditions),
        breakdown=breakdown,
        findings=tuple(findings),
    )


def _validate(formula: Node, error_order: Any, exact_on_trees: Any) -> None:
    if isinstance(error_order, bool) or not isinstance(error_order, Real):
        raise InputError(f"error_order must be a number, not {error_order!r:.40}")
    if exact_on_trees is not None and not isinstance(exact_on_trees, bool):
        raise InputError(f"exact_on_trees must be true or false, not {exact_on_trees!r:.40}")
    survey(formula, _VOCABULARY, ("i", "j"), trials.LARGEST_SIZE)


def _on_trees(on_edge: Counterexample | None, off_edge: Counterexample | None) -> str:
    digits = f"consistent on {trials.TREES} trees to {trials.TREE_DIGITS} digits"
    if on_edge:
        return f"not exact: refuted on {on_edge.size} sites"
    return f"exact on the edges ({digits}), but not 0 between other sites" if off_edge else f"exact: {digits}"


def _conditions(formula: Node) -> dict[str, Any]:
    """The condition for each root and logarithm to be real, with that root or logarithm."""
    if any(isinstance(node, Sum) for node in walk(formula)):
        return {}
    templates = {sympy.log: "{} > 0", sympy.atanh: "-1 < {} < 1", sympy.acoth: "abs({}) > 1"}
    templates |= {sympy.acosh: "{} >= 1", sympy.asin: "-1 <= {} <= 1", sympy.acos: "-1 <= {} <= 1"}
    found = {}
    for part in sympy.postorder_traversal(Symbolic().value(formula, {"i": "i", "j": "j"})):
        is_root = part.is_Pow and not part.exp.is_Integer
        if (is_root or part.func in templates) and part.free_symbols:
            found[templates.get(part.func, "{} >= 0").format(as_text(part.args[0]))] = part
    return found


def _domain(formula: Node, site: str, conditions: dict[str, Any]) -> tuple[str, Counterexample | None]:
    if not any(map(is_partial, walk(formula))):
        return "everywhere: it has no root or logarithm", None
    found = trials.breakdown(formula, site)
    if not found:
        count = len(trials.STRENGTHS) * len(trials.directions(site))
        return (
            f"on all {count} models tried, of up to 4 sites with couplings up to {trials.STRENGTHS[-1]}",
            None,
        )
    model, example = found
    with mp.workdps(trials.TREE_DIGITS):
        known, at = model.quantities(), example.point
        values = {spelled("m", index): known["m"][at[index],] for index in "ij"}
        for name in ("C", "Cinv"):
            values |= {
                spelled(name, pair): known[name][at[pair[0]], at[pair[1]]] for pair in ("ii", "ij", "jj")
            }
        numeric = Numeric(lambda name, sites: values[name])
        failing = (
            text for text, part in conditions.items() if not is_real(numeric.value(from_sympy(part, {}), {}))
        )
        return f"only while {next(failing, 'its roots and logarithms are')}", example
