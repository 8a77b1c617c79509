"""Web pages: their cost, and every scene's in a real Chromium at a phone's size, offline.

python benchmarks/pages.py [cost] [scenes_a_to_e] [scenes_f_to_l] [scenes_m_to_z]

The scenes' sections leave pictures of the pages in build/pages/.
"""

import sys
import tempfile
import time
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from measuring import report, run_sections

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pendula
from pendula.experiment.pacing import paced
from pendula.players.base import ignore_progress
from pendula.players.start import player_at
from pendula.render.offscreen import offscreen_renderer
from support.browser import PHONE, Reader, changed_pixels, chromium, shift_between, worst_shift
from support.paths import ROOT

LENGTH = 4  # s
MOMENT = 2.5 + 1 / 120  # s of the page. It is midway between two samples, the worst place.
SHEET_COLUMNS = 6


def cost():
    """The time to make a page, and its size."""
    cases = [
        ("double-pendulum", 20, "under 2 MB"),
        ("double-pendulum", 200, ""),
        ("double-pendulum:fan", 20, ""),
        ("bicycle", 20, ""),
        ("phase-map", 20, ""),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "page.html")
        for source, length, target in cases:
            pendula.load(source, map={"size": 8}).record(path, 0.1)  # compiles it
            begun = time.process_time()
            pendula.load(source).record(path, length)
            figure = f"{time.process_time() - begun:.1f} CPU s, {path.stat().st_size / 1e6:.2f} MB"
            report(f"{source}, {length} s", figure, target)


def map_shift(browser, path, lab):
    """Compare a map's quarters with the window's view of it, since `shot` widens its region.

    The phone is on its side, because an upright page puts the key elsewhere.
    """
    reader = Reader(browser, path, PHONE[::-1])
    reader.settle()
    view = reader.view()
    reader.close()
    with closing(player_at(lab._experiment, None)) as player:
        shot = offscreen_renderer().photograph(player.picture(), view.size, False, ignore_progress)
    middle = np.array(view.size) / 2
    quarters = middle + view.height / 6 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    return max(shift_between(shot, view, centre, 30) for centre in quarters)


def check_scene(browser, name, path):
    """Print a scene's row of the table, and give a picture of its page."""
    lab = pendula.load(name)
    is_map = lab.settings["view"]["show"] == "map"
    lab.record(path, LENGTH)
    reader = Reader(browser, path)
    reader.scrub_to(0)
    at_start = reader.view()
    reader.page.tap("#play")
    reader.page.wait_for_function("document.getElementById('timeline').value > 0.1")
    reader.scrub_to(MOMENT)
    view = reader.view()
    screen = reader.screen()
    reader.drag([(150, 400), (260, 430)])
    orbited = reader.view()
    reader.close()

    if is_map:
        shift = map_shift(browser, path, lab)
    else:
        shift = worst_shift(view, lab, MOMENT * paced(lab._experiment).run.speed)
    print(
        f"  {name:<27} {path.stat().st_size / 1e6:5.2f} {shift:8.2f}"
        f" {changed_pixels(at_start, view):8} {changed_pixels(view, orbited):8}"
        f" {len(reader.requests):9} {len(reader.errors):7}",
        flush=True,
    )
    return screen


def check_scenes(first, last):
    names = sorted(scene["name"] for scene in pendula.list_scenes())
    names = [name for name in names if first <= name[0] <= last]
    print("  Shift: pixels between a body and its place in `shot`, at worst. The target is 1.")
    print("  Played, orbited: the pixels that changed with time, and with a finger's drag.")
    print(f"  {'Scene':<27}    MB    Shift   Played  Orbited  Requests  Errors")
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        screens = [check_scene(browser, name, Path(folder, f"{name}.html")) for name in names]

    width, height = PHONE
    rows = -(-len(screens) // SHEET_COLUMNS)
    sheet = Image.new("RGB", (SHEET_COLUMNS * width, rows * height))
    for number, screen in enumerate(screens):
        row, column = divmod(number, SHEET_COLUMNS)
        sheet.paste(screen, (column * width, row * height))
    folder = ROOT / "build" / "pages"
    folder.mkdir(parents=True, exist_ok=True)
    sheet.save(folder / f"{first}-to-{last}.png")


def scenes_a_to_e():
    """The first third of the scenes."""
    check_scenes("a", "e")


def scenes_f_to_l():
    """The second third."""
    check_scenes("f", "l")


def scenes_m_to_z():
    """The last third."""
    check_scenes("m", "z")


if __name__ == "__main__":
    warnings.simplefilter("ignore", pendula.PendulaWarning)
    run_sections(cost, scenes_a_to_e, scenes_f_to_l, scenes_m_to_z)
