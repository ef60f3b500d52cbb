import numpy as np
import pytest
from numpy.testing import assert_array_equal

from infogeo import ConvergenceError, InputError, Ising, Potts, TooLargeError, ensembles, sample, solve
from infogeo.exact import walsh
from infogeo.exact.planning import plan
from infogeo.sampling import sample as sampling
from tests.exact.strategies import random_ising, random_machine, random_potts
from tests.forward.planted import planted_triples

COUNT = 20_000


def assert_follows(model, draws):
    """Means, second moments and the correlation of successive rows are within five standard errors."""
    exact = solve(model)
    if isinstance(model, Potts):
        draws = np.hstack([np.eye(states)[draws[:, site]] for site, states in enumerate(model.states)])
    products = exact.covariance + np.outer(exact.means, exact.means)
    squares = products if isinstance(model, Potts) else 1
    errors = np.sqrt(abs(squares - products**2) / len(draws))
    observed = draws.T.astype(float) @ draws / len(draws)
    assert (abs(observed - products) <= 5 * errors + 4 / len(draws)).all()
    assert not observed[products == 0].any() or not isinstance(model, Potts)
    centred, variances = draws - exact.means, exact.covariance.diagonal()
    assert (abs(centred.mean(axis=0)) <= 5 * np.sqrt(variances / len(draws)) + 4 / len(draws)).all()
    assert (abs((centred[1:] * centred[:-1]).mean(axis=0)) <= 5 * variances / len(draws) ** 0.5 + 1e-3).all()


def frustrated():
    couplings = ensembles.sk(17).couplings.copy()
    couplings[:3, :3] = -2000 * (1 - np.eye(3))
    return Ising(couplings, np.linspace(-1, 1, 17))


@pytest.mark.parametrize("algorithm", ["enumeration", "elimination"])
@pytest.mark.parametrize(
    "model",
    [
        random_ising(0, 5),
        random_ising(1, 17, 0.4),
        frustrated(),
        random_machine(0, 8, 0.5),
        random_potts(0, 5),
        random_potts(3, 13, forbidden=0.05, density=0.3),
    ],
    ids=repr,
)
def test_exact_draws_follow_the_model(model, algorithm, monkeypatch):
    monkeypatch.setattr(walsh, "BLOCK_BITS", 6)
    states = plan(model, algorithm).draw(COUNT, np.random.default_rng(0))
    assert_follows(model, states if isinstance(model, Potts) else 2 * states - 1)


@pytest.mark.parametrize(
    "model",
    [
        ensembles.grid(5, coupling=0.8, field=0.5),
        ensembles.sk(11),
        random_machine(0, 8, 0.4),
        random_potts(3, 9, 0.5, forbidden=0.05),
    ],
    ids=repr,
)
def test_gibbs_draws_follow_the_model(model):
    assert_follows(model, sample(model, COUNT, method="gibbs"))


def test_gibbs_resolves_probabilities_finer_than_its_table():
    draws = sample(Ising({}, np.full(400, 4.0)), 5000, method="gibbs")
    expected = draws.size / (1 + np.exp(8))
    assert abs((draws < 0).sum() - expected) < 4 * expected**0.5


def test_a_model_too_wide_for_exact_draws_goes_to_gibbs():
    model = ensembles.grid(40, coupling=(0.1, 0.1), field=0, periodic=True)
    draws, (first, second, _) = sample(model, 500), model.edges
    v = np.tanh(0.1)
    assert (draws[:, first] * draws[:, second]).mean() == pytest.approx(v + 2 * v**3, abs=0.003)
    with pytest.raises(TooLargeError):
        sample(model, 1, method="exact")


@pytest.mark.parametrize(
    "model",
    [
        Ising(0.1 * (1 - np.eye(60))),
        ensembles.grid(12, coupling=(-1, -1), field=0),
        Potts({(0, 1): np.where(np.eye(3), 0, -np.inf)}),
    ],
    ids=repr,
)
def test_chains_that_do_not_mix_are_an_error(model):
    with pytest.raises(ConvergenceError, match="disagree"):
        sample(model, 10, method="gibbs", max_sweeps=1000)
    with pytest.warns(RuntimeWarning, match="disagree"):
        assert sample(model, 10, method="gibbs", max_sweeps=1000, strict=False).shape == (10, model.size)


def shuffled_potts_magnet():
    """Past its first-order transition, where the disordered phase is still stable."""
    labels = np.random.default_rng(0).permuted(np.tile(np.arange(10), (60, 1)), axis=1)
    return Potts({(i, j): 0.1 * (labels[i][:, None] == labels[j]) for i in range(60) for j in range(i)})


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (planted_triples(300, 1200, 0.25, 0)[0], "disagree"),
        (planted_triples(200, 3000, 0.07, 0.05)[0], "disagree"),
        (planted_triples(300, 1200, 0.25, 0.03)[0], "hide an ordered state"),
        (shuffled_potts_magnet(), "disagree"),
    ],
    ids=["clean", "noisy and dense", "noisy and sparse", "Potts"],
)
def test_draws_never_come_from_a_negligible_phase(model, cause):
    with pytest.raises(ConvergenceError, match=cause):
        sample(model, 32, max_sweeps=100)


def test_weak_sparse_triples_are_sampled():
    model, state, _ = planted_triples(300, 1200, 0.08, 0.5)
    assert abs((sample(model, 64) @ state).mean()) < 10


def test_exact_draws_in_batches_follow_the_model(monkeypatch):
    monkeypatch.setattr(sampling, "BATCH_VALUES", 5000)
    assert_follows(random_ising(0, 5), sample(random_ising(0, 5), COUNT))


def test_forbidden_states_are_never_returned():
    impossible = Potts({(i, (i + 1) % 3): [[-np.inf, 0], [0, -np.inf]] for i in range(3)})
    with pytest.raises(ConvergenceError, match="forbid"):
        sample(impossible, 1, method="gibbs", max_sweeps=100, strict=False)
    with pytest.raises(InputError, match="forbids every state"):
        sample(impossible, 1)


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_the_seed_decides_the_draws(method):
    draws = [sample(ensembles.sk(6), 300, seed, method=method) for seed in (1, 1, 2)]
    assert_array_equal(draws[0], draws[1])
    assert (draws[0] != draws[2]).any()
    assert_array_equal((draws[0].T @ draws[0]).diagonal(), 300)


@pytest.mark.parametrize("options", [{"count": -1}, {"count": 2.5}, {"seed": -1}, {"method": "metropolis"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        sample(ensembles.sk(3), **{"count": 1} | options)


def test_counts_of_none_and_of_too_many():
    assert sample(ensembles.sk(3), 0).shape == (0, 3)
    with pytest.raises(TooLargeError, match="GB"):
        sample(ensembles.sk(3), 10**12)
