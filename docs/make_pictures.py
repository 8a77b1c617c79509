"""Makes the manual's pictures. The window's needs Xvfb and xdotool.

With the argument `gallery` or `add-part` it makes only that one, and with `thumbnails` the scene
browser's.
`showpieces` makes the README's poster and films, in about six minutes on two cores.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import av
from PIL import Image, ImageDraw

from pendula.experiment import catalogue
from pendula.experiment.catalogue import THUMBNAIL_SIZE, catalogue_entries
from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_source
from pendula.players.start import player_at
from pendula.render.offscreen import offscreen_renderer
from pendula.views.drawing.drawables import Sprite
from pendula.views.text import font
from pendula.views.theme import THEMES, to_bytes

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = """
shot spherical-pendulum --time 21 --size 720x540 -o sphere.png
shot newtons-cradle --time 0.45 --size 720x540 -o cradle.png
shot chain:simple --set theta1=110deg --set view.angles=true --set view.free_body=true \
    --set view.potential=true --time 0.42 --size 720x540 -o explained.png
shot belt --set view.free_body=true --set view.friction_cones=true --time 1 --size 1280x720 \
    -o friction.png
map double-pendulum --size 480 --time 30 --supersample 3 -o map.png
map magnetic-pendulum --size 480 --set b=0.2 --supersample 2 -o basins.png
section henon-heiles --time 6000 --orbits 16 --size 720x560 -o section.png
fit pendulum ../../examples/phone.csv --match 2=theta_dot+bias --free l,b,c,bias --from 3 -o fit.png
"""
MOMENTS = {  # the time at which each scene is best seen
    "bead-on-hoop": 4.15,
    "bicycle": 0.5,
    "bouncing-ball": 3.2,
    "coupled-pendulums": 4,
    "double-spherical-pendulum": 8,
    "driven-pendulum": 30,
    "elastic-pendulum": 12,
    "falling-ladder": 1.15,
    "figure-eight": 7,
    "foucault": 30,
    "four-bar": 5,
    "henon-heiles": 150,
    "kapitza": 3,
    "kepler": 44.5,
    "lorenz": 48,
    "magnetic-pendulum": 7,
    "newtons-cradle": 0.45,
    "rolling-disc": 5.3,
    "slider-crank": 3.4,
    "swinging-atwood": 15,
    "tennis-racket": 2.2,
    "top": 0.86,
    "wedge": 0.4,
    "wilberforce": 6.3,
    "spherical-pendulum": 21,
    "landscape": 9.3,
    "cart-pole": 0.3,
    "cart-pole:swing-up": 1.75,
    "cart-pole:recovery": 0.15,
    "cart-pole:end-stop": 1.5,
    "cart-pole:by-hand": 0.4,
    "cart-pole:pid": 0.4,
    "cart-pole:free": 2.4,
    "chain:whip": 1.1,
    "double-pendulum:burst": 4.7,
    "double-pendulum:fan": 8,
    "double-pendulum:showpiece": 60,
    "double-pendulum:twins": 12,
    "double-pendulum:methods": 12,
    "landscape:inclined-plane": 1.2,
    "landscape:saddle": 3,
    "spherical-pendulum:precession": 21,
    "furuta": 0.05,
    "acrobot": 0.03,
    "double-cart-pole": 0.12,
    "pendulum": 8,
    "trebuchet": 1,
    "yo-yo": 1,
    "hanging-chain": 1.35,
    "pendulum-wave": 6,
    "metronomes": 3,
    "fput": 4,
    "rocket": 1.5,
    "projectile": 1.2,
    "rough-incline": 0.7,
    "bowling-ball": 2.3,
    "billiards": 0.9,
    "superball": 2.3,
    "dominoes": 0.9,
    "tippe-top": 0.613,
    "rattleback": 1,
    "woodpecker": 0.3,
    "rocking-block": 0.1,
    "belt": 1,
}
ANY_MOMENT = 8
COLUMNS, WIDTH, HEIGHT, CAPTION = 4, 400, 300, 34


def run(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pendula", *arguments], check=True)


def gallery(path: Path, scratch: str) -> None:
    """One labelled picture of each entry, in the order of the Scene menu."""
    names = [
        name
        for group in catalogue.by_subject().values()
        for name in group
        if name in catalogue.gallery()
    ]
    theme, step, shot = THEMES["dark"], HEIGHT + CAPTION, Path(scratch, "shot.png")
    sheet = Image.new(
        "RGB", (COLUMNS * WIDTH, -(-len(names) // COLUMNS) * step), to_bytes(theme.sky)
    )
    for number, name in enumerate(names):
        run(
            "shot",
            name,
            "--time",
            str(MOMENTS[name]),
            "--size",
            f"{2 * WIDTH}x{2 * HEIGHT}",
            "-o",
            str(shot),
        )
        left, top = number % COLUMNS * WIDTH, number // COLUMNS * step
        with Image.open(shot) as picture:
            sheet.paste(picture.reduce(2), (left, top))
        middle = (left + WIDTH / 2, top + HEIGHT + CAPTION / 2)
        ImageDraw.Draw(sheet).text(
            middle, catalogue.title(name), to_bytes(theme.text), font(19), "mm"
        )
    sheet.save(path, quality=85, optimize=True)


def thumbnails() -> None:
    """Without lettering, which would be too small to read."""
    for entry in catalogue_entries():
        experiment = open_source(entry.source)
        width, height = experiment.map.size
        experiment = experiment.changed(map={"size": (round(192 * width / height), 192)})
        is_map = experiment.view.show == "map"
        with closing(
            player_at(
                experiment, experiment.map.time if is_map else MOMENTS.get(entry.source, ANY_MOMENT)
            )
        ) as player:
            picture = player.picture()
        drawables = [each for each in picture.drawables if not isinstance(each, Sprite)]
        image = offscreen_renderer().photograph(
            replace(picture, drawables=drawables, lettering=1.6), THUMBNAIL_SIZE
        )
        image.save(str(entry.thumbnail), quality=84, method=6)


@cache
def display(settings: str) -> Any:
    """Start a virtual display, and give the application on it."""
    sys.path.insert(0, str(ROOT / "tests"))
    from pendula.window.application import application
    from support.display import start_display

    start_display(settings)
    os.environ["PENDULA_STATE"] = settings
    return application()


def user_of(experiment: Experiment, settings: str) -> Any:
    display(settings)
    from pendula.window.main_window import MainWindow
    from support.display import User

    return User(MainWindow(experiment))


def grab(user: Any, path: Path, settings: str) -> None:
    user.wait(1)
    display(settings).primaryScreen().grabWindow(user.window.winId()).save(str(path))


def add_part(path: Path, settings: str) -> None:
    """Two pendulums on a cart, built by clicking, with a spring about to join their bobs."""
    user = user_of(open_source("pendulum"), settings)
    user.choose("File", "New Mechanism")
    user.settle()
    for kind, x in (("Slider", 0), ("Pendulum", -0.57), ("Pendulum", 0.57)):
        user.push(kind, user.window.part_bar)
        cart = user.session.motion.playback.now.get("x1", 0)
        user.click(user.view, user.place_of((cart + x, -0.15 if x else 0, 2)))
        user.settle()
    user.push("Spring", user.window.part_bar)
    user.session.clock.go_to(0.9)
    user.settle()
    user.click(user.view, user.body(1))
    user.hover(user.view, user.body(2))
    grab(user, path, settings)
    user.session.close()
    user.window.hide()


def window(path: Path, settings: str) -> None:
    view = {"twin": True, "plots": "separation:t; theta2_dot:theta2"}
    user = user_of(open_source("double-pendulum").changed(view=view), settings)
    user.press("p")
    user.session.edit("run", "speed", 10)
    user.session.clock.play_until(27.9)
    user.until(lambda: not user.session.clock.playing)
    user.session.edit("run", "speed", 1)
    grab(user, path, settings)
    user.window.close()


def film_as_webp(source: str, size: str, fps: int, path: Path, scratch: str) -> None:
    """A README cannot play an MP4, and a GIF is three times as large."""
    film = Path(scratch, "film.mp4")
    run("record", source, "--size", size, "--fps", str(fps), "-o", str(film))
    with av.open(film) as video:
        first, *rest = [frame.to_image() for frame in video.decode(video=0)]
    first.save(path, save_all=True, append_images=rest, duration=1000 // fps, quality=70)


def showpieces() -> None:
    os.chdir(ROOT / "assets" / "pictures")
    with tempfile.TemporaryDirectory() as scratch:
        poster = Path(scratch, "poster.png")
        run("shot", "phase-map:poster", "--clean", "--size", "3840x2160", "-o", str(poster))
        Image.open(poster).reduce(2).save("poster.webp", quality=90)
        film_as_webp("double-pendulum:burst", "640x360", 16, Path("burst.webp"), scratch)
        film_as_webp("phase-map:dive", "400x226", 16, Path("dive.webp"), scratch)


def manual() -> None:
    os.chdir(ROOT / "assets" / "pictures")
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["add-part"]:
            add_part(Path("add-part.png"), scratch)
            return
        gallery(Path("gallery.jpg"), scratch)
        if sys.argv[1:] != ["gallery"]:
            for command in COMMANDS.strip().splitlines():
                run(*shlex.split(command))
            window(Path("window.png"), scratch)
            add_part(Path("add-part.png"), scratch)


if __name__ == "__main__":
    if sys.argv[1:] == ["thumbnails"]:
        thumbnails()
    elif sys.argv[1:] == ["showpieces"]:
        showpieces()
    else:
        manual()
