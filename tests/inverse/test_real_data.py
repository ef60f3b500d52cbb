import numpy as np
import pytest

from infogeo import DomainError, Exact, Moments, Neighbourhood, Plefka, fit, read_samples


@pytest.fixture
def recording(data):
    values = np.loadtxt(data / "samples/neural-recording.p")
    pairs = np.zeros((37, 37))
    pairs[np.triu_indices(37, 1)] = values[37:]
    return Moments.from_binary(values[:37], pairs + pairs.T)


def test_votes_of_the_supreme_court(data):
    fitted = fit(read_samples(data / "samples/SCOTUS_n9_N895_Data.dat"), Exact())
    found = [fitted.entropy, fitted.log_z, fitted.model.fields[0], fitted.model.couplings[0, 1]]
    assert found == pytest.approx([3.278456, 9.480486, 0.363848, -0.376450], abs=1e-6)


def test_brain_regions_as_rows(data):
    fitted = fit(read_samples(data / "samples/elat_testdata_1.dat", transpose=True), Exact())
    found = [fitted.entropy, fitted.log_z, fitted.model.couplings[0, 1]]
    assert found == pytest.approx([4.283270, 5.392181, 0.488364], abs=1e-6)


def test_symptoms_without_their_group(data):
    model = fit(read_samples(data / "samples/ADHD.csv", exclude=["group"]), Plefka(1)).model
    assert model.names[:2] == ("avoid", "closeatt")
    assert model.couplings[0, 1] == pytest.approx(0.34716, abs=1e-5)


def test_spike_words_with_empty_cells(data):
    spikes = read_samples(data / "samples/example15.npz")
    with pytest.raises(DomainError, match="2 pairs"):
        fit(spikes, Exact())
    assert fit(spikes).agreement().covariance_error < 2e-4


@pytest.mark.slow
def test_spike_words_outside_the_domain_of_tap(data):
    spikes = read_samples(data / "samples/example50.npz")
    assert len(fit(spikes, Plefka(2), strict=False).failed) == 24
    for fitted in (fit(spikes), fit(Moments.from_samples(spikes))):
        assert fitted.agreement().mean_rms < 0.02


@pytest.mark.slow
def test_a_recording_given_as_moments(recording):
    assert len(fit(recording, Plefka(2), strict=False).failed) == 31
    for fitted in (fit(recording), fit(recording, Neighbourhood())):
        assert np.abs(fitted.model.couplings).max() < 2
        assert fitted.agreement().mean_error < 0.01
