"""Checking a file of claims, such as all the formulas of a paper."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, overload

import sympy

from infogeo.errors import InputError, TooLargeError
from infogeo.progress import track
from infogeo.verify.convention import Request, option, require_site
from infogeo.verify.identity import identity_verdict
from infogeo.verify.inverse import inverse_verdict, is_coupling
from infogeo.verify.parser import Statement, parse
from infogeo.verify.reading import Definitions
from infogeo.verify.survey import constant, spelled
from infogeo.verify.syntax import Definition, Name, Node, Number, Use, names_in, walk
from infogeo.verify.terms import field_verdict, term_verdict
from infogeo.verify.verdict import Verdict

_NAMED_CLAIM = re.compile(r"(A|dA|d2A|d3A|logZ)_?([0-9]{1,9})")
_INDICES = {"A": "", "logZ": "", "dA": "i", "d2A": "ij", "d3A": "ijk"}
_ONE = Number(Fraction(1))
_DEFAULTS: dict[str, Node] = {
    "site": Name("ising"),
    "scale": _ONE,
    "coupling_sign": _ONE,
    "graphs": Name("any"),
    "zero_means": Name("false"),
}
_OPTIONS = {
    **dict.fromkeys(_INDICES, (*_DEFAULTS, "beta")),
    "equation": ("site", "coupling_sign", "graphs", "beta", "order"),
    "inverse": ("site", "error_order", "exact_on_trees"),
}
_KINDS = (
    "A claim is A_2 = ..., dA_2[i] = ..., logZ_2 = ..., m[i] = tanh(...), h[i] = ..., J[i,j] = ... "
    "or left == right"
)


@dataclass(frozen=True, repr=False)
class Report(Sequence[Verdict]):
    """The verdicts on several claims, in order. It is true if they all hold."""

    verdicts: tuple[Verdict, ...]

    @property
    def holds(self) -> bool:
        """Whether no claim is refuted."""
        return all(self.verdicts)

    @property
    def summary(self) -> str:
        """How many claims have each status."""
        statuses = [verdict.status for verdict in self.verdicts]
        counts = [
            f"{statuses.count(status)} {status}"
            for status in ("proved", "consistent", "refuted")
            if status in statuses
        ]
        return f"{len(self)} claim{'s' * (len(self) > 1)}: {', '.join(counts)}."

    def __bool__(self) -> bool:
        return self.holds

    def __len__(self) -> int:
        return len(self.verdicts)

    @overload
    def __getitem__(self, position: int) -> Verdict: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Verdict]: ...
    def __getitem__(self, position: int | slice) -> Verdict | Sequence[Verdict]:
        return self.verdicts[position]

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.verdicts), self.summary])

    def _repr_html_(self) -> str:
        return "".join(verdict._repr_html_() for verdict in self.verdicts) + f"<p>{self.summary}</p>"

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, ready for JSON."""
        return {"holds": self.holds, "claims": [verdict.to_dict() for verdict in self.verdicts]}


@dataclass(frozen=True)
class _Claim:
    kind: str
    order: int | None
    statement: Statement
    definitions: Definitions
    options: Mapping[str, Node]


def check_claims(claims: str | PathLike[str], site: str = "ising") -> Report:
    """Check every claim in a text or file.

    Parameters
    ----------
    claims
        The text, or the path of a file. A string with no ``=`` in it is a path.
    site
        The coding until a line ``site = ...`` changes it.

    Examples
    --------
    >>> check_claims('''
    ... L[i] = 1 - m[i]^2
    ... A_2 = sum(i<j, J[i,j]^2*L[i]*L[j])/2
    ... dA_2[i] = -m[i]*sum(j, J[i,j]^2*L[j])  # Onsager
    ... ''')
    line 3: A_2 (±1 spins): proved for every N, diagram by diagram.
    line 4, Onsager: dA_2[i] (±1 spins): proved for every N, diagram by diagram.
    2 claims: 2 proved.
    """
    if not isinstance(claims, str | PathLike):
        raise InputError(f"claims must be text or a path, not {type(claims).__name__}")
    text = claims if isinstance(claims, str) and "=" in claims else _read_file(Path(claims))
    found = list(_claims(text, require_site(site)))
    if not found:
        raise InputError(f"there is no claim to check. {_KINDS}")
    return Report(tuple(_located_verdict(claim) for claim in track(found, "Checking")))


def decoded(data: bytes, source: object) -> str:
    """The text of a claims file: UTF-8, or UTF-16 as Windows shells write it."""
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        raise InputError(f"{source} is not UTF-8 text; save it in that encoding") from None


def _read_file(path: Path) -> str:
    if not os.path.isfile(path):
        raise InputError(f"{str(path)!r:.80} is neither a claim nor a file. {_KINDS}")
    return decoded(path.read_bytes(), path)


def _claims(text: str, site: str) -> Iterator[_Claim]:
    definitions: Definitions = {}
    settings = _DEFAULTS | {"site": Name(site)}
    unused: dict[Definition, Statement] = {}
    solved_for_couplings = False
    for statement in parse(text, definitions):
        name = statement.definition.name if statement.definition else ""
        kind, order = _kind(statement)
        _require_known_options(statement, kind)
        if name in settings:
            settings[name] = definitions.pop(name).body
        elif kind:
            stated = statement.options.get("beta")
            beta = {"beta": Definition("beta", (), (), stated)} if stated else {}
            yield _Claim(kind, order, statement, definitions | beta, settings | dict(statement.options))
            for node in walk(statement.left, statement.right):
                if isinstance(node, Use):
                    unused.pop(node.definition, None)
            solved_for_couplings |= kind == "inverse"
        elif statement.definition and not solved_for_couplings:
            unused[statement.definition] = statement
    # A claim under a name that is not recognised would otherwise pass unchecked.
    for definition, statement in unused.items():
        if "J" in names_in(definition.body):
            raise statement.place.error(f"{definition.name} is defined but never checked. {_KINDS}")


def _require_known_options(statement: Statement, kind: str) -> None:
    allowed = _OPTIONS.get(kind, ())
    unknown = [*statement.options.keys() - allowed, *(() if kind == "identity" else statement.ranges)]
    if unknown:
        known = ", ".join(allowed) or ("ranges such as 0 < x < 1" if kind else "none")
        raise statement.place.error(f"{unknown[0]} is not an option of this line; its options are: {known}")


def _kind(statement: Statement) -> tuple[str, int | None]:
    """What a statement claims, and at which order. Definitions and settings claim nothing."""
    if definition := statement.definition:
        named = _NAMED_CLAIM.fullmatch(definition.name)
        if not named:
            return "", None
        if definition.arguments or len(definition.indices) != len(_INDICES[named[1]]):
            raise statement.place.error(f"write this claim as {spelled(named[0], _INDICES[named[1]])} = ...")
        return named[1], int(named[2])
    if not statement.relation:
        raise statement.place.error(f"this line claims nothing; indent it if it continues the last. {_KINDS}")
    if statement.relation == "==":
        return "identity", None
    return "inverse" if is_coupling(statement.left) else "equation", None


def _located_verdict(claim: _Claim) -> Verdict:
    line = f"line {claim.statement.place.line}"
    try:
        verdict = _verdict(claim)
    except (InputError, TooLargeError) as error:
        if str(error).startswith("line "):
            raise
        raise type(error)(f"{line}: {error}") from None
    label = ", ".join(filter(None, (line, claim.statement.comment)))
    return replace(verdict, claim=f"{label}: {verdict.claim}")


def _verdict(claim: _Claim) -> Verdict:
    statement = claim.statement
    if claim.kind == "identity":
        ranges = {name: (_end(low), _end(high)) for name, (low, high) in statement.ranges.items()}
        return identity_verdict(statement.left, statement.right, ranges)
    given = {
        name: option(name, node) for name, node in claim.options.items() if name not in ("scale", "beta")
    }
    if claim.kind == "inverse":
        return inverse_verdict(
            statement, given["site"], given.get("error_order"), given.get("exact_on_trees")
        )
    whole = claim.kind == "logZ"
    order, through = (None, claim.order) if whole else (given.pop("order", claim.order), None)
    request = Request(order, through, scale=claim.options["scale"], needs_entropy=whole, **given)
    if statement.definition:
        return term_verdict(statement, claim.definitions, request, statement.definition.indices)
    return field_verdict(statement, claim.definitions, request)


def _end(node: Node) -> Any:
    return sympy.S(constant(node, "each end of a range"))
