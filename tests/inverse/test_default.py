"""The default fit has its data's moments, or says that it has not. Enumeration is the judge."""

import numpy as np
import pytest

from infogeo import (
    ConvergenceError,
    Exact,
    InputError,
    Ising,
    Moments,
    MonteCarlo,
    Neighbourhood,
    Potts,
    Pseudolikelihood,
    ensembles,
    fit,
    read_samples,
    sample,
)
from infogeo.inverse.sampled import ascent
from tests.inverse.helpers import (
    common_drive,
    counts,
    exact_errors,
    moments_of,
    relative_error,
    spike_trains,
    two_groups,
)

HARD = {
    "a common drive": lambda size: common_drive(20_000, size),
    "two groups": lambda size: two_groups(500, size),
    "rare spikes": lambda size: spike_trains(5000, size, drive=0.8),
}


@pytest.mark.parametrize("kind", HARD)
def test_up_to_26_spins_it_is_exact(kind):
    data = HARD[kind](22)
    fitted = fit(data)
    assert fitted.method == Exact()
    assert exact_errors(fitted.model, data) == pytest.approx([0, 0], abs=0.4)
    assert exact_errors(fitted.model, data)[0] < 1e-6


@pytest.mark.parametrize("as_moments", [False, True])
@pytest.mark.parametrize("kind", HARD)
def test_beyond_that_it_is_within_sampling_error(kind, as_moments):
    data = HARD[kind](28)
    fitted = fit(Moments.from_samples(data) if as_moments else data)
    assert exact_errors(fitted.model, data).max() < 1.5
    assert "Fresh chains" in fitted.notes[-1]


def test_the_cheap_fit_alone_would_not_do():
    data = common_drive(20_000, 28)
    assert exact_errors(fit(data, Pseudolikelihood(), l1=2).model, data)[0] > 50


def test_a_cheap_fit_that_agrees_is_kept():
    assert fit(sample(ensembles.sk(30, 0.4), 2000)).method == Pseudolikelihood()
    grid = ensembles.grid(6, coupling=0.6)
    fitted = fit(moments_of(grid), edges=grid)
    assert (fitted.method, fitted.l1) == (Neighbourhood(), 0)
    assert relative_error(fitted, grid) < 1e-4
    assert "10,000 samples" in fitted.notes[-1]


def test_a_fit_that_cannot_be_shown_to_agree_is_refused_with_advice_that_works(monkeypatch):
    monkeypatch.setattr(ascent, "LEAST_WORK", 1e7)
    monkeypatch.setattr(ascent, "SWEEPS_PER_SAMPLE", 1)
    data = common_drive(20_000, 28)
    with pytest.raises(ConvergenceError, match=r"fit\(data, Pseudolikelihood\(\), l1=2\)"):
        fit(data)
    assert not fit(data, strict=False).converged
    assert fit(data, Pseudolikelihood(), l1=2).converged


def test_the_prior_moves_a_table_by_a_quarter_of_l1():
    fitted = fit(counts(30, 0, 20, 50))
    half = fitted.l1 / 4
    expected = np.log((30 - half) * (50 - half) / (half * (20 + half))) / 4
    assert fitted.model.couplings[0, 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("size", [16, 40, pytest.param(160, marks=pytest.mark.slow)])
def test_the_prior_does_not_crush_a_strong_chain(size):
    fitted = fit(sample(ensembles.chain(size, coupling=(1.5, 1.5), field=0), 2000))
    assert fitted.model.couplings.diagonal(1).mean() == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize("size", [5, 14])
def test_nor_a_strong_potts_chain(size):
    fitted = fit(sample(Potts({(i, i + 1): 3 * np.eye(3) for i in range(size - 1)}), 2000), site="potts")
    tables = [fitted.model.couplings[i, i + 1] for i in range(size - 1)]
    assert np.mean([table[1, 1] / 2 for table in tables]) == pytest.approx(3, rel=0.1)
    assert fitted.agreement().agrees


@pytest.mark.parametrize(
    ("model", "count"),
    [
        (ensembles.sk(8, 1.5), 2000),
        (ensembles.chain(8, coupling=(1.5, 1.5), field=0), 20_000),
        (Ising(ensembles.sk(8, 0.7).couplings, -1.3), 10_000),
    ],
    ids=["glass", "chain", "rare"],
)
def test_standard_errors_cover_at_their_nominal_rate(model, count):
    upper, covered = np.triu_indices(8, 1), []
    for seed in range(20):
        fitted = fit(sample(model, count, seed=seed))
        covered += list(
            (abs(fitted.model.couplings - model.dense()) < 1.96 * fitted.standard_errors.couplings)[upper]
        )
    assert 0.92 < np.mean(covered) < 0.985


@pytest.mark.parametrize("options", [{}, {"method": Exact(), "penalty": 4}])
def test_standard_errors_are_withheld_where_the_prior_biases_the_fit(options):
    fitted = fit(sample(ensembles.chain(16, coupling=(1.5, 1.5), field=0), 200), **options)
    assert not fitted.has_standard_errors
    with pytest.raises(InputError, match="too sparse"):
        _ = fitted.standard_errors


@pytest.mark.slow
@pytest.mark.parametrize("cells", [30, 100])
def test_retinal_cells(data, cells):
    spikes = np.asarray(read_samples(data / "samples/retina100.npz"))[:, :cells]
    fitted = fit(spikes)
    assert fitted.method == MonteCarlo()
    assert fitted.agreement(seed=1).agrees
    assert cells > 30 or exact_errors(fitted.model, spikes).max() < 1.5
