"""The time and memory of films and posters. Usage: python benchmarks/outputs.py [SECTION ...]"""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import last_line, report, run_sections, unpack_release

# Prints the seconds for each frame or picture, by the clock and of all the cores. The first, short
# call compiles the system and links the shaders. The second includes opening and closing the file.
RECORDER = """
import json, sys, time
import pendula

source, path, count, options = sys.argv[1:]
count = int(count)
options = json.loads(options)
lab = pendula.load(source)

def make(count):
    if path.endswith(".png"):
        for _ in range(count):
            lab.shot(8, path=path, **options)
    else:
        lab.record(path, count / 30, fps=30, **options)

make(1 if path.endswith(".png") else 3)
begun = time.perf_counter()
begun_cpu = time.process_time()
make(count)
print(json.dumps([(time.perf_counter() - begun) / count, (time.process_time() - begun_cpu) / count]))
"""


def cost_of(command):
    """A command's seconds by the clock and of all the cores, and its most memory in GB."""
    with tempfile.TemporaryDirectory() as folder:
        begun = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "pendula", *command.split()], cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        cpu = usage.ru_utime + usage.ru_stime
        return time.perf_counter() - begun, cpu, usage.ru_maxrss * 1024 / 1e9


def measure(command, target=""):
    clock, _, memory = cost_of(command)
    report(command, f"{memory:.2f} GB, {clock:.0f} s", target)


def compare(what, source, name, count, target="", **options):
    """Make `count` frames by this code and then by the release. Gives this code's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        release = unpack_release(Path(folder) / "release")
        arguments = ("-c", RECORDER, source, Path(folder) / name, count, json.dumps(options))
        clock, cpu = last_line(*arguments)
        old_clock, old_cpu = last_line(*arguments, PYTHONPATH=release)
    times = f"{clock:.3f} ({cpu:.3f}), {old_clock:.3f} ({old_cpu:.3f})"
    report(what, f"{times}, {clock / old_clock:.2f}", target)
    return clock


def frame():
    """Seconds a frame at 1920x1080, by the clock (and of CPU): this code, the release, and the ratio"""
    target = "at most 0.07 s where the release takes 0.21: 0.33"
    seconds = compare("the double pendulum, for 10 s", "double-pendulum", "a.mp4", 300, target)
    if not find_spec("mujoco"):
        report("MuJoCo", "needs the `benchmark` extra")
        return
    clock, cpu = last_line(Path(__file__).parent / "peers" / "mujoco_frames.py")
    report(
        "MuJoCo, which only draws; ours over that",
        f"{clock:.3f} ({cpu:.3f}), {seconds / clock:.2f}",
    )


def kinds():
    """The same for other scenes and outputs"""
    compare("large solids", "newtons-cradle", "a.mp4", 20)
    compare("a terrain", "landscape", "a.mp4", 20)
    compare("a fan", "double-pendulum:fan", "a.mp4", 20)
    compare("a slide with plots", "double-pendulum", "a.mp4", 30, plots=True)
    compare("a GIF of 640x360", "double-pendulum", "a.gif", 90)
    compare("a PNG", "double-pendulum", "a.png", 3, size="1920x1080")


def still():
    """A clean 3840x2160 map, by the clock (and of CPU), against `map` for as many samples"""
    cost_of("shot phase-map --clean --size 64x36 -o a.png")  # compiles the system
    # The same samples: 2 by 2 a pixel, over the region that the wide picture shows.
    same = "map phase-map --size 7680x4320 --x theta1=-16*pi/9:16*pi/9"
    clock, cpu, memory = cost_of("shot phase-map --clean --size 3840x2160 -o a.png")
    report("shot --clean", f"{clock:.1f} s ({cpu:.1f}), {memory:.2f} GB")
    map_clock, map_cpu, map_memory = cost_of(f"{same} -o a.npy")
    report("map, with no colours", f"{map_clock:.1f} s ({map_cpu:.1f}), {map_memory:.2f} GB")
    report("shot over map", f"{clock / map_clock:.2f} ({cpu / map_cpu:.2f})", "at most 1.5")


def largest():
    """The largest picture of a map, of 268 million samples when it is clean"""
    for flags in ("--clean", "--no-clean"):
        measure(f"shot phase-map --set map.time=0.2 {flags} --size 8192 -o a.png", "under 1.5 GB")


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
    """A film's memory must not grow with its length: the peak for 100 frames, and for 500"""
    keyframes = "[[keyframes]]\ntime = 1\n[[keyframes]]\ntime = 20\nvalues = { g = 3, l1 = 1.4 }"
    region = "--x theta1=2:2.1 --y theta2=2:2.1"
    with tempfile.TemporaryDirectory() as folder:
        keyed = Path(folder) / "keyed.toml"
        keyed.write_text(f'scene = "double-pendulum"\n{keyframes}', "utf-8")
        films = {
            "an MP4": "double-pendulum -o a.mp4",
            "a GIF": "double-pendulum -o a.gif",
            "with plots": "double-pendulum --plots -o a.mp4",
            "with keyframed values": f"{keyed} -o a.mp4",
            "a zoom into a map": f"phase-map --clean --set map.time=0.1 --zoom {region} -o a.mp4",
        }
        for what, flags in films.items():
            command = f"record {flags} --size 320x180 --fps 25 --time"
            cost_of(f"{command} 0.1")  # which compiles
            short, long = (1000 * cost_of(f"{command} {time}")[-1] for time in (4, 20))
            report(what, f"{short:.0f} MB, {long:.0f} MB", "no growth")


if __name__ == "__main__":
    run_sections(frame, kinds, film, still, largest, poster)
