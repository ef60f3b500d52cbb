import numpy as np
import pytest
from hypothesis import given

from infogeo import DomainError, InputError, Plefka, ensembles, fit
from tests.inverse.helpers import counts, gap, moments_of
from tests.strategies import isings


@pytest.mark.parametrize("order", [3, 4, 6])
@given(model=isings(max_size=6, coupling=0.15))
def test_each_order_undoes_its_own_linear_response(order, model):
    assert gap(fit(moments_of(model, Plefka(order)), Plefka(order), model).model, model) < 1e-8


@pytest.mark.parametrize("order", [3, 4, 5, 6])
def test_the_error_is_of_the_next_order(order):
    models = [ensembles.sk(6, beta, field=0.6) for beta in (0.08, 0.04)]
    errors = [gap(fit(moments_of(model), Plefka(order)).model, model) for model in models]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order + 1, abs=0.4)


def test_a_root_far_from_zero_is_followed():
    """At zero means, order 3 gives a lone pair J + 2J³/3 = −K."""
    coupling = fit(counts(49, 1, 1, 49), Plefka(3)).model.couplings[0, 1]
    assert coupling + 2 * coupling**3 / 3 == pytest.approx(0.96 / (1 - 0.96**2), rel=1e-10)


def test_a_branch_that_ends_is_a_domain_error():
    """At means 0 and 0.8, order 3 gives J − 0.613 J³, which peaks at 0.49, and −K is 0.55."""
    with pytest.raises(DomainError, match=r"Plefka\(3\) has no real solution.*\(0, 1\)"):
        fit(counts(495, 5, 405, 95), Plefka(3))
    assert fit(counts(495, 5, 405, 95), Plefka(3), strict=False).failed == ((0, 1),)


def test_the_order_must_be_given():
    with pytest.raises(InputError, match="auto"):
        fit(counts(1, 2, 3, 4), Plefka("auto"))
