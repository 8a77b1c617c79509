"""Pictures and films with plots and a caption. The motion is x = cos(t), so every dot's place is known."""

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from pendula.files.sources import open_source
from pendula.plots.slide import wrapped
from pendula.views.text import font
from pendula.views.theme import TEAL, THEMES, to_bytes

SPRING = """[system]
coordinates = ["x"]
lagrangian = "x_dot^2/2 - k*x^2/2"
[values]
k = 1
x = 1
[view]
plots = "x:t"
"""
SKY, INK = (to_bytes(colour) for colour in (THEMES["dark"].sky, THEMES["dark"].text))
PANEL = 380  # the plots are to the right of this, in a picture 640 wide


@pytest.fixture
def spring(tmp_path):
    (tmp_path / "spring.toml").write_text(SPRING, "utf-8")
    return tmp_path / "spring.toml"


@pytest.fixture
def slide(cli, spring, tmp_path):
    def draw(*flags, source=spring, size="640x360"):
        outcome = cli("shot", source, "--size", size, *flags, "-o", tmp_path / "a.png")
        assert outcome.code == 0, outcome.stderr
        return np.asarray(Image.open(tmp_path / "a.png"), int)

    return draw


def near(image, colour, within=40):
    return np.abs(image[..., :3] - colour).max(axis=-1) < within


def curve_of(image):
    """The rows and columns of its pixels."""
    return np.nonzero(near(image[:, PANEL:], to_bytes(TEAL)))


def test_the_curve_beside_the_scene_is_the_motion(slide):
    rows, columns = curve_of(slide("--plots", "--time", 9))
    times = (
        9 * (columns - columns.min()) / (np.ptp(columns) - 3)
    )  # the dot at its head is 3 pixels round
    assert np.corrcoef(-rows, np.cos(times))[0, 1] > 0.99


@pytest.mark.parametrize("speed", [3, 33])  # the second outlasts the rows that the window keeps
def test_in_a_film_the_axes_hold_still_while_the_curve_grows(cli, spring, tmp_path, speed):
    flags = "--plots", "--time", 4, "--fps", 1, "--set", f"run.speed={speed}", "--set", "k=0.04"
    assert cli("record", spring, *flags, "-o", tmp_path / "a.gif").code == 0
    frames = [
        np.asarray(frame.convert("RGB"), int)
        for frame in ImageSequence.Iterator(Image.open(tmp_path / "a.gif"))
    ]
    ends = np.array([(columns.min(), columns.max()) for _, columns in map(curve_of, frames)])
    assert np.ptp(ends[1:, 0]) == 0
    assert np.abs(np.diff(ends[:, 1], 2)).max() <= 2 < 50 < np.diff(ends[:, 1]).min()
    for labels in (np.s_[30:, PANEL : PANEL + ends[0, 0] - 2], np.s_[-35:, PANEL:]):
        assert near(frames[0][labels], INK).any()
        assert all((frame[labels] == frames[0][labels]).all() for frame in frames)
    assert (frames[1][:25, PANEL:] != frames[2][:25, PANEL:]).any()  # the clock


def test_a_burst_has_the_same_axes_throughout(cli, spring, tmp_path):
    cli(
        "shot",
        spring,
        "--plots",
        "--size",
        "640x360",
        "--burst",
        3,
        "--every",
        2,
        "-o",
        tmp_path / "b.png",
    )
    heads = [
        curve_of(np.asarray(Image.open(tmp_path / f"b-000{n}.png"), int))[1].max()
        for n in (1, 2, 3)
    ]
    assert heads[1] == pytest.approx((heads[0] + heads[2]) / 2, abs=1.5)
    assert heads[2] > heads[0] + 150


def test_a_slide_reopens_as_it_was_and_flags_take_its_parts_away(slide, cli, spring, tmp_path):
    first = slide("--plots", "--caption", "It costs $5 & <b>$6</b>", "--time", 2)
    saved = (tmp_path / "a.png").rename(tmp_path / "saved.png")
    assert (slide(source=saved) == first).all()
    assert (slide("--no-plots", "--caption", "", source=saved) == slide("--time", 2)).all()
    cli("record", saved, "--time", 0.1, "--size", "320x180", "-o", tmp_path / "a.mp4")
    assert open_source(tmp_path / "a.mp4").view.caption == "It costs $5 & <b>$6</b>"
    with av.open(str(tmp_path / "a.mp4")) as film:
        assert [(frame.width, frame.height) for frame in film.decode()] == [(320, 180)] * 3


def test_a_tall_slide_has_its_plots_below_and_a_transparent_one_is_the_same_over_the_sky(slide):
    flags = "--plots", "--caption", "Words", "--time", 5
    opaque = slide(*flags, size="300x540")
    clear = slide(*flags, "--transparent", size="300x540")
    rows, columns = np.nonzero(near(opaque[270:], to_bytes(TEAL)))
    assert (np.ptp(columns) > 200, np.ptp(rows) > 120) == (True, True)
    assert clear[-1, -1, 3] == clear[300, -1, 3] == 0
    assert (
        np.abs(clear[..., :3] * clear[..., 3:] / 255 + (1 - clear[..., 3:] / 255) * SKY - opaque)[
            270:
        ].max()
        < 4
    )


@pytest.mark.parametrize("caption", ["word " * 60, "W" * 300])
def test_a_long_caption_wraps_within_the_picture(slide, caption):
    lines = wrapped(caption.strip(), font(12), 200)
    assert "".join(lines).replace(" ", "") == caption.replace(" ", "")
    assert max(map(font(12).getlength, lines)) <= 200 < font(12).getlength(lines[0] + lines[1][:5])
    band = slide("--caption", caption, size="320x180")[-30:]
    assert near(band, INK, 90).any(axis=1).sum() > 10
    assert (band[:, [0, 5, -6, -1]] == SKY).all()


@pytest.mark.parametrize(
    ("flags", "name", "words"),
    [
        (("--caption", "a" * 301), "a.png", "limit is 300"),
        (("--caption", "caf\udce9"), "a.png", "encoding"),
        (("--plots", "--set", "view.plots=" + "x:t;" * 7), "a.png", "room for 6"),
        (("--plots",), "a.glb", "no plots"),
    ],
)
def test_what_cannot_be_shown_is_refused(cli, spring, tmp_path, flags, name, words):
    outcome = cli("shot", spring, *flags, "-o", tmp_path / name)
    assert (outcome.code, words in outcome.stderr, (tmp_path / name).exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--size", 200, "--set", "view.show=map", "--set", "map.size=8"), "A map has no"),
        (("--size", 64), "below 160"),
        (("--size", 200, "--caption", "θ₁ 漢\u00a0é"), "no 漢, so"),
    ],
)
def test_what_is_left_out_gets_a_notice(cli, spring, tmp_path, flags, words):
    outcome = cli("shot", spring, "--plots", *flags, "-o", tmp_path / "a.png")
    assert (outcome.code, words in outcome.stderr) == (0, True)
