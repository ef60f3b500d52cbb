import numpy as np
import pytest
import sympy

from infogeo import (
    TRW,
    Bethe,
    CorrelationSeries,
    Exact,
    IndependentPair,
    InputError,
    Plefka,
    SessakMonasson,
    check_claims,
    ensembles,
    fit,
    inverse_formula,
)
from tests.inverse.helpers import moments_of

KNOWN = [(Plefka(1), 2, False), (Plefka(2), 3, False), (IndependentPair(), 2, False), (Bethe(), 3, True)]
SLOW = [(SessakMonasson(), 4, False), (CorrelationSeries(3), 4, False)]


@pytest.mark.parametrize(
    ("method", "order", "on_trees"),
    [*KNOWN, *(pytest.param(*case, marks=pytest.mark.slow) for case in SLOW)],
    ids=repr,
)
def test_the_checker_finds_the_known_accuracy_in_the_printed_text(method, order, on_trees):
    verdict, *others = check_claims(inverse_formula(method).text())
    assert all(other.holds for other in others)
    assert (verdict.error_order, verdict.exact_on_trees) == (order, on_trees)


@pytest.mark.parametrize("method", [Plefka(2), SessakMonasson(), Bethe(), TRW(0.6)], ids=repr)
def test_the_expression_shown_is_the_one_that_is_run(method):
    moments = moments_of(ensembles.sk(4, 0.5, field=0.5))
    coupling = sympy.lambdify(sympy.symbols("m C Cinv i j"), inverse_formula(method).coupling)
    found = coupling(moments.means, moments.covariance, np.linalg.inv(moments.covariance), 1, 3)
    assert found == pytest.approx(fit(moments, method).model.couplings[1, 3], rel=1e-12)


def test_the_series_starts_as_sessak_and_monasson_published_it():
    text = inverse_formula(CorrelationSeries(3)).text()
    assert "S_2 = -1/2*sum(i<j, D[i,j]^2*L[i]*L[j])" in text
    assert "J_3[i,j] = 1/3*D[i,j]^3*(1 + 3*m[i]^2)*(1 + 3*m[j]^2)" in text


@pytest.mark.parametrize("method", [TRW(), SessakMonasson(), CorrelationSeries(4), Plefka(3)], ids=repr)
def test_latex_is_balanced(method):
    latex = inverse_formula(method).latex()
    assert latex.count("{") == latex.count("}")
    assert all(row.count(r"\left") == row.count(r"\right") for row in latex.split("\\\\\n"))


def test_an_iterative_method_has_no_formula():
    with pytest.raises(InputError, match="no formula"):
        inverse_formula(Exact())
