"""Making pages, and opening them again. test_pages_in_browser.py looks at what they draw."""

import base64
import json
import re
import socket
import threading
import zlib
from html.parser import HTMLParser

import numpy as np
import pytest

import pendula
from pendula.export.pages import page as pages
from pendula.export.pages.packing import Packer
from pendula.export.pages.viewer import viewer_scripts
from pendula.files.sources import is_lecture, read_folder
from support.paths import ROOT

SAMPLE = ROOT / "tests" / "data" / "pages" / "lecture.html"
HOSTILE = "</script><script>alert(1)</script> <!-- <b>**x**</b> $style & \"'"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "lecture"
    folder.mkdir()
    pendula.load("double-pendulum", m2=2).save(folder / "2 first.toml")
    pendula.load("double-pendulum", m2=3, film={"time": 0.2}).save(folder / "10 last.toml")
    return folder


class Elements(HTMLParser):
    """A page's elements as a browser would find them: each with its attributes and its text."""

    def __init__(self, path):
        super().__init__()
        self.found = []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.found.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, text):
        if self.found:
            self.found[-1]["text"] += text


def slides_in(path):
    return [json.loads(one["text"]) for one in Elements(path).found if one.get("class") == "slide"]


def unpacked(text, packed):
    """Undo the packing, as assets/page/tracks.js describes it."""
    planes = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
    count = packed["rows"] * packed["columns"]
    planes = planes[packed["offset"] :][: 4 * count].reshape(4, count).astype(np.int64)
    natural = 256 ** np.arange(4) @ planes
    whole = np.where(natural % 2, -(natural + 1) // 2, natural // 2).reshape(packed["rows"], -1)
    for _ in range(packed["differences"]):
        whole = whole.cumsum(axis=0)
    whole = (whole + 2**31) % 2**32 - 2**31
    return np.where(whole == 2**30, np.nan, whole * np.array(packed["steps"]))


def items_of(slide, kind):
    return [item for item in slide["items"] if item["kind"] == kind]


def test_packing_keeps_numbers_to_half_a_step_and_marks_those_that_it_cannot():
    numbers = np.random.default_rng(1).normal(size=(50, 3)) * (1, 1e3, 1e-3)
    numbers[7] = (np.nan, np.inf, -1e30)
    steps = np.array([1e-3, 1, 1e-9])
    packer = Packer(1)
    packed = packer.array(numbers, steps, differences=2)
    back = unpacked(packer.text(), packed)
    assert np.isnan(back[7]).all()
    assert (np.abs(np.delete(back - numbers, 7, axis=0)) <= 0.501 * steps).all()


def test_twenty_seconds_of_the_double_pendulum_is_under_2_mb_and_its_trail_is_the_runs(
    cli, tmp_path
):
    assert cli("record", "double-pendulum", "-o", "swing.html") == (0, "", "")
    assert (tmp_path / "swing.html").stat().st_size < 2e6
    (slide,) = slides_in(tmp_path / "swing.html")
    assert slide["duration"] == 20

    (trail,) = items_of(slide, "trail")
    times = unpacked(slide["arrays"], trail["times"])[:, 0]
    assert (np.diff(times) > 0).all()
    lab = pendula.load("double-pendulum")
    run = lab.run(20, 0.001)
    first, second = (lab.values[name] for name in ("l1", "l2"))
    across = first * np.sin(run["theta1"]) + second * np.sin(run["theta2"])
    points = unpacked(slide["arrays"], trail["points"])
    assert points[:, 0] == pytest.approx(np.interp(times, run["t"], across), abs=5e-3)


def test_making_a_page_opens_no_socket_prints_nothing_and_leaves_no_thread(monkeypatch, capfd):
    lab = pendula.load("double-pendulum")
    lab.run(0.1)
    threads = set(threading.enumerate())
    opened = []
    monkeypatch.setattr(socket.socket, "__init__", lambda *arguments, **_: opened.append(arguments))
    viewer_scripts.cache_clear()
    lab.record("a.html", 0.1)
    assert opened == []
    assert set(threading.enumerate()) <= threads
    assert capfd.readouterr() == ("", "")


def test_words_stay_text_and_come_back(tmp_path):
    source = tmp_path / "secret folder" / "own.toml"
    source.parent.mkdir()
    text = f"""# {HOSTILE}
        title = {json.dumps(HOSTILE)}
        [system]
        coordinates = ["x"]
        [[system.bodies]]
        name = "bob"
        mass = 1
        position = ["x", 0, 0]
        [values]
        x_dot = 1
        [fit]
        data = "swing.csv"
    """
    source.write_text(text, "utf-8")
    (source.parent / "swing.csv").write_text("t,x\n0,0\n1,1\n")
    pendula.load("double-pendulum").record("plain.html", 0.1)
    pendula.load(source).record("own.html", 0.1, caption=HOSTILE)

    elements = Elements(tmp_path / "own.html").found
    plain = Elements(tmp_path / "plain.html").found
    assert [one["tag"] for one in elements] == [one["tag"] for one in plain]
    for name in ("title", "caption"):
        assert [one["text"].strip() for one in elements if one.get("id") == name] == [HOSTILE]
    assert pendula.load("own.html").settings["view"]["caption"] == HOSTILE

    page = (tmp_path / "own.html").read_text("utf-8")
    for private in ("secret folder", tmp_path.name, str(ROOT), "site-packages"):
        assert private not in page


def test_a_page_opens_again_with_its_keyframes(tmp_path):
    keyframes = [{"time": 0.2, "camera": [40, 20, 1]}]
    lab = pendula.load("double-pendulum", m2=2.5, keyframes=keyframes, view={"twin": True})
    lab.record("a.html")
    lab.save("before.toml")
    pendula.load("a.html").save("after.toml")
    assert (tmp_path / "after.toml").read_text("utf-8") == (tmp_path / "before.toml").read_text(
        "utf-8"
    )
    (slide,) = slides_in(tmp_path / "a.html")
    assert slide["duration"] == 0.2
    assert len(items_of(slide, "trail")) == 2  # the twin has one too


def test_a_restart_begins_a_new_trail(tmp_path):
    keyframes = [{"time": 0.5, "values": {"theta1": 0.3}, "ease": "jump"}]
    pendula.load("double-pendulum", keyframes=keyframes).record("a.html", 1, fps=10)
    (slide,) = slides_in(tmp_path / "a.html")
    assert [trail["samples"] for trail in items_of(slide, "trail")] == [[0, 4], [5, 10]]


def test_a_large_fan_is_thinned_with_a_notice(monkeypatch, tmp_path):
    monkeypatch.setattr("pendula.export.pages.lines.MAX_FAN_POINTS", 7 * 50)
    with pytest.warns(pendula.PendulaWarning, match=r"one in \d+ of the fan's copies"):
        pendula.load("double-pendulum", view={"fan": 200}).record("a.html", 0.1)
    (slide,) = slides_in(tmp_path / "a.html")
    (dots,) = items_of(slide, "dots")
    assert 25 < dots["colours"]["rows"] <= 50


def test_a_page_names_its_viewers_licences(tmp_path):
    pendula.load("double-pendulum").record("a.html", 0.1)
    (licences,) = [
        one["text"] for one in Elements(tmp_path / "a.html").found if one["tag"] == "pre"
    ]
    assert "TERMS AND CONDITIONS" in licences or "Permission is hereby granted" in licences
    assert re.search(r"\bthree [0-9.]+ \(MIT\)", licences)


def test_a_folder_becomes_one_page_with_one_viewer(cli, folder, tmp_path):
    (folder / "3 broken.toml").write_text('scene = "double-pendulum"\n[values]\nm2 = -1\n')
    page = folder / "all.html"
    for _ in range(2):  # the page is no slide of its own folder
        outcome = cli("record", folder, "--time", 0.1, "--set", "view.theme=light", "-o", page)
        assert outcome.code == 0
        assert "Left out 3 broken.toml" in outcome.stderr
    assert [slide["is_light"] for slide in slides_in(page)] == [True, True]
    pendula.load("double-pendulum").record("one.html", 0.1)
    assert page.stat().st_size < 1.2 * (tmp_path / "one.html").stat().st_size

    assert is_lecture(page)
    assert not is_lecture(tmp_path / "one.html")
    assert [pendula.load(slide).values["m2"] for slide in read_folder(page).paths] == [2, 3]
    assert pendula.load(f"{page}#2").values["m2"] == 3


def test_each_slide_has_its_own_length_unless_one_is_given(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("pendula.export.pages.slide.DEFAULT_LENGTH", 0.3)
    pendula.record_lecture(folder, "a.html")
    assert [slide["duration"] for slide in slides_in(tmp_path / "a.html")] == [0.3, 0.2]
    pendula.record_lecture("a.html", "b.html", 0.1, m1=5)
    assert [slide["duration"] for slide in slides_in(tmp_path / "b.html")] == [0.1, 0.1]
    assert pendula.load("b.html#2").values["m1"] == 5


def test_a_lectures_page_is_not_lost_to_one_of_its_slides(cli, folder, tmp_path):
    pendula.record_lecture(folder, "a.html", 0.1)
    before = (tmp_path / "a.html").read_bytes()
    outcome = cli("record", "a.html#1", "-o", "a.html")
    assert outcome.code == 2
    assert "it is the source" in outcome.stderr
    assert (tmp_path / "a.html").read_bytes() == before


def test_a_slide_is_not_lost_to_its_lectures_page(folder):
    pendula.load("double-pendulum").record(folder / "3.html", 0.1)
    with pytest.raises(pendula.InputError, match="one of the slides"):
        pendula.record_lecture(folder, folder / "3.html", 0.1)


def test_the_sample_page_still_opens():
    slides = [pendula.load(slide) for slide in read_folder(SAMPLE).paths]
    assert [slide.values["m2"] for slide in slides] == [2, 3]
    assert slides[1].settings["view"]["caption"] == "θ₂ </script> & more"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (str(SAMPLE), r"slides 1 to 2\. Name one of them, as in lecture\.html#1"),
        (f"{SAMPLE}#3", "slides 1 to 2"),
        ("foreign.html", "holds no experiment"),
        ("cut.html", "damaged"),
    ],
)
def test_a_page_that_cannot_be_opened_says_why(source, message, tmp_path):
    (tmp_path / "foreign.html").write_text("<!DOCTYPE html>\n<p>Hello</p>")
    (tmp_path / "cut.html").write_bytes(SAMPLE.read_bytes()[:400])
    with pytest.raises(pendula.InputError, match=message):
        pendula.load(source)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--time", 601], "36,000 frames"),
        (["--caption", "x" * 301], "limit is 300"),
        (["--set", "m3=1"], "2 first.toml"),
        (["-o", "a.mp4"], "must end in .html"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, folder, monkeypatch, flags, message):
    monkeypatch.setattr(pages.Slide, "sample", None)
    outcome = cli("record", folder, "-o", "a.html", *flags)
    assert outcome.code == 2
    assert message in outcome.stderr


def test_too_large_a_page_leaves_the_old_file(monkeypatch, tmp_path):
    (tmp_path / "a.html").write_text("old")
    monkeypatch.setattr(pages, "MAX_PAGE_BYTES", 1000)
    with pytest.raises(pendula.InputError, match="over the limit"):
        pendula.load("double-pendulum").record("a.html", 0.1)
    assert (tmp_path / "a.html").read_text() == "old"
