"""Methods as the commands spell them: ``--method tap``, ``--method plefka --order 6``."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from infogeo.errors import InputError
from infogeo.methods import (
    TRW,
    Bethe,
    CorrelationSeries,
    Exact,
    IndependentPair,
    Method,
    MonteCarlo,
    Neighbourhood,
    Plefka,
    Pseudolikelihood,
    SessakMonasson,
)

# Each name's class, its fixed settings, and the option that it takes.
NAMES: dict[str, tuple[type[Method], dict[str, Any], str | None]] = {
    "exact": (Exact, {}, None),
    "naive": (Plefka, {"order": 1}, None),
    "tap": (Plefka, {"order": 2}, None),
    "plefka": (Plefka, {"order": "auto"}, "order"),
    "bethe": (Bethe, {}, None),
    "trw": (TRW, {}, "rho"),
    "pair": (IndependentPair, {}, None),
    "sessak-monasson": (SessakMonasson, {}, None),
    "series": (CorrelationSeries, {}, "order"),
    "neighbourhood": (Neighbourhood, {}, "size"),
    "pseudolikelihood": (Pseudolikelihood, {}, None),
    "monte-carlo": (MonteCarlo, {}, "seed"),
}
INVERSE = tuple(NAMES)
FORWARD = ("exact", "naive", "tap", "plefka", "bethe", "trw")

Order = Annotated[str | None, typer.Option(metavar="N|auto", help="The order of --method plefka.")]
Rho = Annotated[
    str | None, typer.Option(metavar="X|uniform|optimal", help="The edge appearances of --method trw.")
]


def methods_named(names: Sequence[str], known: Sequence[str], **options: str | None) -> list[Method]:
    """The methods with these names, from among ``known``. Each option given must suit one of them."""
    given = {option: _value(text) for option, text in options.items() if text is not None}
    methods, unused = [], set(given)
    for name in names:
        if name.lower() not in known:
            raise InputError(f"There is no method {name!r}. Choose from {', '.join(known)}.")
        kind, settings, option = NAMES[name.lower()]
        methods.append(kind(**settings | ({option: given[option]} if option in given else {})))
        unused -= {option}
    for option in unused:
        takers = " or ".join(name for name in known if NAMES[name][2] == option)
        raise InputError(f"--{option} goes with --method {takers}.")
    return methods


def _value(text: str) -> int | float | str:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text.lower()
