"""What is printed reads as a physicist writes it, compiles, and fits the page."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from infogeo import TRW, Bethe, CorrelationSeries, Plefka, SessakMonasson, Site, expand, inverse_formula
from infogeo.symbolic.formulas import PREAMBLE, polynomials

HOSTILE = "a_b & 50% $x$ \\input{nothing} #1 ^~\n}*/ \\"


def test_the_text_has_pairs_triangles_and_cycles():
    text = expand(4).text()
    assert "A_2 = 1/2*sum(i<j, J[i,j]^2*L[i]*L[j])" in text
    assert "+ sum(i<j<k, J[i,j]*J[j,k]*J[i,k]*L[i]*L[j]*L[k])  # triangle" in text
    assert "-1/12*sum(i<j, J[i,j]^4*L[i]*L[j]*(1 + 3*m[i]^2 + 3*m[j]^2 - 15*m[i]^2*m[j]^2))" in text
    assert "1/8*sum(distinct(i, j, k, l), J[i,j]*J[j,k]*J[k,l]*J[i,l]*L[i]*L[j]*L[k]*L[l])  # 4-cycle" in text


def test_latex_counts_each_copy_of_a_diagram_once():
    latex = expand(4).latex()
    assert r"+ 2 \sum_{(i,j,k)} J_{ij}^{2} J_{jk} J_{ik} m_{i} m_{j} L_{i} L_{j} L_{k}" in latex
    assert r"+ \sum_{(i,j,k,l)} J_{ij} J_{jk} J_{kl} J_{il} L_{i} L_{j} L_{k} L_{l}" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_stays_inside_the_margins(tmp_path):
    parts = [
        expand(7).formulas(),
        expand(6, "binary").formulas(),
        expand(6, "generic").formulas(),
        expand(5, "generic").formulas("distinct"),
        expand(3, bodies=3).formulas(),
        expand(3, Site([-1, 0, 1], name=HOSTILE)).equations(),
        expand(5, "potts").formulas(),
        expand(4, "potts").formulas("distinct"),
        expand(3, "potts").equations(),
        expand(3, "potts").response(3),
        expand(5).equations(),
        expand(4).response(3, "free"),
        expand(5).restrict("bipartite", zero_means=True).response(),
        *map(inverse_formula, [Plefka(2), SessakMonasson(), Bethe(), TRW(), CorrelationSeries(5)]),
        polynomials("Lattice", expand(6).lattice("hypercubic")),
    ]
    (tmp_path / "all.tex").write_text(
        PREAMBLE + "\n\n".join(part.latex() for part in parts) + "\n\\end{document}"
    )
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert run.returncode == 0, run.stdout[-1500:]
    assert "Overfull \\hbox" not in run.stdout


def test_a_sites_name_stays_in_its_comment():
    lines = expand(1, Site([0, 2], name=HOSTILE)).text().splitlines()
    assert [line.split("#")[0].strip() for line in lines if "input" in line or "*/" in line] == [
        "site = custom"
    ]


def test_a_notebook_shows_one_picture_for_each_term():
    terms = expand(3, bodies=3).terms()
    table = ElementTree.fromstring(terms._repr_html_().replace("<br>", "<br/>"))
    circles = [len(svg.findall(".//circle")) for svg in table.iter("svg")]
    assert circles == [term.diagram.size for term in terms]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_order_11_fits_in_the_memory_of_tex(tmp_path):
    (tmp_path / "high.tex").write_text(expand(11).latex(document=True))
    run = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "high.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-1500:]
    assert "Overfull \\hbox" not in run.stdout
