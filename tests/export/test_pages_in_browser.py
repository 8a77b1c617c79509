"""Pages in a real Chromium, offline, at a phone's size. benchmarks/pages.py does every scene.

One lecture holds all the cases, since the viewer takes some seconds to start.
"""

import math

import numpy as np
import pytest

import pendula
from support.browser import CHROMIUM, PHONE, Reader, changed_pixels, chromium, worst_shift
from support.paths import ROOT

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

LENGTH = 2  # s
BETWEEN_SAMPLES = 1.5 + 1 / 120  # s
HOSTILE = "</script><img src=//a.invalid onerror=alert(1)> **b** $title &lt; <!--"
FAN = {"fan": 30, "offset": 1, "trail": 0}
CHANGING_SPEED = [{"time": 0, "clock": 0.6}, {"time": 1, "clock": 1.4}, {"time": 2, "clock": 1.5}]
MOVING_CAMERA = [
    {"time": 0, "camera": [0, 10, 1]},
    {"time": LENGTH, "camera": [80, 30, 0.8], "pan": [0.1, 0, 0.1]},
]


def slides():
    """Each slide by its name. All but the first wait, so that no frames are drawn for nothing."""
    named = {
        "pendulum": pendula.load("double-pendulum"),
        "spring": pendula.load("elastic-pendulum", view={"theme": "light"}),
        "followed": pendula.load("rolling-disc", view={"ride": "1"}),
        "planet": pendula.load(ROOT / "tests" / "data" / "systems" / "earth.toml"),
        "terrain": pendula.load("landscape"),
        "keyframes": pendula.load("double-pendulum", keyframes=MOVING_CAMERA),
        "fan": pendula.load("double-pendulum", view=FAN, keyframes=CHANGING_SPEED),
        "map": pendula.load("phase-map", map={"size": 24, "time": 2}, view={"clean": True}),
        "words": pendula.load("double-pendulum", view={"caption": HOSTILE, "angles": True}),
    }
    return {name: lab.set(view={"paused": name != "pendulum"}) for name, lab in named.items()}


@pytest.fixture(scope="module")
def labs():
    return slides()


@pytest.fixture(scope="module")
def reader(labs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lecture")
    for number, (name, lab) in enumerate(labs.items()):
        file = folder / f"{number}.toml"
        lab.save(file)
        title = HOSTILE if name == "words" else name
        file.write_text(f"title = '{title}'\n{file.read_text('utf-8')}", "utf-8")
    pendula.record_lecture(folder, folder / "lecture.html", LENGTH)
    with chromium() as browser:
        yield Reader(browser, folder / "lecture.html")


@pytest.fixture
def show(reader, labs):
    """Go to a slide by its address, and afterwards check that the page kept quiet."""

    def show_slide(name, time):
        number = list(labs).index(name) + 1
        reader.page.evaluate("number => { location.hash = number }", number)
        reader.page.wait_for_selector(f"#place:text-is('{number} / {len(labs)}')")
        reader.scrub_to(time)
        return reader.view()

    yield show_slide
    assert reader.requests == []
    assert reader.errors == []


def test_it_plays_by_itself_and_a_tap_pauses_it(reader, show):
    reader.page.wait_for_function("document.getElementById('timeline').value > 0.2")
    reader.page.tap("#play")
    paused_at = reader.time
    reader.settle()
    assert reader.time == paused_at
    assert reader.text("#clock") == f"{paused_at:.2f} s"


@pytest.mark.parametrize("name", ["pendulum", "spring", "followed", "terrain"])
def test_bodies_are_within_a_pixel_of_a_shot(show, labs, name):
    assert worst_shift(show(name, BETWEEN_SAMPLES), labs[name], BETWEEN_SAMPLES) < 1


def test_a_floor_that_is_as_wide_as_an_orbit_is_not_warped(show, labs):
    view = show("planet", 0)
    shot = labs["planet"].shot(0, view.size, clean=True)
    assert np.abs(np.asarray(view, int) - np.asarray(shot, int)).mean() < 1


def test_the_measure_sees_a_body_that_is_late(show, labs):
    assert worst_shift(show("pendulum", 0.5), labs["pendulum"], 0.51) > 1


def test_a_trail_grows_and_goes_when_time_is_scrubbed_back(show, labs):
    def painted(image):  # the trail's palette has far more red than green, unlike all else
        red, green, blue = np.moveaxis(np.asarray(image, int), -1, 0)
        return ((red > green + 50) & (blue > green)).sum()

    assert painted(show("pendulum", 1.5)) > 100
    assert painted(show("pendulum", 0)) == 0


def test_the_camera_follows_its_keyframes(show):
    last = MOVING_CAMERA[-1]
    there = pendula.load("double-pendulum", view={"camera": last["camera"], "pan": last["pan"]})
    assert worst_shift(show("keyframes", LENGTH), there, LENGTH) < 1


def test_a_finger_orbits_and_home_brings_the_view_back(reader, show):
    before = show("keyframes", 1)
    reader.drag([(120, 400), (260, 400)])
    assert changed_pixels(before, reader.view()) > 1000
    reader.page.tap("#home")
    reader.page.wait_for_timeout(1100)  # the glide
    reader.scrub_to(1)
    assert changed_pixels(before, reader.view()) < 20


def test_two_fingers_zoom(reader, show):
    def bob_area(image):  # of the upper bob, which alone is teal
        red, green, _ = np.moveaxis(np.asarray(image, int), -1, 0)
        return (green > red + 60).sum()

    before = show("pendulum", 0)
    reader.drag([(100, 400), (150, 400)], [(290, 400), (240, 400)])
    reader.page.wait_for_timeout(300)
    reader.settle()
    assert 0 < bob_area(reader.view()) < 0.8 * bob_area(before)


@pytest.mark.parametrize(("time", "clock"), [(0, 0.6), (2, 1.5)])
def test_a_fan_is_drawn_as_in_a_shot_whatever_the_speed(show, labs, time, clock):
    view = show("fan", time)
    shot = labs["fan"].shot(clock, view.size, clean=True)
    without = labs["fan"].set(view={"fan": 0}).shot(clock, view.size, clean=True)
    fan = np.abs(np.asarray(shot, int) - np.asarray(without, int)).max(axis=-1) > 60
    in_page = np.abs(np.asarray(view, int) - np.asarray(without, int)).max(axis=-1) > 30
    assert fan.sum() > 500
    assert in_page[fan].mean() > 0.9


def test_a_map_fills_in_and_has_the_colours_of_a_shot(show, labs):
    early = show("map", 0.1)
    finished = show("map", LENGTH)
    assert changed_pixels(early, finished) > 0.1 * PHONE[0] ** 2
    # The map is square, and the shot's is computed for its own pixels.
    top = (finished.height - finished.width) // 2
    square = finished.crop((0, top, finished.width, top + finished.width)).resize((8, 8))
    shot = labs["map"].shot(size=48).resize((8, 8))
    assert np.abs(np.asarray(square, int) - np.asarray(shot, int)).mean() < 8


def test_words_stay_text(reader, show):
    show("words", 0)
    assert reader.text("#title") == HOSTILE
    assert reader.text("#caption") == HOSTILE
    assert reader.page.locator("img:not(#lettering img), h1 *, #caption *").count() == 0
    start = math.degrees(pendula.load("double-pendulum").values["theta1"])
    labels = reader.page.locator("#lettering span").all_text_contents()
    assert f"θ₁ = {start:.0f}°" in labels


def test_buttons_and_keys_step_through_the_slides(reader, show):
    show("spring", 0)
    reader.page.tap("#next")
    reader.page.wait_for_selector("h1:text-is('followed')")
    reader.page.keyboard.press("PageUp")
    reader.page.wait_for_selector("h1:text-is('spring')")
    background = reader.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert background == "rgb(255, 255, 255)"


def test_the_client_has_the_parts_that_viser_private_reaches_for(reader):
    """If this fails after an upgrade of viser, start with assets/page/viser_private.js."""
    parts = reader.page.evaluate("Object.keys(window.__viserMutable)")
    used = {"scene", "camera", "cameraControl", "canvas", "requestRender", "backgroundMaterial"}
    assert {*used, "configuredMaxOrbitDistance"} <= set(parts)
    assert reader.page.evaluate("window.__viserTestpoints.devSettings.get().fixedDpr") == 1
