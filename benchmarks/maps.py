"""Phase maps beside their peers. Usage: python benchmarks/maps.py [SECTION ...]

The yardstick is the unit double pendulum's flip map: 256x256, RK4 with a step of 0.005, to 10 s, on one thread.
Every time is the least of several runs. Compiling is left out of all but the `compiling` section.
"""

import os

os.environ |= {"LP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # read when Mesa and NumPy load

import compileall
import importlib.util
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from itertools import pairwise
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pendula
from measuring import last_line, least_times, report, run_sections, unpack_release
from pendula.algebra.graph import variable
from pendula.codegen.cpu import addresses, has_avx512
from pendula.codegen.gpu import find_gpu
from pendula.codegen.program import FLOAT_TYPES, Program
from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment
from pendula.maps.compute import compute
from pendula.maps.cpu import STEPS_BETWEEN_SCANS, VECTOR_BYTES, lane_driver
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers
from pendula.threads import cores
from pendula.views.maps.colours import MapColouring
from pendula.views.maps.plane import MapPlane
from pendula.views.maps.relief import relief_heights
from pendula.views.theme import THEMES
from support.hard_cases import HARD_CASES, first_flip
from support.traffic import counted_traffic

PEERS = Path(__file__).parent / "peers"
DT = 0.005
HAS_AVX512 = has_avx512()
CLASSIC = {"dt": DT, "precision": "f32"}  # with both given, there is no trial
NO_SHORTCUTS = {"measure": "value:theta2", "x": "theta1=-3:3.1", "y": "theta2=-3.1:3"}
RIGID = {
    "com1": 0.5,
    "com2": 0.5,
    "inertia1": 1 / 12,
    "inertia2": 1 / 12,
    "friction1": 0.02,
    "friction2": 0.02,
}


def peer(name, repeats=3):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "map.npy"
        cpu = min(last_line(PEERS / f"{name}.py", 256, 10, output)["cpu_s"] for _ in range(repeats))
        report(f"peers/{name}.py", f"{cpu:.3f} s")
        return cpu, np.load(output)


def product(values=None, repeats=7, **settings):
    lab = pendula.load("double-pendulum", **values or {})
    maps = [
        lab.map(**{"size": 256, "backend": "cpu", "threads": 1, **CLASSIC, **settings})
        for _ in range(repeats)
    ]
    return min(maps, key=lambda each: each.stats["cpu_s"])


def agreement(values, reference):
    flips = np.isfinite(reference)
    return np.mean(np.abs(values[flips] - reference[flips]) <= 2.001 * DT)


def yardstick():
    """CPU time against the peers, and the share of the scalar f64 map's flips matched within two steps"""
    _, reference = peer("plain_numba", repeats=1)
    peers = {"plain_wgsl": find_gpu(), "heyoka_batch": importlib.util.find_spec("heyoka")}
    found = {name: peer(name) for name, present in peers.items() if present}
    times = {name: cpu for name, (cpu, _) in found.items()}
    for name, settings, rival, least, agrees in (
        ("numba f32", {"precision": "f32"}, "plain_wgsl", 40 if HAS_AVX512 else 20, 0.985),
        ("numba f64", {"precision": "f64"}, "heyoka_batch", 12 if HAS_AVX512 else 6, 0.999),
        (
            "numba f64, tolerance 1e-6",
            {"dt": None, "precision": "f64", "tolerance": 1e-6},
            "heyoka_batch",
            6,
            0.99,
        ),
        ("wgpu", {"backend": "gpu"}, "plain_wgsl", 10, 0.985),
        ("wgpu f64", {"backend": "gpu", "precision": "f64"}, "heyoka_batch", None, 0.999),
        ("numba f32, no shortcuts", NO_SHORTCUTS, "plain_wgsl", 6 if HAS_AVX512 else 2.5, None),
    ):
        if (name == "wgpu" and not find_gpu()) or (
            name == "wgpu f64" and not (find_gpu() and find_gpu().has_f64)
        ):
            continue
        result = product(**settings)
        cpu = result.stats["cpu_s"]
        ratio = f"{times[rival] / cpu:.1f}x {rival}" if rival in times else f"{rival} cannot run"
        report(name, f"{cpu:.4f} s, {ratio}", f"at least {least}x" if least else "")
        if agrees:
            report(
                "  agrees", f"{agreement(result.values, reference):.2%}", f"at least {agrees:.1%}"
            )
        if "tolerance" in settings and rival in found:
            report(
                "  agrees with heyoka",
                f"{agreement(result.values, found[rival][1]):.2%}",
                "at least 99%",
            )


DEFAULT_MAP = """
import json, sys, time, warnings, pendula
warnings.simplefilter("ignore")
lab, settings = pendula.load(sys.argv[1]), json.loads(sys.argv[2])
lab.map(**settings | {"size": 48})  # to compile
times = []
while len(times) < 3 and sum(times) < 3:
    begun = time.process_time()
    stats = lab.map(**settings).stats
    times.append(time.process_time() - begun)
print(json.dumps([min(times), stats["precision"], stats.get("tolerance")]))
"""


def against_fixed_steps(cases, most):
    """Each case is a scene and its map's settings. The two releases take turns."""
    with tempfile.TemporaryDirectory() as folder:
        earlier = {"PYTHONPATH": unpack_release(Path(folder))}
        for label, (scene, settings) in cases.items():
            command = "-P", "-c", DEFAULT_MAP, scene, json.dumps({"threads": 1, **settings})
            then = last_line(*command, **earlier)[0]
            now, precision, tolerance = last_line(*command)
            figure = f"{now:.2f} s / {then:.2f} s = {now / then:.2f}"
            report(f"{label}: {precision} at {tolerance:g}", figure, f"at most {most}")


def default():
    """The double pendulum's map with no settings: CPU time of the whole call, against fixed steps as they were"""
    backends = ("cpu", "gpu") if find_gpu() else ("cpu",)
    against_fixed_steps(
        {backend: ("double-pendulum", {"backend": backend}) for backend in backends}, 1
    )
    maps = {backend: pendula.load("double-pendulum").map(backend=backend) for backend in backends}
    rows, columns = np.random.default_rng(0).integers(800, size=(2, 2000))
    starts = zip(maps["cpu"].x[columns], maps["cpu"].y[rows], strict=True)
    true = np.array([first_flip(x, y, time=10) for x, y in starts])
    flips = np.isfinite(true)
    for backend, result in maps.items():
        right = np.abs(result.values[rows, columns][flips] / true[flips] - 1) <= 0.01
        report(
            f"{backend}: of {flips.sum()} flips by SciPy, within 1%",
            f"{right.mean():.1%}",
            "at least 99%",
        )


def gallery():
    """The same for every other scene's own map, at 256x256 on numba"""
    names = [
        name for name in catalogue.scene_names() if name not in ("double-pendulum", "phase-map")
    ]
    against_fixed_steps({name: (name, {"size": 256, "backend": "cpu"}) for name in names}, 2)


def host():
    """CPU time of a 4096x4096 map of one step, nearly all of it work around the steps"""
    for backend in ("cpu", "gpu") if find_gpu() else ("cpu",):
        for name, settings in (("flip", {}), ("no shortcuts", NO_SHORTCUTS)):
            result = product(repeats=5, size=4096, time=DT, backend=backend, **settings)
            report(f"{backend}, {name}", f"{result.stats['cpu_s']:.2f} s")


def traffic():
    """Between host and device, for each pixel of the map. Waits for more than one step depend on the device's speed"""
    cases = {
        "800x800 flips": {"size": 800},
        "4096x4096, one step": {"size": 4096, "time": DT, **NO_SHORTCUTS},
    }
    for name, settings in cases.items() if find_gpu() else ():
        product(repeats=1, backend="gpu", **settings)
        with counted_traffic() as counts:
            result = product(repeats=1, backend="gpu", **settings)
        out, back = (counts[key] / result.values.size for key in ("bytes out", "bytes back"))
        waits = f"{counts['waits']} waits in {result.stats['wall_s']:.2f} s, {counts['new buffers']} new buffers"
        report(name, f"{out:.3f} bytes out, {back:.3f} back; {waits}")


def cancel():
    """The longest time between two chances to cancel, in a 512x512 map of a chain with no shortcuts"""
    for backend in ("cpu", "gpu") if find_gpu() else ("cpu",):
        experiment, times = Experiment.of("chain", map={"size": 512, "measure": "value:theta1"}), []
        compute(MapPlan(experiment.changed(map={"size": 48}), backend))  # to compile
        compute(
            MapPlan(experiment, backend),
            Workers(1),
            lambda share, times=times: times.append(time.perf_counter()),
        )
        report(backend, f"{max(b - a for a, b in pairwise(times)):.3f} s", "at most 0.2 s")


def card():
    """Wall time from the request to an array on the host, against the peers. It needs a graphics card"""
    if not find_gpu() or find_gpu().is_software:
        return report("There is no card.", "")
    lab = pendula.load("double-pendulum")

    def own(**settings):
        def seconds():
            begun = time.perf_counter()
            lab.map(**CLASSIC, **settings)
            return time.perf_counter() - begun

        return min(seconds() for _ in range(5))

    def against(name, theirs, ours, least):
        report(name, f"{theirs:.4f} s / {ours:.4f} s = {theirs / ours:.1f}x", f"at least {least}x")

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "map.npy"
        for size, end, least in ((800, 10, 4), (4000, 10, 5), (2048, 100, 15)):
            theirs = min(
                last_line(PEERS / "plain_wgsl.py", size, end, output)["wall_s"] for _ in range(3)
            )
            against(
                f"plain_wgsl, {size}x{size} to {end} s", theirs, own(size=size, time=end), least
            )
        if importlib.util.find_spec("cupy"):
            theirs = last_line(PEERS / "plain_cuda.py", 4096, 10, output, "fast", "value")["wall_s"]
            against(
                "plain_cuda with fast math, 4096x4096, no shortcuts",
                theirs,
                own(size=4096, **NO_SHORTCUTS),
                0.9,
            )
    report("4000x4000, verified", f"{own(size=4000, verify=True):.2f} s", "at most 1 s")


def threads():
    """Wall time of a 2048x2048 map on numba; it needs every core idle"""
    lab = pendula.load("double-pendulum")
    pairs = [
        [lab.map(size=2048, backend="cpu", threads=count, **CLASSIC) for count in (1, cores())]
        for _ in range(3)
    ]
    one, many = (min(each.stats["wall_s"] for each in maps) for maps in zip(*pairs, strict=True))
    figure = f"{one:.3f} s / {many:.3f} s = {one / many:.2f}x"
    report(f"{cores()} threads against one", figure, "at least 1.8x on 2 cores, 13x on 16")
    report(
        "the same bits",
        str(all(a.values.tobytes() == b.values.tobytes() for a, b in pairs)),
        "True",
    )


def steps_a_second(values=None, **settings):
    stats = product(values, repeats=5, **NO_SHORTCUTS, **settings).stats
    return stats["steps"] / stats["cpu_s"]


def rigid():
    """Cost of a step"""
    cost = steps_a_second() / steps_a_second(RIGID)
    report("rigid arms with friction against point masses", f"{cost:.2f}x", "at most 1.3x")


def typed():
    """Cost of a step of a double pendulum typed as a [system], against the built-in one"""
    upper, lower = ([f"l{i}*sin(theta{i})", "0", f"-l{i}*cos(theta{i})"] for i in (1, 2))
    bodies = [
        {"mass": "m1", "position": upper},
        {"mass": "m2", "position": list(map(" + ".join, zip(upper, lower, strict=True)))},
    ]
    names, values = ["theta1", "theta2"], {"m1": 1, "m2": 1, "l1": 1, "l2": 1, "g": 9.81}
    labs = (
        pendula.build(names, values, angles=names, bodies=bodies),
        pendula.load("double-pendulum"),
    )
    for backend in ("cpu", "gpu") if find_gpu() else ("cpu",):
        settings = {"size": 128, "backend": backend, "threads": 1, **CLASSIC, **NO_SHORTCUTS}
        own, built_in = (min(lab.map(**settings).stats["cpu_s"] for _ in range(5)) for lab in labs)
        report(backend, f"{own / built_in:.2f}x", "at most 1.5x")


def multiplications_a_second(precision, vectors, depth):
    """The core's peak: fused multiply-adds on independent vectors, through the map's emitter and driver."""
    real, steps = FLOAT_TYPES[precision], 20_000
    lanes = vectors * VECTOR_BYTES // real().itemsize
    status, count, x = slots = [variable(name) for name in ("status", "count", "x")]
    for _ in range(depth):
        x = x * 0.5 + 1
    (routine,) = addresses(Program(slots, {"peak": [status, count + 1, x]}), precision, lanes)
    drive = lane_driver(precision).drive

    def seconds():
        records, held = np.zeros((2, len(slots), lanes), real), np.empty(lanes, np.int64)
        begun = time.process_time()
        drive(
            records[1:],
            routine,
            np.zeros(1, real),
            records[0],
            held,
            0,
            0,
            steps,
            STEPS_BETWEEN_SCANS,
        )
        return time.process_time() - begun

    return lanes * depth * steps / min(seconds() for _ in range(5))


def limit():
    """Steps a second against the peak rate of multiplications over the multiplications in a step"""
    for precision in FLOAT_TYPES:
        kernel = MapPlan(
            Experiment.of("double-pendulum", map={"dt": DT, **NO_SHORTCUTS}), "cpu", precision
        ).kernel
        count = sum(line[0] == "mul" for line in kernel.code.steps.routines["quick"].lines)
        # How many vectors fit the registers, and how long a chain can overlap the next, differ between processors.
        peak = max(
            multiplications_a_second(precision, n, depth) for n in (4, 8, 16) for depth in (25, 200)
        )
        most, rate = peak / count, steps_a_second(precision=precision)
        report(
            f"{precision}, {count} a step",
            f"{rate / 1e6:.0f} of {most / 1e6:.0f} million, {rate / most:.0%}",
        )


def verify():
    """Hard cases for fixed steps, against SciPy: the trusted pixels that are right, and the right ones kept"""
    for name, (lab, settings, truth) in HARD_CASES.items():
        result = lab().map(verify=True, **CLASSIC | settings)
        true = np.array([[truth(x, y) for x in result.x] for y in result.y])
        values = np.where(np.isnan(result.values), np.inf, result.values)
        allowed = np.maximum(0.01 * true, 2 * DT) if np.isinf(true).any() else 0.01 * np.ptp(true)
        with np.errstate(invalid="ignore"):
            right = (values == true) | (np.isfinite(true) & (np.abs(values - true) <= allowed))
        figure = f"{right[result.trusted].mean():.1%} and {result.trusted[right].mean():.1%}"
        figure += f", of {right.mean():.0%} right"
        report(name, figure, "at least 99% and 90%")


def compiling():
    """A fresh process with empty caches: seconds of `compile_s`, which includes loading numba or wgpu"""
    engines = {"numba": ("cpu", "false")}
    if find_gpu():
        engines |= {"wgpu": ("gpu", "false"), "wgpu, Mesa's cache off": ("gpu", "true")}
    for links, most in ((2, 5), (3, 5), (12, 20)):
        for name, (backend, off) in engines.items():
            with tempfile.TemporaryDirectory() as folder:
                stats = last_line(
                    "-m", "pendula", "map", "chain", "--set", f"links={links}", "--size", 64, "--time", 0.1,
                    "--backend", backend, "--stats", "-o", Path(folder) / "map.npy",
                    PENDULA_CACHE=folder, MESA_SHADER_CACHE_DIR=folder, MESA_SHADER_CACHE_DISABLE=off,
                )  # fmt: skip
            figure = f"{stats['compile_s']:.1f} s, then {stats['wall_s']:.2f} s to run"
            report(f"{links} coordinates, {name}", figure, f"at most {most} s")


def command():
    """Seconds for a whole command on every core, the first time and after that: now, and in the release"""
    commands = ("map double-pendulum -o m.png", "map four-bar --size 64 -o m.npy")
    with tempfile.TemporaryDirectory() as folder:
        versions = {"now": {}, "release": {"PYTHONPATH": unpack_release(Path(folder) / "tree")}}
        for source in (Path(folder, "tree"), PEERS.parents[1] / "app", PEERS.parents[1] / "scenes"):
            compileall.compile_dir(source, quiet=2)
        for words in commands:
            seconds = {name: [] for name in versions}
            for name in [*versions] * 3:
                cache = {"PENDULA_CACHE": str(Path(folder) / name / words.split()[1])}
                begun = time.perf_counter()
                subprocess.run(
                    [sys.executable, "-m", "pendula", *words.split()],
                    env=os.environ | versions[name] | cache, cwd=folder, check=True,
                )  # fmt: skip
                seconds[name].append(time.perf_counter() - begun)
            for when, rounds in (("first", slice(1)), ("again", slice(1, None))):
                now, release = (min(seconds[name][rounds]) for name in versions)
                report(
                    f"{words}, {when}", f"{now:.2f} s, {release:.2f} s, ratio {now / release:.2f}"
                )


def memory():
    """Peak of what Python and NumPy allocate, less the result; compiled code allocates nothing"""
    product(repeats=1, size=8)
    for size in (1024, 4096):
        tracemalloc.start()
        result = product(repeats=1, size=size, time=0.05)
        report(
            f"{size}x{size}",
            f"{(tracemalloc.get_traced_memory()[1] - result.values.nbytes) / 1e6:.1f} MB",
        )
        tracemalloc.stop()


def colours():
    """Colouring the flip map with NumPy, and making its relief, on one thread."""
    experiment = Experiment.of("phase-map", map={"size": 400})
    plan = MapPlan(experiment, "cpu")
    small = compute(plan).values
    theme = THEMES["dark"]
    plain = MapColouring.of(small, plan.measure, experiment.map, experiment.labels, theme)
    shaded = plain._replace(shading=1)
    plane = MapPlane(small.shape, flat=False)

    def relief(values):
        plane.heights = relief_heights(values, plain, values.shape)
        plane.mesh(np.zeros(2), np.ones(2))

    for side in (800, 3200):
        values = np.tile(small, (side // len(small),) * 2)
        works = {"plain": plain.paint, "shaded": shaded.paint, "relief": relief}
        times = least_times({name: partial(work, values) for name, work in works.items()}, 3)
        for name, seconds in times.items():
            report(f"{side}x{side}, {name}", f"{1e3 * seconds:.0f} ms")


if __name__ == "__main__":
    gpu = find_gpu()
    print(
        f"CPU: {llvm.get_host_cpu_name()}, AVX-512: {HAS_AVX512}. Adapter: {gpu.name if gpu else None}"
    )
    run_sections(
        yardstick,
        default,
        gallery,
        host,
        traffic,
        cancel,
        card,
        threads,
        rigid,
        typed,
        limit,
        verify,
        compiling,
        command,
        memory,
        colours,
    )
