import pickle

import numpy as np
import pytest

from infogeo import InputError, Moments, TooLargeError

BITS = np.random.default_rng(0).random((50, 4)) < [0.2, 0.5, 0.6, 0.9]


@pytest.mark.parametrize("kind", [np.int8, np.uint8, bool])
def test_small_integers_do_not_overflow(kind):
    assert (Moments.from_samples(np.ones((200, 2), kind)).second_moments == 1).all()


def test_covariances_are_divided_by_the_count():
    moments = pickle.loads(pickle.dumps(Moments.from_samples(BITS)))
    assert moments.covariance == pytest.approx(np.cov(2 * BITS.T - 1, bias=True), abs=1e-15)
    assert moments.count == 50


def test_a_weight_is_a_repeat():
    weights = np.arange(50) % 4
    weighted, repeated = (
        Moments.from_samples(BITS, weights=weights),
        Moments.from_samples(BITS.repeat(weights, 0)),
    )
    assert weighted.second_moments == pytest.approx(repeated.second_moments, abs=1e-14)
    assert weighted.means == pytest.approx(repeated.means, abs=1e-14)
    assert weighted.count == repeated.count


def test_binary_rates_give_the_same_moments():
    rates = BITS.T.astype(float) @ BITS / 50
    moments = Moments.from_binary(rates.diagonal(), rates * (1 - np.eye(4)))
    assert moments.covariance == pytest.approx(Moments.from_samples(BITS).covariance, abs=1e-14)


def test_a_pseudocount_is_added_to_each_cell():
    cells = [[1, 1], [1, 0], [0, 1], [0, 0]]
    smoothed = Moments.from_samples(cells, weights=[3, 0, 2, 5]).with_pseudocount(0.5)
    assert smoothed.covariance == pytest.approx(
        Moments.from_samples(cells, weights=[3.5, 0.5, 2.5, 5.5]).covariance
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, 0, 0], 1.9 * np.eye(3) - 0.9), "negative eigenvalue -0.8"),
        (([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (([0, 1.5], np.eye(2)), "'1' has 1.5"),
        (([0, 0], np.eye(3)), "shapes"),
        (([0, np.nan], np.eye(2)), "finite"),
        (([0, 0], np.eye(2), 0), "positive"),
        ((BITS.mean(axis=0), np.cov(BITS.T)), "0/1 units"),
    ],
)
def test_impossible_moments_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Moments(*arguments)


def test_samples_as_columns_are_refused_before_allocating():
    with pytest.raises(TooLargeError, match="transpose"):
        Moments.from_samples(np.zeros((3, 100_000), bool))
