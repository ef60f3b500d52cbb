"""Maximum likelihood by sampling, and its chains, against exact answers."""

import os

import numpy as np
import pytest

from infogeo import (
    DomainError,
    Exact,
    InputError,
    Ising,
    Moments,
    MonteCarlo,
    Potts,
    ensembles,
    fit,
    sample,
    solve,
)
from infogeo.graphs.pairs import Pairs
from infogeo.inverse.problem import sites_of
from infogeo.inverse.sampled import metric
from infogeo.inverse.sampled.trial import fresh_chains, run_trial
from infogeo.inverse.sampled.units import Units
from infogeo.inverse.sites.potts import indicator_moments
from infogeo.models.data.samples import as_samples
from tests.inverse.helpers import common_drive, counts, exact_errors, gap

GLASS = sample(ensembles.sk(10, 1.2, field=0.5), 5000)
STATES, RANDOM = (3, 2, 4, 3), np.random.default_rng(0)
POTTS = Potts({(i, j): RANDOM.normal(size=(STATES[i], STATES[j])) for i in range(4) for j in range(i)})


@pytest.mark.parametrize("options", [{}, {"penalty": 300}, {"edges": [(0, 1), (1, 2), (5, 9)]}], ids=str)
@pytest.mark.parametrize("as_moments", [False, True])
def test_it_finds_the_exact_fit_within_its_standard_errors(options, as_moments):
    data = Moments.from_samples(GLASS) if as_moments else GLASS
    sampled = fit(data, MonteCarlo(), **options)
    exact = fit(data, Exact(), **options, l1=sampled.l1)
    assert gap(sampled.model, exact.model) < 2 * np.median(fit(data, Exact()).standard_errors.fields)
    assert ((sampled.model.couplings == 0) == (exact.model.couplings == 0)).all()


def test_it_fits_potts_data():
    data = sample(POTTS, 5000)
    sampled = fit(data, MonteCarlo(), site="potts")
    assert sampled.agreement().source == "computed exactly"
    assert sampled.agreement().agrees


def test_the_metric_of_large_models_serves_as_well(monkeypatch):
    monkeypatch.setattr(metric, "FULL_SIZE", 0)
    data = common_drive(20_000, 24)
    assert exact_errors(fit(data, MonteCarlo()).model, data).max() < 1.5


def test_the_seed_decides_the_fit_whatever_the_number_of_cores(monkeypatch):
    first, other = fit(GLASS, MonteCarlo(1)), fit(GLASS, MonteCarlo(2))
    monkeypatch.setattr(os, "cpu_count", lambda: 5)
    assert gap(fit(GLASS, MonteCarlo(1)).model, first.model) == 0
    assert gap(other.model, first.model) > 0


def test_it_has_the_default_prior_unless_that_is_turned_off():
    table = counts(30, 0, 20, 50)
    assert fit(table, MonteCarlo()).l1 == 1.5
    with pytest.raises(DomainError, match="No finite fit"):
        fit(table, MonteCarlo(), penalty=0)
    with pytest.raises(InputError, match="seed"):
        MonteCarlo(-1)


def trial_of(model, data, count):
    moments = (
        Moments.from_samples(data)
        if isinstance(model, Ising)
        else indicator_moments(as_samples(data, site="potts"))
    )
    units, exact = Units(sites_of(moments), Pairs(model.size), count), solve(model)
    chains = fresh_chains(units, data[:128].astype(np.int8), np.random.default_rng(0))
    return run_trial(chains, units.energy(model), units.listed(exact.means, exact.covariance), 1e10)


@pytest.mark.parametrize(
    "model", [ensembles.sk(12, 1.2, field=1), Ising({}, [-4.0, 4.0, 0]), POTTS], ids=repr
)
def test_the_chains_have_the_exact_moments(model):
    assert trial_of(model, sample(model, 20_000), 100_000).agrees


def test_tempering_weighs_phases_that_no_chain_can_leave():
    magnet = Ising(0.2 * (1 - np.eye(24)), 0.03)
    data = sample(magnet, 2000)
    # The chains that start in the data are all in its lesser phase.
    trial = trial_of(magnet, data[np.argsort(data.sum(axis=1))], 2000)
    assert trial.chains.is_tempered
    assert trial.agrees
