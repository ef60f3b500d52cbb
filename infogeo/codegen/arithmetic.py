"""The kinds of number that a plan runs on."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Rational
from typing import TYPE_CHECKING, Any

import numpy as np

from infogeo.codegen import dense
from infogeo.codegen.dense import Numbers, Operation, Scaled, Value
from infogeo.codegen.plan import Combine, Contract, Plan
from infogeo.errors import InputError
from infogeo.models.validation import real_array

if TYPE_CHECKING:
    import mpmath
    import sympy


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """One kind of number, and how to compute with arrays of it.

    ``convert`` checks a user's values, which its second argument names. ``operation`` makes a function of a
    plan's step, which works on arrays as ``stored`` gives them and ``restored`` takes them.
    """

    convert: Callable[[object, str], Numbers]
    operation: Callable[[Plan, Contract | Combine], Operation] = dense.object_operation
    stored: Callable[[Numbers], Value] = lambda array: array
    restored: Callable[[Any], Numbers] = lambda value: value
    is_float: bool = False
    is_exact: bool = False

    @property
    def dtype(self) -> type[float] | type[object]:
        return float if self.is_float else object


def _each(number: Callable[[Any], object]) -> Callable[[object, str], Numbers]:
    def convert(values: object, what: str) -> Numbers:
        try:
            array = np.array(values.toarray() if hasattr(values, "toarray") else values, dtype=object)
            return np.array([number(value) for value in array.flat], dtype=object).reshape(array.shape)
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must be numbers in a regular shape: {error}") from None

    return convert


def _fraction(number: Rational) -> Fraction:
    return Fraction(int(number.numerator), int(number.denominator))


def _precise(number: object) -> mpmath.mpf:
    import mpmath

    return mpmath.mpf(1) * (int(number) if isinstance(number, Integral) else number)


def _expression(number: object) -> sympy.Expr:
    import sympy

    return sympy.sympify(number, strict=True)


FLOATS = Arithmetic(real_array, dense.float_operation, is_float=True)
FRACTIONS = Arithmetic(_each(_fraction), dense.rational_operation, Scaled.of, Scaled.fractions, is_exact=True)
MPMATH = Arithmetic(_each(_precise))
SYMPY = Arithmetic(_each(_expression), is_exact=True)


def arithmetic_of(arrays: Iterable[object]) -> Arithmetic:
    """SymPy wins over mpmath, mpmath over floats, and floats over Fractions and integers."""
    kinds: set[type] = set()
    for values in arrays:
        if getattr(values, "dtype", object) == np.dtype(object):
            kinds.update(map(type, np.array(values, dtype=object).flat))
        else:
            kinds.add(int if isinstance(values, np.ndarray) and values.dtype.kind in "iub" else float)
    libraries = {kind.__module__.split(".")[0] for kind in kinds}
    if "sympy" in libraries:
        return SYMPY
    if "mpmath" in libraries:
        return MPMATH
    return FRACTIONS if all(issubclass(kind, Rational) for kind in kinds) else FLOATS
