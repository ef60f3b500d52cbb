import numpy as np
import pytest
from numpy.testing import assert_allclose

from infogeo import InputError, Ising, Plefka, ensembles, geometry, plot, solve
from infogeo.plot.scene import empty_scenes

Q, P0 = Ising({(0, 1): 0.8}, [0.4, -0.1]), Ising({}, [-0.4, -0.3])


@pytest.mark.parametrize("theta", [[0.4, -0.1, 0.8], [0, 0, 0], [-2, 1, -3]])
def test_the_compiled_maps_agree_with_enumeration(theta):
    eta = geometry.eta(geometry.from_theta(theta))
    for scene, place in zip(empty_scenes("all", []), [theta, eta, [*eta[:2], theta[2]]], strict=True):
        assert_allclose(scene.at_theta(theta), place, atol=1e-12)
        assert_allclose(scene.at_mixed(eta[:2], theta[2]), place, atol=1e-6)


def test_the_turning_picture_has_the_triangle_of_the_library():
    triangle = geometry.pythagoras(P0, Q)
    traces = {trace.name: trace for trace in plot.pythagoras(P0, Q, "theta", interactive=True).data}
    assert_allclose([traces["p"].x[0], traces["p"].y[0], traces["p"].z[0]], geometry.theta(triangle.p))
    side = traces[f"D(p₀‖p) = {triangle.along_a:.3f}, in A(m)"]
    for theta in np.transpose([side.x, side.y, side.z]):
        assert geometry.from_theta(theta) in geometry.foliation(Q).A(P0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plot.foliations(),
        lambda: plot.foliations(P0, "all"),
        lambda: plot.pythagoras(P0, P0),
        lambda: plot.pythagoras(P0, Q, "all"),
        lambda: plot.paths({r"_$\bad$": geometry.geodesic(P0, Q, [0, 0.5, 1])}, {r"$\bad$": Q}, "eta"),
    ],
)
def test_a_figure_for_print_has_its_legend_on_the_page(draw):
    figure = draw()
    figure.draw_without_rendering()
    legend = figure.legends[0]
    assert (
        legend.get_texts()
        and 0 <= legend.get_window_extent().x0 < legend.get_window_extent().x1 <= figure.bbox.x1
    )


def test_the_splitting_shows_both_naive_solutions():
    q = Ising({(0, 1): -1.5})
    lines = {line.get_label(): line.get_xydata() for line in plot.mean_field(q).axes[0].lines}
    assert_allclose(sorted(lines["Naive"][:, 0]), abs(solve(q, Plefka(1)).means[0]) * np.array([-1, 1]))
    assert_allclose(lines["Exact"], 0, atol=1e-12)


def test_refusals():
    with pytest.raises(InputError, match="two spins"):
        plot.foliations(ensembles.sk(3))
    with pytest.raises(InputError, match="±3"):
        plot.mean_field(Ising({(0, 1): 9}))
    with pytest.raises(InputError, match="'mixed'"):
        plot.foliations(Q, "polar")


def test_paths_do_not_mix_up_the_spins():
    first, second = (Ising({(0, 1): 1.0}, [1, 0], names=names) for names in ("ab", "ba"))
    with pytest.raises(InputError, match="same names"):
        plot.paths({"line": [first]}, {"point": second})
