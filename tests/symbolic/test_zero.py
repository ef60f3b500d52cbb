import pytest
import sympy
from sympy.codegen.cfunctions import log1p

from infogeo.symbolic.zero import proved_equal, proves_zero

x = sympy.Symbol("x", real=True)
y = sympy.Symbol("y", nonnegative=True)


def test_a_form_must_be_proved_in_every_case():
    assert proved_equal(abs(x), x, {x: y}) == abs(x)
    with pytest.raises(ArithmeticError, match="not shown to equal"):
        proved_equal(abs(x), x, {x: y}, {x: -y})


def test_signs_come_from_ranges_and_from_assumptions():
    assert proves_zero(sympy.sqrt(y**2 + 2 * y + 1) - y - 1)
    assert not proves_zero(sympy.sqrt(x**2 + 2 * x + 1) - x - 1)
    assert proves_zero(sympy.sqrt(x**2 + 2 * x + 1) - x - 1, {x: (-1, 1)})


def test_log1p_is_a_logarithm():
    assert proves_zero((log1p(x) - log1p(-x)) / 2 - sympy.atanh(x))
