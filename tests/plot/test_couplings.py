import io

import numpy as np
import pytest

from infogeo import InputError, Ising, Plefka, Potts, ensembles, fit
from infogeo.plot import coupling_matrix
from tests.inverse.helpers import CELLS


def test_the_picture_holds_the_couplings_and_the_names_as_text():
    model = Ising({(0, 2): -0.7}, names=["$\\nonsense{$", "é", "c"])
    figure = coupling_matrix(model)
    figure.savefig(io.BytesIO())
    axes = figure.axes[0]
    assert np.array_equal(axes.images[0].get_array().data, model.dense())
    assert axes.images[0].get_clim() == (-0.7, 0.7)
    assert [label.get_text() for label in axes.get_yticklabels()][1:] == ["é", "c"]


def test_failed_pairs_are_crossed():
    axes = coupling_matrix(fit(CELLS, Plefka(2), weights=[1, 99, 99, 801], strict=False)).axes[0]
    assert axes.lines[0].get_xydata().tolist() == [[0, 1], [1, 0]]
    assert axes.get_title() == "TAP, × 1 failed"


def test_a_potts_strength_ignores_the_gauge():
    table = np.array([[0.5, -0.5], [-0.5, 0.5]]) + np.array([[3.0], [1.0]])
    assert coupling_matrix(Potts({(0, 1): table})).axes[0].images[0].get_array()[0, 1] == pytest.approx(0.5)


def test_many_variables_get_fewer_labels():
    assert len(coupling_matrix(ensembles.sk(200)).axes[0].get_xticks()) == 50


def test_other_things_are_refused():
    with pytest.raises(InputError, match="needs a fit"):
        coupling_matrix(np.eye(2))
