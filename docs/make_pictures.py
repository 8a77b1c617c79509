"""Makes the README's pictures. The one of the window needs Xvfb and xdotool."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = """
shot spherical-pendulum --time 21 --size 720x540 -o sphere.png
shot landscape --time 9.3 --size 720x540 -o landscape.png
shot cart-pole:swing-up --set rail=1.2 --time 1.75 --size 720x540 -o cart-pole.png
map double-pendulum --size 480 --time 30 --supersample 3 -o map.png
map magnetic-pendulum --size 480 --set b=0.2 --supersample 2 -o basins.png
section henon-heiles --time 6000 --orbits 16 --size 720x560 -o section.png
shot double-pendulum:fan --time 5 --size 16 -o {scratch}/start.png
record {scratch}/start.png --time 5 --fps 20 --size 500x320 -o fan.gif
"""


def window(path: Path, settings: str) -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from pendula.files.sources import open_source
    from pendula.window.application import application
    from support.display import User, start_display

    start_display(settings)
    app = application()
    from pendula.window.main_window import MainWindow

    user = User(
        MainWindow(
            open_source("double-pendulum").changed(view={"twin": True, "plots": "separation:t; theta2_dot:theta2"})
        )
    )
    user.press("p")
    user.session.edit("run", "speed", 10)
    user.session.play_until(27.9)
    user.until(lambda: not user.session.playing)
    user.session.edit("run", "speed", 1)
    user.wait(1)
    app.primaryScreen().grabWindow(user.window.winId()).save(str(path))
    user.window.close()


if __name__ == "__main__":
    os.chdir(ROOT / "assets" / "pictures")
    with tempfile.TemporaryDirectory() as scratch:
        for command in COMMANDS.format(scratch=scratch).strip().splitlines():
            subprocess.run([sys.executable, "-m", "pendula", *shlex.split(command)], check=True)
        window(Path("window.png"), scratch)
