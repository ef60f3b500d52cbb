"""The functions that a formula may call. mpmath and SymPy both know the elementary ones by these names."""

from typing import TypeVar

Value = TypeVar("Value")
_ELEMENTARY = (
    *("sqrt", "exp", "log", "tanh", "atanh", "sinh", "asinh", "cosh", "acosh", "coth", "acoth", "sech"),
    *("csch", "sin", "asin", "cos", "acos", "tan", "atan"),
)
COMPOSED = {
    "abs": lambda library, x: abs(x),
    "sigmoid": lambda library, x: 1 / (1 + library.exp(-x)),
    "logit": lambda library, x: library.log(x / (1 - x)),
    "log1p": lambda library, x: library.log(1 + x),
    "expm1": lambda library, x: library.exp(x) - 1,
}
_SYNONYMS = {"ln": "log", "Abs": "abs", "expit": "sigmoid"}
_AREA_SPELLINGS = {f"ar{name[1:]}": name for name in ("atanh", "asinh", "acosh")}
_ARC_SPELLINGS = {f"arc{name[1:]}": name for name in _ELEMENTARY if name.startswith("a")}
NAMES = (*_ELEMENTARY, *COMPOSED)
SPELLINGS = {name: name for name in NAMES} | _SYNONYMS | _AREA_SPELLINGS | _ARC_SPELLINGS
PARTIAL = frozenset({"sqrt", "log", "log1p", "logit", "atanh", "acoth", "acosh", "asin", "acos"})
# The arguments at which a function changes its branch. For atan that is where the argument has a pole.
BRANCH_POINTS = {
    **dict.fromkeys(("sqrt", "log", "abs", "atan"), (0,)),
    **dict.fromkeys(("atanh", "acoth", "acosh", "asin", "acos"), (-1, 1)),
    "log1p": (-1,),
    "logit": (0, 1),
}
# Their values are exponentially large in the argument, real or imaginary.
GROWING = frozenset(
    {"exp", "expm1", "sigmoid", "sinh", "cosh", "tanh", "coth", "sech", "csch", "sin", "cos", "tan"}
)


def apply(library: object, function: str, argument: Value) -> Value:
    """The function's value, from ``sympy`` or an mpmath context."""
    if function in COMPOSED:
        return COMPOSED[function](library, argument)
    return getattr(library, function)(argument)
