"""Plots and maps as Matplotlib draws them: at any scale, of odd shapes and with odd labels."""

import base64
import io
import json
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from pypdf import PdfReader

from pendula.export.figures import save_figure
from pendula.files.output import FIGURE
from pendula.files.sources import open_source
from pendula.plots.plot import ColouredDots, Curve, FlowArrows, Plot, Quantity
from pendula.plots.ranges import ranges_of
from pendula.plots.renderer import ThemedStyle, draw_plot
from pendula.plots.user_axes import UserStyle
from pendula.views.theme import THEMES, to_bytes

RED = (1, 0, 0)
GREEN = (0, 1, 0)
BLUE = (0, 0, 1)
X = Quantity("x", "m")
Y = Quantity("y", "m")
SPRING = """[system]
coordinates = ["x"]
lagrangian = "x_dot^2/2 - k*x^2/2"
units = {{ x = {unit} }}
[values]
k = 1
x = 1
"""


@pytest.fixture
def figure(cli, tmp_path):
    def draw(command, *flags, unit="m"):
        (tmp_path / "a.toml").write_text(SPRING.format(unit=json.dumps(unit)), "utf-8")
        outcome = cli(command, tmp_path / "a.toml", *flags, "-o", tmp_path / "a.png")
        assert outcome.code == 0, outcome.stderr
        with Image.open(tmp_path / "a.png") as image:
            return image.copy()

    return draw


@pytest.mark.parametrize(
    "command", [("map", "--size", 8, "--backend", "cpu"), ("section", "--time", 20, "--at", "t=1")]
)
def test_a_unit_is_drawn_on_one_line(figure, command):
    assert figure(*command, unit="a\r\n\0b").tobytes() == figure(*command, unit="a b").tobytes()
    assert figure(*command, unit="long " * 100_000).size == figure(*command).size


@pytest.mark.parametrize(
    ("size", "drawn"),
    [
        ("16000x1", (16000, 240)),
        ("1x16000", (240, 16000)),
        ("800", (800, 800)),
        ("1600x400", (1600, 400)),
    ],
)
def test_a_figure_is_in_proportion_to_its_map(figure, size, drawn):
    margins = np.subtract(
        figure("map", "--size", size, "--time", 0.01, "--backend", "cpu").size, drawn
    )
    assert 40 < margins.min() <= margins.max() < 350


@pytest.fixture
def drawn(tmp_path):
    def draw(plot, kind=".png", heading="", size=(700, 500), **view):
        save_figure(
            path := tmp_path / f"a{kind}",
            plot,
            heading,
            size,
            open_source("chain").changed(view=view),
        )
        return np.asarray(Image.open(path), int) if kind == ".png" else path

    return draw


def frame_of(image):
    """The left, top, right and bottom of the axes, which are the outermost long lines."""
    is_ink = np.abs(image - image[0, 0]).max(axis=-1) > 100
    columns, rows = (np.flatnonzero(is_ink.mean(axis=axis) > 0.6) for axis in (0, 1))
    return columns[0], rows[0], columns[-1], rows[-1]


def place_of(image, colour):
    """As fractions of the axes."""
    rows, columns = np.nonzero(np.abs(image - 255 * np.array(colour)).max(axis=-1) < 30)
    left, top, right, bottom = frame_of(image)
    return (columns.mean() - left) / (right - left), (bottom - rows.mean()) / (bottom - top)


def dots(x, y, colour):
    return ColouredDots(np.array([x, np.nan]), np.array([y, 0]), np.array([colour, colour], float))


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_points_are_in_their_places_at_any_scale(drawn, unit):
    curve = Curve("", RED, unit * np.array([2, np.inf]), unit * np.array([1, 1]), "dots")
    plot = Plot(X, Y, [curve], x_range=(0, 8 * unit), y_range=(-unit, 3 * unit))
    image = drawn(
        plot._replace(cloud=dots(4 * unit, 0, GREEN), present=dots(6 * unit, 2 * unit, BLUE))
    )
    places = [place_of(image, colour) for colour in (RED, GREEN, BLUE)]
    np.testing.assert_allclose(places, [(0.25, 0.5), (0.5, 0.25), (0.75, 0.75)], atol=0.006)


def test_a_log_scale_leaves_out_zero(drawn):
    curves = [
        Curve("", colour, np.array([1.0]), np.array([y]), "dots")
        for colour, y in ((RED, 1e-9), (GREEN, 1e-7))
    ]
    curves.append(Curve("", BLUE, np.ones(2), np.array([0, 0.1]), "dots"))
    image = drawn(Plot(X, Y, curves, is_log=True))
    low, middle, high = (place_of(image, colour)[1] for colour in (RED, GREEN, BLUE))
    assert (middle - low) / (high - low) == pytest.approx(0.25, abs=0.01)


def test_arrows_and_earlier_runs_are_drawn_and_set_no_scale(drawn):
    plot = Plot(X, Y, [Curve("", RED, np.array([0.0, 1]), np.array([0.0, 1]), "dots")])
    flow = FlowArrows(*np.array([[0.2], [0.8], [0.1], [0]]))
    earlier = Curve("", RED, np.array([0.8, 99]), np.full(2, 0.2))
    plain = drawn(plot)
    left, top, right, bottom = frame_of(plain)
    for extra, expected in (
        ({"flow": flow}, (0.15, 0.25, 0.8)),
        ({"earlier": [earlier]}, (0.8, 1.04, 0.2)),
    ):
        rows, columns = np.nonzero((drawn(plot._replace(**extra)) != plain).any(axis=-1))
        fractions = [
            *(np.array([columns.min(), columns.max()]) - left) / (right - left),
            (bottom - rows.mean()) / (bottom - top),
        ]
        np.testing.assert_allclose(1.08 * np.array(fractions) - 0.04, expected, atol=0.012)


@pytest.mark.parametrize("size", [(1, 1), (8192, 3), (333, 777)])
def test_an_empty_plot_has_the_size_and_the_theme_asked_for(drawn, size):
    with matplotlib.rc_context(
        {"text.usetex": True, "figure.facecolor": "red"}
    ):  # a user's own settings
        image = drawn(Plot(X, Y, []), size=size, theme="light")
    assert image.shape == (*size[::-1], 3)
    assert size[1] < 100 or tuple(image[0, 0]) == to_bytes(THEMES["light"].sky)


def test_a_users_text_stays_text(drawn):
    words = r"$\frac{a$ <b>&--"
    plot = Plot(Quantity(words, "\uffff\0漢"), Quantity("small", ""), [], y_range=(0, 3e-9))
    text = PdfReader(drawn(plot, ".pdf", words)).pages[0].extract_text()
    assert (text.count(words), "10⁻⁹" in text) == (2, True)
    assert ElementTree.parse(drawn(plot, ".svg", words)).getroot().tag.endswith("svg")


@pytest.mark.parametrize("kind", [".svg", ".pdf"])
def test_a_huge_cloud_makes_a_small_file(drawn, kind):
    x, y = np.random.default_rng(0).normal(size=(2, 100_000))
    assert drawn(Plot(X, Y, [Curve("", RED, x, y, "dots")]), kind).stat().st_size < 1_000_000


def images_in(path):
    if path.suffix == ".pdf":  # whose rows run upwards
        return [
            np.asarray(image.image.convert("RGB"))[::-1]
            for image in PdfReader(path).pages[0].images
        ]
    links = [
        element.get("{http://www.w3.org/1999/xlink}href")
        for element in ElementTree.parse(path).findall(".//{*}image")
    ]
    return [
        Image.open(io.BytesIO(base64.b64decode(link.partition(",")[2]))).convert("RGB")
        for link in links
    ]


def test_a_maps_pixels_are_exact_in_every_kind_and_each_makes_itself_again(cli, tmp_path):
    flags = [
        "--size",
        "30x20",
        "--time",
        2,
        "--x",
        "theta1=-3:2",
        "--y",
        "m2=1:4",
        "--measure",
        "value:theta2_dot",
    ]
    flags += ["--tolerance", 1e-4, "--precision", "f64", "--verify", "--supersample", 2]
    for setting in ("map.palette=cividis", "map.range=0.1:5", "map.scale=log", "view.theme=light"):
        flags += ["--set", setting]
    paths = [tmp_path / f"a{kind}" for kind in FIGURE.suffixes]
    assert cli("map", "double-pendulum", *flags, *(f"--output={path}" for path in paths)).code == 0
    cli("map", "double-pendulum", *flags, "--bare", "-o", tmp_path / "bare.png")
    bare, image = (np.asarray(Image.open(tmp_path / name), int) for name in ("bare.png", "a.png"))

    left, _, _, bottom = frame_of(image)
    enlarged = bare.repeat(16, axis=0).repeat(16, axis=1)
    corners = [(x, y) for x in range(left, left + 4) for y in range(bottom - 3, bottom + 1)]
    assert any(np.array_equal(image[y - 320 : y, x : x + 480], enlarged) for x, y in corners)
    for path in paths[1:]:
        assert any(np.array_equal(stored, bare) for stored in images_in(path))
    for path in paths:
        cli("map", path, "-o", again := path.with_stem("again"))
        assert again.read_bytes() == path.read_bytes()


def test_a_large_map_goes_into_an_svg_in_bands_that_leave_no_gap(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("pendula.plots.map_frame.MAX_BAND_PIXELS", 8 * 30)
    outputs = "-o", tmp_path / "a.svg", "-o", tmp_path / "a.png"
    cli("map", "double-pendulum", "--size", "30x20", "--time", 2, "--bare", *outputs)
    bare = np.asarray(Image.open(tmp_path / "a.png"))
    for band, rows in zip(
        images_in(tmp_path / "a.svg"), (bare[:9], bare[8:17], bare[16:]), strict=True
    ):
        np.testing.assert_array_equal(band, rows)


def test_a_figure_that_is_drawn_in_bands_is_the_same(figure, monkeypatch):
    flags = "map", "--size", 8, "--backend", "cpu"
    whole = np.asarray(figure(*flags), int)
    monkeypatch.setattr("pendula.plots.map_frame.MAX_CANVAS_PIXELS", 97 * whole.shape[1])
    assert (np.abs(whole - figure(*flags)) > 8).mean() < 1e-3


def test_ticks_with_long_numbers_do_not_touch(drawn):
    image = drawn(Plot(X, Y, [], x_range=(-3.1e-120, 4.1e-120)), size=(500, 500))
    left, _, _, bottom = frame_of(image)
    inked = np.flatnonzero((image[bottom + 8 : bottom + 24, left:] != image[0, 0]).any(axis=(0, 2)))
    words = np.split(inked, 1 + np.flatnonzero(np.diff(inked) > 8))
    assert len(words) >= 3
    assert max(map(np.ptp, words)) < 80  # −2×10⁻¹²⁰ in letters 14 pixels high


@pytest.mark.parametrize("is_users", [False, True])
def test_in_either_style_the_axes_are_in_the_plots_own_numbers(is_users):
    curve = Curve("", RED, np.array([20.0, 60]), np.array([1e-6, 1e-2]))
    plot = Plot(X, Y, [curve], is_log=True, x_range=(0, 80), y_range=(1e-8, 1))
    theme = THEMES["light"]
    style = UserStyle(theme) if is_users else ThemedStyle(theme, ranges_of(plot), (40, 30), 40)
    axes = Figure().add_subplot()
    draw_plot(axes, plot, style)
    assert (axes.get_xlim(), axes.get_ylim()) == (plot.x_range, plot.y_range)
    assert (axes.get_xlabel(), axes.get_yscale()) == ("x (m)", "log")
    assert axes.lines[0].get_xydata().tolist() == [[20, 1e-6], [60, 1e-2]]
    tick_values = [float(label.get_text()) for label in axes.get_xticklabels()]
    assert axes.get_xticks() == pytest.approx(tick_values)
