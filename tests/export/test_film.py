"""Films with keyframes, loops and blur, judged by their frames."""

import math

import numpy as np
import pytest

import pendula
from pendula.export import film
from pendula.players.base import ignore_progress
from pendula.players.films.steady_map import SteadyMap
from pendula.players.films.storyboard import Storyboard

SIZE = (128, 72)


@pytest.fixture
def frames(monkeypatch, tmp_path):
    """Films a Lab, and gives the frames as they were before any encoding."""
    drawn = []

    def keep(path, images, rate, experiment):
        drawn[:] = [np.asarray(image, float) for image in images]

    def record(lab, **options):
        lab.record(tmp_path / "a.mp4", **{"size": SIZE} | options)
        return np.array(drawn)

    monkeypatch.setattr(film, "save_film", keep)
    return record


def shot(lab, time):
    return np.asarray(lab.shot(time, SIZE), float)


def difference(first, second):
    return np.abs(first - second).mean()


def test_a_file_says_all_that_its_film_needs_and_the_film_opens_as_it(cli, tmp_path):
    source = tmp_path / "a.toml"
    source.write_text(
        'scene = "chain"\n[film]\nfps = 4\nsize = "64x36"\n'
        "[[keyframes]]\ntime = 1\ncamera = [90, 10, 1]\nspeed = 0\n",
        "utf-8",
    )
    assert cli("record", source, "--blur", 2, "-o", tmp_path / "a.gif").code == 0
    again = pendula.load(tmp_path / "a.gif")
    assert again.keyframes == [{"time": 1, "camera": (90, 10, 1), "speed": 0}]
    assert (again.settings["film"]["size"], again.settings["film"]["blur"]) == ((64, 36), 2)


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "--time"), ("[[keyframes]]\ntime = 1\n[[keyframes]]\ntime = 2\npan = 1", "keyframe 2")],
)
def test_a_film_that_cannot_be_made_leaves_nothing(cli, tmp_path, text, words):
    source = tmp_path / "a.toml"
    source.write_text(f'scene = "chain"\n{text}', "utf-8")
    outcome = cli("record", source, "-o", tmp_path / "a.mp4")
    assert (outcome.code, list(tmp_path.iterdir())) == (2, [source])
    assert words in outcome.stderr


def test_a_frame_is_the_shot_from_its_keyframe_at_its_clock(frames):
    lab = pendula.load("double-pendulum", view={"trail": 0})
    view = {"camera": (70, 30, 1.4), "pan": (0.2, 0, 0)}
    keyframes = [{"time": 0, "speed": 1}, {"time": 1, "speed": 0} | view]
    first, _, keyed, held = frames(lab, time=2, fps=2, keyframes=keyframes)
    assert difference(first, shot(lab, 0)) < 1
    assert difference(keyed, shot(lab.set(view=view), 0.5)) < 1 < difference(keyed, first)
    assert difference(keyed, held) == 0


def test_blur_averages_the_light_of_moments_within_half_a_frame(frames):
    lab = pendula.load("double-pendulum", view={"trail": 0})
    sharp = frames(lab, time=0.75, fps=16)
    _, blurred = frames(lab, time=1, fps=2, blur=2)
    moments = sharp[[7, 9]] / 255  # at 0.5 ± 1/16 s
    light = np.where(moments < 0.04045, moments / 12.92, ((moments + 0.055) / 1.055) ** 2.4)
    light = light.mean(axis=0)
    expected = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    assert np.abs(blurred - 255 * expected).max() <= 1
    assert np.abs(blurred - sharp[[7, 9]].mean(axis=0)).max() > 20


def test_a_loop_of_chaos_dissolves_into_its_first_frame(frames):
    lab = pendula.load("double-pendulum")
    plain = frames(lab, time=2, fps=4)
    looped = frames(lab, time=2, fps=4, loop=True)
    assert np.array_equal(looped[:6], plain[:6])
    assert 0 < difference(looped[6], looped[0]) < difference(plain[6], plain[0])
    assert difference(looped[7], looped[0]) == 0


def test_a_loop_of_one_period_goes_on_swinging_with_its_whole_trail(frames):
    lab = pendula.load("pendulum", theta=1, b=0, g=math.pi**2, l=1, view={"trail": 200})
    period = 2 * (1 + 1 / 16 + 11 / 3072 + 173 / 737280)
    looped = frames(lab, time=1, fps=4, loop=True, keyframes=[{"time": 0, "speed": period}])
    for frame in (0, 3):
        late = shot(lab, period * (2 + frame / 4))
        assert difference(looped[frame], late) < 0.3 * difference(looped[0], looped[3])


def test_a_trail_keeps_its_colours_as_the_motion_quickens(frames):
    body = {"position": ["x", 0, 0], "mass": 1}
    lab = pendula.build(["x"], {"x": 0}, bodies=[body], potential="-x", gravity=False)
    lab = lab.set(view={"glow": False, "floor": False})
    _, early, _, late = frames(lab, time=4, fps=1, size=(320, 180))
    key = np.s_[-25:, -70:]
    assert difference(early[key], late[key]) == 0 < early[key].std()


def test_a_maps_colours_glide_and_its_precision_holds():
    regions = [{"x": f"theta1=2:{2 + width}", "y": f"theta2=1:{1 + width}"} for width in (1, 1e-7)]
    keyframes = [{"time": 2 * time} | region for time, region in enumerate(regions)]
    lab = pendula.load("double-pendulum", map={"time": 0.5, "measure": "value:theta1_dot"})
    board = Storyboard(
        lab.set(keyframes=keyframes, view={"clean": True, "show": "map"})._experiment
    )
    steady = SteadyMap(board, (48, 48), ignore_progress)
    settings = [steady.settings_at(time) for time in np.linspace(0, 2, 61)]
    assert {each["precision"] for each in settings} == {"f64"}
    lows = np.array([float(each["range"].split(":")[0]) for each in settings])
    assert np.abs(np.diff(lows, 2)).max() < 0.01 * np.ptp(lows)
    assert len({each["tolerance"] for each in settings}) == 1
    first = lab.map(size=48, **regions[0]).values
    assert lows[0] == pytest.approx(first.min(), abs=0.05 * np.ptp(first))


def test_a_looping_zoom_goes_in_and_out_again(frames):
    lab = pendula.load("phase-map", map={"time": 2}, view={"clean": True})
    region = {"x": "theta1=2:2.5", "y": "theta2=2:2.5"}
    whole, going, deepest, coming = frames(lab, time=4, fps=1, zoom=True, loop=True, **region)
    assert difference(whole, shot(lab, None)) < 1
    assert difference(deepest, shot(lab.set(map=region), None)) < 1
    assert difference(going, coming) < 1 < difference(going, whole)


def test_a_shaded_map_takes_f64_before_its_grain_would_show():
    keyframes = [{"time": 3, "x": "theta1=2:2.0005", "y": "theta2=2:2.0005"}]
    lab = pendula.load("phase-map", map={"time": 0.1}, view={"clean": True}, keyframes=keyframes)
    for shading, deep in ((0, None), (1, "f64")):
        board = Storyboard(lab.set(map={"shading": shading})._experiment)
        steady = SteadyMap(board, (64, 64), ignore_progress)
        assert [steady.settings_at(time).get("precision") for time in (0.5, 2.1)] == [None, deep]


def test_a_clean_map_says_that_it_cannot_be_orbited(frames):
    with pytest.warns(pendula.PendulaWarning, match="camera does not move"):
        frames(pendula.load("phase-map", map={"time": 0.1}), time=1, fps=1, orbit=90, clean=True)
