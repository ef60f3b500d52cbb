import pytest
import sympy
from sympy.codegen.cfunctions import log1p

from infogeo import check_identity
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.bethe.free_energy import J, c, m_i, m_j, rho
from infogeo.symbolic.inverse import closed_forms as inverse
from infogeo.symbolic.inverse.closed_forms import K

NEAR_INDEPENDENCE = {c: (-0.2, 0.2), m_i: (-0.5, 0.5), m_j: (-0.5, 0.5), rho: (0.5, 1), K: (-0.3, 0.3)}


def holds(left, right):
    domain = {symbol: span for symbol, span in NEAR_INDEPENDENCE.items() if (left - right).has(symbol)}
    return check_identity(left.replace(log1p, lambda x: sympy.log(1 + x)), right, domain=domain).holds


def test_the_safe_logarithms_equal_the_stationarity_conditions():
    form = inverse.pair_marginal_form()
    assert holds(form.coupling, bethe.stationary_coupling())
    assert holds(form.edge_field, bethe.edge_field().subs(J, bethe.stationary_coupling()))
    assert not holds(form.edge_field, form.coupling.replace(log1p, lambda x: sympy.log(1 + x)))


def test_the_covariance_solves_the_hessian():
    assert holds(bethe.hessian().off_diagonal.subs(c, inverse.response_covariance()), K)


def test_tap_is_the_published_root():
    assert inverse.plefka(2).coupling == -2 * K / (1 + sympy.sqrt(1 - 8 * m_i * m_j * K))


def test_a_safe_form_that_is_not_equal_stops_the_derivation():
    with pytest.raises(ArithmeticError, match="not shown to equal"):
        inverse.proved_equal(2 * sympy.atanh(m_i), inverse.free_field())
