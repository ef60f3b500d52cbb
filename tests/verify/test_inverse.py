import pickle
from functools import cache

import numpy as np
import pytest
import sympy
from mpmath import mp

from infogeo import Exact, InputError, Ising, TooLargeError, check_inverse, solve
from infogeo.verify.evaluation.numeric import Numeric
from infogeo.verify.language.reading import read_expression

PARTS = """
L[i] = 1 - m[i]^2
K = Cinv[i,j]
D = sqrt(1 + 4*L[i]*L[j]*K^2)
cell(a, b, c) = (1 + a*m[i])*(1 + b*m[j]) + a*b*c
IP(c) = (log(cell(1, 1, c)) + log(cell(-1, -1, c)) - log(cell(1, -1, c)) - log(cell(-1, 1, c)))/4
"""
TAP = "-2*K/(1 + sqrt(1 - 8*m[i]*m[j]*K))"
SESSAK_MONASSON = "IP(C[i,j]) - K - C[i,j]/(L[i]*L[j] - C[i,j]^2)"
BETHE = "-atanh(D/(2*K) - m[i]*m[j] - sqrt((D - 2*m[i]*m[j]*K)^2 - 4*K^2)/(2*K))"
ROOT_TWICE = "-atanh(sqrt(D)/(2*K) + sqrt((sqrt(D) - 2*m[i]*m[j]*K)^2 - 4*K^2 - m[i]*m[j])/(2*K))"


@cache
def checked(formula):
    return check_inverse(formula, definitions=PARTS)


@pytest.mark.parametrize(
    ("formula", "order", "on_trees", "on_edges"),
    [
        ("-K", 2, False, False),
        (TAP, 3, False, False),
        ("IP(C[i,j])", 2, False, True),
        (SESSAK_MONASSON, 4, False, True),
        (BETHE, 3, True, True),
    ],
)
def test_the_known_formulas(formula, order, on_trees, on_edges):
    verdict = checked(formula)
    assert (verdict.error_order, verdict.exact_on_trees, verdict.exact_on_tree_edges) == (
        order,
        on_trees,
        on_edges,
    )
    assert verdict.status == "proved"


@pytest.mark.parametrize("formula", ["-K", TAP, "IP(C[i,j])", SESSAK_MONASSON, BETHE])
def test_the_leading_error_is_what_enumeration_shows(formula):
    generator = np.random.default_rng(0)
    couplings = np.triu(generator.uniform(0.5, 1, (4, 4)), 1) * 2e-3
    model = Ising(couplings + couplings.T, [0.4, -0.3, 0.6, 0.2])
    exact = solve(model, Exact())
    known = {
        "m": exact.means,
        "C": exact.covariance,
        "Cinv": np.linalg.inv(exact.covariance),
        "J": model.dense(),
    }
    with mp.workdps(40):
        numeric = Numeric(lambda name, sites: mp.mpf(known[name][sites]), 4)
        estimate, error = (
            float(numeric.value(read_expression(PARTS + text, {}), {"i": 0, "j": 1}))
            for text in (formula, checked(formula).leading_error)
        )
    assert estimate - known["J"][0, 1] == pytest.approx(error, rel=0.05, abs=0)


def test_where_tap_stops_being_real():
    verdict = checked(TAP)
    # The order of the terms depends on the version of SymPy.
    assert verdict.real_where in [("-8*Cinv[i,j]*m[i]*m[j] + 1 >= 0",), ("1 - 8*Cinv[i,j]*m[i]*m[j] >= 0",)]
    assert verdict.breakdown.claimed.imag != 0
    assert verdict.real_where[0] in str(verdict)
    assert checked("IP(C[i,j])").breakdown is None


def test_the_form_with_the_root_taken_twice_fails():
    verdict = checked(ROOT_TWICE)
    assert (verdict.status, verdict.exact_on_trees, verdict.error_order) == ("refuted", False, 0)
    assert verdict.counterexample.claimed.imag != 0


def test_what_is_claimed_decides_the_verdict():
    assert not check_inverse("-Cinv[i,j]", error_order=3)
    assert check_inverse("-Cinv[i,j]", exact_on_trees=True).counterexample.size == 2
    assert check_inverse(PARTS + BETHE, exact_on_trees=True).status == "consistent"


def test_a_minute_error_lowers_the_order():
    assert check_inverse("-Cinv[i,j]*(1 + 1e-30)").error_order == 1
    assert check_inverse("-Cinv[i,j]*(1 + 1e-200)").error_order == 1


def test_binary_units_sums_and_sympy():
    assert check_inverse("C[i,j]/(m[i]*(1 - m[i])*m[j]*(1 - m[j]))", "binary").error_order == 2
    assert check_inverse("C[i,j]/((1 - m[i]^2)*(1 - m[j]^2))", "binary").error_order == 1
    paths = "(C[i,j] - sum(k!=i, k!=j, C[i,k]*C[k,j]/C[k,k]))/(C[i,i]*C[j,j])"
    assert check_inverse(paths).leading_error == checked("-K").leading_error
    assert check_inverse(-sympy.IndexedBase("Cinv")[sympy.symbols("i j")]).error_order == 2


def test_a_formula_with_no_series_gets_a_measured_order():
    verdict = check_inverse("-Cinv[i,j] + abs(C[i,j])^(3/2)")
    assert (verdict.error_order, verdict.leading_error) == (1.5, None)


def test_the_verdict_pickles():
    assert str(pickle.loads(pickle.dumps(checked(TAP)))) == str(checked(TAP))


def test_bad_input_is_explained():
    with pytest.raises(InputError, match=r"known names are m\[i\], C\[i,j\], Cinv"):
        check_inverse("J[i,j] = J[i,j]")
    with pytest.raises(InputError, match="no finite value"):
        check_inverse("1/(m[i] - m[i])")
    with pytest.raises(TooLargeError):
        check_inverse("sum(a, b, c, d, e, f, g, k, C[a,b])")


@pytest.mark.parametrize(
    ("square", "holds"),
    [("abs(K)^2", True), ("abs(K)*abs(K)", True), ("abs(K^2)", True), ("abs(K)*K", False)],
)
def test_an_absolute_value_has_no_series_at_zero(square, holds):
    assert check_inverse(f"K = Cinv[i,j]; -K - 2*m[i]*m[j]*{square}", error_order=3).holds == holds


@pytest.mark.parametrize("factor", ["abs(m[i] + 0.9)/(m[i] + 0.9)", "sum(k, 1)/6", "T*beta/1.3"])
@pytest.mark.parametrize("without_series", ["1", "(1 + abs(C[i,j]))"])
def test_a_formula_that_is_right_for_some_models_only_is_refuted(factor, without_series):
    assert not check_inverse(f"-Cinv[i,j]*{factor}*{without_series}")


@pytest.mark.parametrize(
    ("formula", "options", "leading_error"),
    [
        ("Cinv[i,j]", {"coupling_sign": -1}, "-2*m[i]*m[j]*J[i,j]^2"),
        ("-Cinv[i,j]/beta", {"beta": 2}, "4*m[i]*m[j]*J[i,j]^2"),
        ("-Cinv[i,j]/b", {"beta": "b"}, "2*b*m[i]*m[j]*J[i,j]^2"),
        ("-Cinv[i,j]", {"zero_means": True, "error_order": 3}, "2/3*J[i,j]^3"),
    ],
)
def test_a_formula_in_another_convention(formula, options, leading_error):
    verdict = check_inverse(formula, **options)
    assert (verdict.status, verdict.leading_error) == ("proved", leading_error)
    assert not check_inverse("-Cinv[i,j]", **{**options, "zero_means": False})


def test_the_order_leads_the_verdict_and_can_be_claimed_on_the_command_line(cli):
    wrong_sign = "K = Cinv[i,j]; -2*K/(1 + sqrt(1 + 8*m[i]*m[j]*K))"
    assert cli("check", wrong_sign, "--inverse").out.startswith("J[i,j] with an error O(J^2) ")
    assert cli("check", wrong_sign, "--inverse", "--error-order", 3).status == 1
    assert cli("check", "-Cinv[i,j]", "--inverse", "--exact-on-trees").status == 1
    assert cli("check", "Cinv[i,j]", "--inverse", "--not-exact-on-trees", "--coupling-sign", -1).status == 0
    assert cli("check", "-Cinv[i,j]", "--error-order", 2).status == 2
    assert cli("check", "-Cinv[i,j]", "--inverse", "--scale", 2).status == 2
