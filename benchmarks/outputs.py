"""Peak memory of posters and films. Usage: python benchmarks/outputs.py [SECTION ...]"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import report, run_sections


def measure(command, target=""):
    with tempfile.TemporaryDirectory() as folder:
        begun = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "pendula", *command.split()], cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        report(
            command,
            f"{usage.ru_maxrss * 1024 / 1e9:.2f} GB, {time.perf_counter() - begun:.0f} s",
            target,
        )


def poster():
    """A1 at 300 dpi"""
    for flags in (
        "-o a.png -o a.npy",
        "-o a.svg",
        "-o a.pdf",
        "--time 2 --supersample 2 --verify -o a.png",
    ):
        measure(f"map phase-map --size 7016x9933 {flags}", "under 1.5 GB")


def film():
    """An MP4's memory must not grow with its length"""
    for seconds in (5, 40):
        measure(f"record double-pendulum --size 640x360 --time {seconds} -o a.mp4")


if __name__ == "__main__":
    run_sections(poster, film)
