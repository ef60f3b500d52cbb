"""Sums over diagrams as text and as LaTeX. The text is in the grammar that the checker reads."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from math import factorial

import sympy

from infogeo.progress import track
from infogeo.symbolic.terms import Factor, Monomial, Polynomial, Power, Term

LETTERS = "ijklnpqrstwxyz"
TEXT_WIDTH = 100
LATEX_WIDTH = 56  # In characters of the base size: this fits the article class.
_LATEX_NAMES = {"kappa": r"\kappa", "ginv": "(g^{-1})", "Jc": r"\tilde J"}
_RANKS = {"m": 1, "p": 1, "L": 2}
Spelling = tuple[str, list[str]]  # A term's sign, + or -, and the pieces between which a line may break.


def index_letters(term: Term) -> list[str]:
    """A letter for each vertex: the roots first, then a walk along the heaviest edges."""
    strength: Counter[tuple[int, int]] = Counter()
    for edge in term.diagram.edges:
        strength.update((a, b) for a in edge for b in edge if a != b)
    vertices = range(term.diagram.size)
    heaviest = [max((strength[v, other] for other in vertices), default=0) for v in vertices]
    links = [sum(strength[v, other] > 0 for other in vertices) for v in vertices]
    walk = list(term.roots) or [max(vertices, key=lambda v: (heaviest[v], -links[v]))]
    while len(walk) < len(vertices):
        rest = [v for v in vertices if v not in walk]
        walk.append(max(rest, key=lambda v: [strength[v, seen] for seen in reversed(walk)]))
    alphabet = LETTERS.replace("p", "") if term.couplings else LETTERS
    names = [alphabet[n % len(alphabet)] + ("2" if n >= len(alphabet) else "") for n in vertices]
    return [names[walk.index(vertex)] for vertex in vertices]


def text_line(left: str, terms: Sequence[Term], letter: str = "J") -> str:
    """``left = terms``, with one term on each line and its diagram named in a comment."""
    lines, indent = [], len(left) + 7
    for place, term in enumerate(track(terms, "Writing terms")):
        sign, pieces = _Text(term, letter).spelling()
        lead = f"{left} = {sign.strip('+')}" if place == 0 else f"{' ' * len(left)} {sign} "
        pieces[0] = lead + pieces[0]
        rows = map(str.rstrip, _wrapped(pieces, len, TEXT_WIDTH, indent))
        lines.append(f"\n{' ' * indent}".join(rows) + f"  # {term.diagram.name}")
    return "\n".join(lines) or f"{left} = 0"


def latex_rows(left: str, terms: Sequence[Term], letter: str = "J") -> list[str]:
    """``left = terms`` as rows of an ``align`` environment, short enough for the page."""
    rows = []
    for place, term in enumerate(track(terms, "Writing terms")):
        sign, pieces = _Latex(term, letter).spelling()
        lead = f"{left} &= {sign.strip('+')}" if place == 0 else rf"&\quad {sign} "
        first, *others = _wrapped(pieces, _latex_width, LATEX_WIDTH - _latex_width(left), 4)
        rows.append(lead + first.strip())
        rows += [r"&\qquad\quad " + ("{}" if row[0] in "+-" else r"\times ") + row.strip() for row in others]
    return rows or [f"{left} &= 0"]


def latex_sum(left: str, summands: Iterable[str]) -> list[str]:
    """As ``latex_rows``, for summands that are LaTeX already."""
    pieces = [f"+ {piece} " if n and piece[0] != "-" else f"{piece} " for n, piece in enumerate(summands)]
    first, *others = _wrapped(pieces, _latex_width, LATEX_WIDTH - _latex_width(left), 2)
    return [f"{left} &= {first.strip()}", *(rf"&\quad {row.strip()}" for row in others)]


def plain_text(expression: sympy.Expr, order: str | None = None) -> str:
    """An expression as text, with ``^`` for powers, and its terms in one of SymPy's orders."""
    return sympy.sstr(expression, order=order).replace("**", "^")


def signed_sum(expression: sympy.Expr, words: Mapping[sympy.Expr, str]) -> str:
    """An expression that adds or subtracts each key of ``words``, spelt with those words in their order."""
    weights = sympy.expand(expression).as_coefficients_dict()
    signs = [{1: "+", -1: "-"}[weights.pop(part)] for part in words]
    if weights:
        raise ValueError(f"There are no words for {list(weights)}.")
    text = " ".join(f"{sign} {word}" for sign, word in zip(signs, words.values(), strict=True))
    return signs[0].strip("+") + text[2:]


def latex_text(text: str) -> str:
    """Text that LaTeX prints, and does not obey."""
    special = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    return re.sub(r"[\\~^&%$#_{}]", lambda found: special.get(found[0], "\\" + found[0]), one_line(text))


def one_line(text: str) -> str:
    """Text that cannot leave the comment that it is written in."""
    return re.sub(r"[^ -~]|\\$|\?(?=\?)|\*(?=/)", "_", text)


class _Printer(ABC):
    """What both notations share: the order of the factors, and how sums are counted."""

    times: str

    def __init__(self, term: Term, letter: str) -> None:
        self.term, self.letter = term, letter
        self.letters = index_letters(term)
        self.outer = [self.letters[root] for root in term.roots]
        self.inner = sorted(set(self.letters) - set(self.outer), key=lambda name: (len(name), name))
        linked = {(a, b) for edge in term.diagram.skeleton for a in edge for b in edge}
        self.ordered = (
            term.distinct
            and term.symmetry == factorial(len(self.inner))
            and all((root, v) in linked for root in term.roots for v in range(term.diagram.size))
        )

    def couplings(self) -> list[str]:
        powers = self.term.couplings or [
            Power(self.letter, tuple(sorted(edge, key=self.letters.__getitem__)), count)
            for edge, count in self.term.diagram.bonds()
        ]
        return [self.power(power) for power in sorted(powers, key=self._link_rank)]

    def factors(self, factors: Iterable[Factor]) -> list[str]:
        singles: Counter[tuple[str, tuple[int | str, ...]]] = Counter()
        sums = []
        for polynomial, exponent in factors:
            if len(polynomial) == 1 and polynomial[0][0] == 1:
                for name, indices, power in polynomial[0][1]:
                    singles[name, indices] += power * exponent
            else:
                sums.append(self.bracket(polynomial, exponent))
        pieces = self.monomial(tuple(Power(*key, power) for key, power in singles.items()))
        pieces = [piece + self.times for piece in pieces]
        for bracket in sorted(sums, key=lambda parts: (len(parts), parts)):
            pieces += [*bracket[:-1], bracket[-1] + self.times]
        return pieces

    def bracket(self, polynomial: Polynomial, exponent: int) -> list[str]:
        def degree_then_letters(item: tuple[Fraction | int, Monomial]) -> tuple[int, int, list[str]]:
            monomial = item[1]
            negative = any(power.exponent < 0 for power in monomial) or self.term.couplings
            degree = len(monomial) if negative else sum(power.exponent for power in monomial)
            return degree, len(monomial), self.monomial(monomial)

        pieces: list[str] = []
        for number, monomial in sorted(polynomial, key=degree_then_letters):
            body = self.number(abs(Fraction(number))) + self.times.join(self.monomial(monomial))
            sign = f"{_sign(number)} " if pieces else _sign(number).strip("+")
            pieces.append(sign + (body.removesuffix(self.times) or "1") + " ")
        pieces[0] = "(" + pieces[0]
        pieces[-1] = pieces[-1].rstrip() + ")" + self.exponent(exponent)
        return pieces

    def monomial(self, monomial: Monomial) -> list[str]:
        def rank(power: Power) -> tuple[bool, int, list[str], str]:
            return power.exponent < 0, _RANKS.get(power.name, 3), self.indices(power)[:1], power.name

        return [self.power(power) for power in sorted(monomial, key=rank)]

    def indices(self, power: Power) -> list[str]:
        return [index if isinstance(index, str) else self.letters[index] for index in power.indices]

    def _link_rank(self, power: Power) -> tuple[str, int]:
        sites = sorted(self.letters[index] for index in power.indices if isinstance(index, int))
        return sites[-1], -ord(sites[0][0])

    @abstractmethod
    def number(self, value: Fraction | int) -> str:
        """A positive factor, or nothing for 1."""

    @abstractmethod
    def power(self, power: Power) -> str:
        """An indexed name with its exponent."""

    @abstractmethod
    def exponent(self, exponent: int) -> str:
        """An exponent, or nothing for 1."""


class _Text(_Printer):
    times = "*"

    def spelling(self) -> Spelling:
        weight = self.term.weight * (self.term.symmetry if self.ordered else 1)
        pieces = [*(piece + "*" for piece in self.couplings()), *self.factors(self.term.factors)]
        pieces[-1] = pieces[-1].removesuffix("*")
        if self.inner:
            indices = "<".join(self.inner) if self.ordered else ", ".join(self.inner)
            if self.term.distinct and not self.ordered:
                indices = f"distinct({', '.join(self.outer + self.inner)})"
            pieces[0] = f"sum({indices}, {pieces[0]}"
            pieces[-1] += ")"
        pieces[0] = self.number(abs(weight)) + pieces[0]
        return _sign(weight), pieces

    def number(self, value: Fraction | int) -> str:
        return "" if value == 1 else f"{value}*"

    def power(self, power: Power) -> str:
        return f"{power.name}[{','.join(self.indices(power))}]{self.exponent(power.exponent)}"

    def exponent(self, exponent: int) -> str:
        if exponent == 1:
            return ""
        return f"^{exponent}" if exponent > 0 else f"^({exponent})"


class _Latex(_Printer):
    times = " "

    def spelling(self) -> Spelling:
        # A sum in parentheses counts each copy of the diagram once.
        weight = self.term.weight * (self.term.symmetry if self.term.distinct else 1)
        names = [_numbered(name) for name in self.inner]
        indices = "<".join(names) if self.ordered else ",".join(names)
        if self.term.distinct and not self.ordered:
            indices = f"({indices})"
        head = self.number(abs(weight)) + (rf"\sum_{{{indices}}} " if names else "")
        first, *others = (piece + " " for piece in self.couplings())
        return _sign(weight), [head + first, *others, *self.factors(self.term.factors)]

    def number(self, value: Fraction | int) -> str:
        if value.denominator > 1:
            return rf"\frac{{{value.numerator}}}{{{value.denominator}}} "
        return "" if value == 1 else f"{value} "

    def power(self, power: Power) -> str:
        name, number = power.name.rstrip("0123456789"), re.sub(r"\D", "", power.name)
        indices = list(zip(power.indices, map(_numbered, self.indices(power)), strict=True))
        sites = "".join(text for index, text in indices if isinstance(index, int))
        states = "".join(text for index, text in indices if isinstance(index, str))
        base = f"{_LATEX_NAMES.get(name, name)}_{{{number + ',' if number else ''}{sites}}}"
        if states:
            base = f"{base}^{{{states}}}" if power.exponent == 1 else f"({base}^{{{states}}})"
        return base + self.exponent(power.exponent)

    def exponent(self, exponent: int) -> str:
        return "" if exponent == 1 else f"^{{{exponent}}}"


def _sign(number: Fraction | int) -> str:
    return "-" if number < 0 else "+"


def _numbered(name: str) -> str:
    return name if len(name) == 1 else f"{name[0]}_{name[1:]}"


def _latex_width(piece: str) -> float:
    """A cautious guess at a piece's width. Scripts are smaller, and one above another adds nothing."""
    piece = re.sub(r"\\frac\{([^}]*)\}\{([^}]*)\}", lambda found: max(found.groups(), key=len) + ".", piece)
    piece = re.sub(r"\\[a-z]+", "x", piece)
    scripts = re.findall(r"(?:_\{([^}]*)\})?(?:\^\{([^}]*)\})?", piece)
    plain = re.sub(r"[_^]\{[^}]*\}|\s", "", piece)
    small = sum(max(map(len, pair)) for pair in scripts)
    return len(plain) + 0.75 * small + 0.7 * plain.count("m") + 1.3 * len(re.findall("[-+]", plain)) + 0.3


def _wrapped(pieces: Sequence[str], width: Callable[[str], float], limit: float, indent: float) -> list[str]:
    rows, used = [""], 0.0
    for piece in pieces:
        size = width(piece)
        if rows[-1] and used + size > limit:
            rows.append("")
            used = indent
        rows[-1] += piece
        used += size
    return rows
