"""[[keyframes]] and [film]: reading, refusing and saving them."""

import pickle
import tomllib

import pytest

import pendula
from pendula.errors import InputError
from pendula.experiment.document import dump, parse
from pendula.experiment.editing import error_span, rewritten, with_edits, written_out

TEXT = """scene = "chain"

[film]
loop = true  # for the lobby

[[keyframes]]
time = 0  # the first
camera = [0, 10, 1]

[[keyframes]]
time = 2  # the second
x = "theta1=0:pi"
values = { g = "pi^2", theta3 = "90deg" }

[[keyframes]]
time = 4  # the third
speed = 0

[view]
trail = 50
"""


def test_keyframes_are_read_and_come_back_from_a_file_and_a_pickle():
    experiment = parse(TEXT)
    _, second, third = experiment.keyframes
    assert (*second.values.values(), second.x.high) == pytest.approx((9.8696, 1.5708, 3.1416), 1e-4)
    assert (third.speed, third.camera, experiment.film.loop) == (0, None, True)
    assert parse(dump(experiment)) == experiment
    lab = pendula.load("chain", keyframes=[{"time": 1, "pan": "1, 2, 3"}])
    assert pickle.loads(pickle.dumps(lab)).keyframes == [{"time": 1, "pan": (1, 2, 3)}]
    assert lab.set(keyframes=[]).keyframes == []


def test_a_file_without_a_film_says_nothing_of_one():
    assert not {"film", "keyframes"} & tomllib.loads(dump(parse('scene = "chain"'))).keys()


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("speed = 1", "no time"),
        ("time = 3", "before the keyframe above it"),
        ("time = 1e9", "limit"),
        ("time = 4\nspeed = 2", "sets speed at 4 s too"),
        ("time = 5\ncamra = [1, 2, 3]", "Did you mean 'camera'"),
        ("time = 5\ncamera = [1, 2]", "3 numbers"),
        ("time = 5\ncamera = [1, 2, 0]", "zoom"),
        ("time = 5\ncamera = [1, 100, 1]", "elevation"),
        ("time = 5\nspeed = -1", "at least 0"),
        ("time = 5\nx = 'thet1=0:1'", "Did you mean 'theta1'"),
        ("time = 5\nvalues = 3", "a table"),
        ("time = 5\nvalues = { m1 = -1 }", "m1"),
        ("time = 5\nvalues = { gg = 1 }", "Did you mean 'g'"),
    ],
)
def test_a_bad_keyframe_is_refused_by_its_number_and_found_in_the_text(lines, words):
    text = f"{TEXT}[[keyframes]]\n{lines}\n"
    with pytest.raises(InputError, match=f"^keyframe 4: .*{words}") as caught:
        parse(text)
    assert error_span(text, caught.value).start >= len(TEXT)


def test_there_is_a_limit_on_keyframes():
    with pytest.raises(InputError, match="2,000"):
        pendula.load("chain", keyframes=[{"time": 0}] * 2001)
    values = dict.fromkeys(["g", "m1", "m2", "l1", "l2"], 1)
    with pytest.raises(InputError, match="8,000"):
        pendula.load("chain", keyframes=[{"time": time, "values": values} for time in range(1601)])


def test_editing_keyframes_keeps_the_others_as_they_were_typed():
    before = parse(TEXT)
    first, second, third = (keyframe.table for keyframe in before.keyframes)
    second |= {"values": second["values"] | {"theta3": 3.141592653589793}, "pan": (1, 0, 0)}
    after = before.with_keyframes([first, second, third, {"time": 9, "values": {"g": 1}}])
    for text in (rewritten(after, TEXT), with_edits(TEXT, before, after)):
        assert parse(text) == after
        assert "time = 2  # the second" in text
        assert '{ g = "pi^2", theta3 = "180deg" }' in text
    shorter = rewritten(before.with_keyframes([first, {"time": 1}, third]), TEXT)
    assert [keyframe.time for keyframe in parse(shorter).keyframes] == [0, 1, 4]
    assert "time = 4  # the third" in shorter
    assert "keyframes" not in rewritten(before.with_keyframes([]), TEXT)
    assert parse(rewritten(before, 'scene = "chain"')) == before


def test_a_gallery_scene_that_is_written_out_keeps_its_keyframes():
    entry = '[system]\ncoordinates = ["x"]\nlagrangian = "x_dot^2"\n[values]\nx = 1\n'
    text = written_out('scene = "pendulum"\n[[keyframes]]\ntime = 2\nspeed = 3', entry)
    assert tomllib.loads(text)["keyframes"] == [{"time": 2, "speed": 3}]


def test_a_link_that_is_removed_leaves_the_keyframes_so_that_the_file_still_opens():
    shorter = parse(TEXT).changed({"links": 2})
    assert list(parse(dump(shorter)).keyframes[1].values) == ["g"]


@pytest.mark.parametrize(
    "camera", [["30deg", "-20°", 2], "30°, -20 deg, 2", ["60deg/2", "-20 degrees", "2"]]
)
def test_a_camera_written_with_degree_signs_stays_in_degrees(camera):
    lab = pendula.load("chain", view={"camera": camera}, keyframes=[{"time": 1, "camera": camera}])
    assert lab.settings["view"]["camera"] == lab.keyframes[0]["camera"] == (30, -20, 2)


@pytest.mark.parametrize(
    "tables",
    [
        {"view": {"camera": "pi/2, 0, 1"}},
        {"film": {"orbit": "2π"}},
        {"keyframes": [{"time": 1, "camera": [0, "pi/4", 1]}]},
    ],
)
def test_radians_are_refused_where_degrees_are_meant(tables):
    with pytest.raises(InputError, match="looks like radians"):
        pendula.load("chain", **tables)


@pytest.mark.parametrize(
    ("table", "name", "given", "read"),
    [
        ("film", "orbit", "180 / pi", 57.29578),
        ("film", "orbit", "720deg/2", 360),
        ("figure", "font_size", "7.5 pt", 7.5),
        ("map", "range", [5, "1/2"], "0.5:5.0"),
    ],
)
def test_a_setting_is_read_as_people_write_it(table, name, given, read):
    lab = pendula.load("chain", **{table: {name: given}})
    assert lab.settings[table][name] == pytest.approx(read)


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        ("[view]\npalette = 'mako'", "It belongs in [map]."),
        ("[values]\npalette = 'mako'", "needs its table: [map]. The values are: links, g,"),
        ("[map]\nrelief = true", "It belongs in [view]."),
        ("[film]\ndt = 0.1", "It belongs in [run] or [map]."),
        ("[[keyframes]]\ntime = 1\nloop = true", "It belongs in [film], and holds"),
        ("[[keyframes]]\ntime = 1\ng = 2", "values = { g = ... }"),
        ("[[keyframes]]\ntime = 1\nzoom = 2", "camera = [azimuth, elevation, zoom]"),
    ],
)
def test_a_key_in_the_wrong_place_is_told_where_it_goes(lines, advice):
    text = f'scene = "chain"\n{lines}\n'
    with pytest.raises(InputError) as caught:
        parse(text)
    assert advice in str(caught.value)
    assert error_span(text, caught.value).start == text.rindex("\n", 0, -1) + 1
