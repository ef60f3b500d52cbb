"""The page in a real browser: its sliders are moved, and what it shows is compared with the library."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from infogeo import Plefka, geometry, plot, solutions, solve

pytestmark = pytest.mark.slow
TABS = ("manifold", "coordinates", "pythagoras", "splitting")
RANDOM = np.random.default_rng(0).integers(-50, 51, (12, 3)) * [0.02, 0.02, 0.04]
SETTINGS = [
    (0, 0, 0),
    (0, 0, 1.5),
    (0, 0, -2),
    (0.1, 0, 1.5),
    (1, -1, 2),
    (1, 1, 2),
    (0.78, 0.38, 1.68),
    (-0.04, 0.04, -1.92),
    *RANDOM.round(2).tolist(),
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("No Chromium or Chrome is on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, tmp_path):
    (path := tmp_path / "page.html").write_text(plot.explorer_page(), encoding="utf-8")
    tab, errors, requests = browser.new_page(offline=True), [], []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("console", lambda message: errors.append(message.text))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(path.as_uri())
    yield tab
    tab.close()
    assert not errors and requests == [path.as_uri()]


def slide(page, **values):
    for name, value in values.items():
        page.fill(f"#{name}", f"{value + 0:g}")


def choose(page, name, value):
    page.click(f"label:has([name={name}][value='{value}'])")


def numbers(page, selector):
    texts = " ".join(page.locator(selector).all_inner_texts()).translate(str.maketrans("−(,)", "-   "))
    return [] if "ended" in texts else [float(word) for word in texts.split()]


def rows(found, mirrored):
    """In fields of equal size, a solution's mirror image is as good."""
    table = np.reshape(found, (-1, 3))
    if mirrored:
        table[:, :2] = np.sort(np.abs(table[:, :2]))
    return sorted(table.tolist())


def carried(h0, h1, coupling, order):
    """The solution connected to weak coupling, in steps so short that it cannot change branches unseen."""
    found = solve(geometry.from_theta([h0, h1, 0]))
    for step in np.linspace(0, coupling, 101):
        last, found = found, solve(geometry.from_theta([h0, h1, step]), Plefka(order), start=found)
        if np.abs(found.means - last.means).max() > 0.2:
            return []
    return [found]


def test_the_table_is_what_solve_gives(page):
    for h0, h1, coupling in SETTINGS:
        slide(page, h0=h0, h1=h1, J=coupling)
        q = geometry.from_theta([h0, h1, coupling])
        expected = {0: [solve(q)], 1: solutions(q, Plefka(1))}
        expected |= {order: carried(h0, h1, coupling, order) for order in (2, 3, 4, 6)}
        for order, found in expected.items():
            ours = rows([(*s.means, s.log_z) for s in found if s.converged], abs(h0) == abs(h1))
            shown = rows(numbers(page, f"tr[data-order='{order}'] td"), abs(h0) == abs(h1))
            assert_allclose(shown, ours, atol=6e-4, err_msg=f"order {order} at {h0, h1, coupling}")


def test_the_coordinates_and_the_triangle_are_those_of_geometry(page):
    slide(page, h0=-0.3, h1=0.6, J=-1.2)
    q = geometry.from_theta([-0.3, 0.6, -1.2])
    choose(page, "tab", "coordinates")
    assert_allclose(numbers(page, "#eta-value"), geometry.eta(q), atol=6e-4)
    choose(page, "tab", "pythagoras")
    slide(page, m0=0.9, m1=0.25)
    triangle = geometry.pythagoras(geometry.from_mixed([0.9, 0.25]), q)
    assert_allclose(numbers(page, "dd"), [triangle.along_a, triangle.along_f, triangle.total], atol=6e-5)
    page.click("text=exact means >> nth=0")
    assert numbers(page, "#along-f") == [0]
    page.click("text=naive means")
    assert_allclose(numbers(page, "#total"), solve(q).log_z - solve(q, Plefka(1)).log_z, atol=6e-5)


def test_the_keyboard_splits_mean_field_and_the_mouse_turns_the_scene(page):
    page.click("button:text('no field')")
    slide(page, J=1)
    assert page.locator("tr[data-order='1']").count() == 1
    page.press("#J", "ArrowRight")
    assert page.locator("tr[data-order='1']").count() == 2
    before = page.inner_html("#whole")
    page.hover("#whole")
    page.mouse.down()
    page.mouse.move(500, 300)
    page.mouse.up()
    assert page.inner_html("#whole") != before
    page.dblclick("#whole")
    assert page.inner_html("#whole") == before


@pytest.mark.parametrize(("width", "height"), [(1024, 768), (1366, 650), (1920, 1080)])
def test_every_tab_fits_the_screen_and_draws_at_the_ends_of_the_sliders(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    slide(page, h0=1, h1=-1, J=-2)
    for tab in TABS:
        choose(page, "tab", tab)
        drawn = page.inner_html(f"#{tab}")
        assert "<path" in drawn and "NaN" not in drawn
        assert page.eval_on_selector_all(
            "html, aside, .words",
            "all => all.every(p => p.scrollHeight - p.clientHeight < 2 && p.scrollWidth - p.clientWidth < 2)",
        )
