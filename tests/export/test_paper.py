"""Figures at a journal's width and type size, and the figure of a run."""

import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader
from scipy.special import ellipj

import pendula
from pendula.errors import InputError, PendulaError
from pendula.export import run_figure
from pendula.files.sources import open_source

SVG = "{http://www.w3.org/2000/svg}"
POINTS_PER_MM = 72 / 25.4


@pytest.fixture(scope="module")
def results():
    lab = pendula.load("double-pendulum")
    return {
        "run": lab.run(2),
        "section": lab.section(20),
        "map": lab.map(size=(30, 20), time=2, backend="cpu"),
    }


def type_sizes(page):
    """The size on paper of each piece of text in a PDF's page, in points."""
    sizes = []

    def note(text, matrix, text_matrix, font, size):
        if text.strip():
            sizes.append(size * math.hypot(*matrix[:2]) * math.hypot(*text_matrix[:2]))

    page.extract_text(visitor_text=note)
    return sizes


@pytest.mark.parametrize("name", ["run", "section", "map"])
@pytest.mark.parametrize(("width", "mm", "font_size"), [("86mm", 86, None), ("7 in", 177.8, 11)])
def test_a_pdf_has_the_width_and_the_type_that_were_asked_for(
    results, tmp_path, name, width, mm, font_size
):
    results[name].save(tmp_path / "a.pdf", width=width, font_size=font_size)
    (page,) = PdfReader(tmp_path / "a.pdf").pages
    assert float(page.mediabox.width) == pytest.approx(mm * POINTS_PER_MM, abs=0.01)
    sizes = type_sizes(page)
    assert len(sizes) > 3
    assert sizes == pytest.approx([font_size or 8] * len(sizes), rel=0.005)
    assert open_source(tmp_path / "a.pdf").figure.font_size == font_size


@pytest.mark.parametrize("name", ["run", "map"])
def test_an_svg_and_a_png_have_that_width_too_and_are_white(results, tmp_path, name):
    results[name].save(tmp_path / "a.svg", width="8,6 cm")
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert float(root.get("width").removesuffix("pt")) == pytest.approx(243.78, abs=0.01)
    results[name].save(tmp_path / "a.png", width="180mm")
    with Image.open(tmp_path / "a.png") as picture:
        dpi, _ = picture.info["dpi"]
        assert 25.4 * picture.width / dpi == pytest.approx(180, abs=0.05)
        assert round(dpi) >= 300
        assert picture.getpixel((0, 0)) == (255, 255, 255)


def test_only_a_figure_for_the_screen_has_the_title(results, tmp_path):
    for width, has_title in ((None, True), ("86mm", False)):
        results["run"].save(tmp_path / "a.pdf", width=width)
        (page,) = PdfReader(tmp_path / "a.pdf").pages
        assert ("Double pendulum" in page.extract_text()) == has_title
    with pytest.warns(pendula.PendulaWarning, match="no figure"):
        results["run"].save(tmp_path / "a.csv", width="86mm")


def test_a_height_and_a_theme_can_be_chosen(tmp_path):
    figure = {"width": "4in", "height": "3in", "theme": "dark"}
    pendula.load("pendulum").set(figure=figure).run(1).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.size == (1400, 1050)
        assert max(picture.getpixel((0, 0))) < 60


@pytest.mark.parametrize(
    ("figure", "words"),
    [
        ({"width": 86}, "width: .* not a length with its unit"),
        ({"width": "86px"}, "not a length with its unit"),
        ({"width": "2m"}, "not a length with its unit"),
        ({"width": "86in"}, "limit is 600mm"),
        ({"height": "1cm"}, "at least 20mm"),
        ({"width": "1in"}, "no room .* at most 4 pt"),
        ({"font_size": 1}, "at least 4"),
    ],
)
def test_a_size_that_cannot_be_printed_is_refused(figure, words):
    with pytest.raises(InputError, match=words):
        pendula.load("pendulum").set(figure=figure)


def test_each_curve_has_its_own_dashes(tmp_path):
    pendula.load("double-pendulum:methods").set(view={"plots": "error:t"}).run(1).save(
        tmp_path / "a.svg"
    )
    dashes = []
    for path in ElementTree.parse(tmp_path / "a.svg").iter(f"{SVG}path"):
        if path.get("d", "").count("L") > 20 and "fill: none" in path.get("style", ""):
            dashes.append(str(re.findall("stroke-dasharray: ([^;]*)", path.get("style"))))
    assert len(set(dashes)) == len(dashes) == 4


@pytest.fixture
def drawn_plots(monkeypatch):
    plots = []
    monkeypatch.setattr(run_figure, "save_stack", lambda _, drawn, *rest: plots.extend(drawn))
    return plots


def test_a_figure_has_the_whole_run_however_short_the_trail_is(drawn_plots, tmp_path):
    lab = pendula.load("pendulum", theta=1, theta_dot=0, l=1, g=9.81, b=0)
    lab.set(view={"plots": "theta:t", "trail": 10}).run(100, every=5).save(tmp_path / "a.pdf")
    (plot,) = drawn_plots
    (curve,) = plot.curves
    assert curve.x[[0, -1]] == pytest.approx([0, 100])
    assert np.diff(curve.x).max() < 0.0101
    k = math.sin(0.5)
    _, cn, dn, _ = ellipj(math.sqrt(9.81) * curve.x, k**2)
    assert curve.y == pytest.approx(np.degrees(2 * np.arcsin(k * cn / dn)), abs=1e-6)


def test_a_run_that_does_not_repeat_is_not_drawn_as_another(tmp_path, monkeypatch):
    monkeypatch.setenv("PUSH", "1")
    path = tmp_path / "push.py"
    path.write_text("import os\ndef control():\n    return float(os.environ['PUSH'])\n")
    rows = pendula.load("cart-pole").controlled_by(path).run(0.2)
    rows.save(tmp_path / "same.png")
    monkeypatch.setenv("PUSH", "-1")
    with pytest.raises(PendulaError, match="other answers"):
        rows.save(tmp_path / "other.png")
    assert not (tmp_path / "other.png").exists()


def test_the_command_draws_a_run_until_its_condition(drawn_plots, tmp_path, cli):
    start = ["--set", "theta=0.001", "--set", "l=1", "--set", "g=1", "--set", "b=0"]
    start += ["--set", "view.plots=energies"]
    cli("run", "pendulum", *start, "--time", 9, "--until", "theta < 0", "-o", tmp_path / "a.pdf")
    (energies,) = drawn_plots
    assert energies.curves[0].x[-1] == pytest.approx(math.pi / 2, rel=1e-6)


def test_a_curve_of_too_many_points_is_refused_before_the_run():
    with pytest.raises(InputError, match="at most 500,000 points"):
        run_figure.RunFigure(open_source("pendulum"), 1e9)
