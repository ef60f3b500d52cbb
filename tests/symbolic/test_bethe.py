"""The message and cell forms describe the stationary points of the one free energy."""

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given

from infogeo.codegen.kernels import kernel
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.bethe import marginals as bethe_cells
from infogeo.symbolic.bethe import messages as bethe_messages
from infogeo.symbolic.bethe.free_energy import PAIRS, SPINS, J, c, h, m_i, m_j, rho
from infogeo.symbolic.bethe.messages import K, a, b
from infogeo.symbolic.zero import proved_equal, proves_zero
from tests.strategies import reals


def compiled(name, backend="numpy"):
    return kernel(f"infogeo.symbolic.bethe.messages.{name}_formula", backend=backend)


def moments():
    """The moments of the pair with the cavity fields a and b."""
    weights = {pair: bethe_messages.pair_weight(*pair) for pair in PAIRS}
    first, second, both = (
        sum(statistic(pair) * weight for pair, weight in weights.items()) / sum(weights.values())
        for statistic in (lambda s: s[0], lambda s: s[1], sympy.prod)
    )
    return {m_i: first, m_j: second, c: both - first * second}


def at_cavities(expression):
    """An expression at those moments, with each logarithm split into those of irreducible factors."""
    positive = sympy.symbols("k x y", positive=True)
    logs = dict(zip((K, a, b), map(sympy.log, positive), strict=True))
    field = sympy.QQ.frac_field(*positive).from_sympy

    def split(argument):
        ratio = field(argument.xreplace(moments()).xreplace(logs).expand(multinomial=False, mul=False))
        return sympy.expand_log(sympy.log(sympy.factor(ratio.as_expr())), factor=True)

    return sympy.expand(expression.subs(J, rho * K).replace(sympy.log, split).xreplace(logs), log=False)


def test_cavity_fields_make_the_covariance_stationary():
    assert at_cavities(bethe.covariance_condition()) == 0


def test_an_edge_adds_minus_its_message_to_the_gradient():
    assert at_cavities(bethe.edge_field() + rho * bethe_messages.message()) == 0


def test_the_prover_rejects_a_wrong_form():
    assert not proves_zero(bethe_messages.message() - bethe_messages.message().subs(b, 2 * b))
    with pytest.raises(ArithmeticError):
        proved_equal(abs(a), a, {a: -sympy.Symbol("x", nonnegative=True)})


def test_cells_add_up_to_the_free_energy_of_spins():
    def cell(theta, weight, probability):
        symbols = (bethe_cells.theta, bethe_cells.weight, bethe_cells.x)
        return bethe_cells.cell_free_energy().xreplace(
            dict(zip(symbols, (theta, weight, probability), strict=True))
        )

    cells = sum(cell(J * s * t, rho, bethe.pair_marginal(s, t)) for s, t in PAIRS)
    cells += sum(cell(h * s, 1 - rho, bethe.site_marginal(s, mean)) for s in SPINS for mean in (m_i, m_j))
    spins = bethe.edge_free_energy() + bethe.site_free_energy() + bethe.site_free_energy().subs(m_i, m_j)
    assert sympy.expand(cells - spins) == 0


PLAIN = sympy.lambdify(
    (K, a, b),
    (
        bethe_messages.message(),
        bethe_messages.pair_log_partition(),
        bethe.of_spins(bethe.INFORMATION).xreplace(moments()),
    ),
    "mpmath",
    cse=True,
)


@pytest.mark.parametrize("scale", [1, 30, 300])
@given(reals(1), reals(1), reals(1))
def test_safe_kernels_match_high_precision(scale, coupling, first, second):
    point = scale * np.array([coupling, first, second])
    with mpmath.workdps(4 * scale + 30):
        expected = [float(value) for value in PLAIN(*map(mpmath.mpf, point))]
    found = (
        compiled("message")(point[0], point[2]),
        compiled("edge")(*point, 1, 0, 0),
        compiled("information")(*point),
    )
    assert found == pytest.approx(expected, abs=5e-15 * scale)


def test_a_huge_field_costs_the_message_no_digits():
    assert compiled("message")(0.3, np.array([1e15, -1e90])).tolist() == [0.3, -0.3]
