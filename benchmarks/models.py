"""The validity, accuracy, size and time of models. Usage: python benchmarks/models.py [SECTION ...]

It needs Khronos' validator, which `python3 run.py test` installs.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pendula
from measuring import report, run_sections
from pendula.experiment import catalogue
from pendula.experiment.pacing import paced
from pendula.files.sources import open_source
from pendula.players.base import view_of
from pendula.simulation.run import Run
from pendula.views.drawing.drawables import Solid
from support.gltf import Model, complaints

LENGTH = 2  # s of each scene
CHECKS = 60  # at keys, and as many between them
VERTICES = 40  # of each solid that are compared


def solids_in(drawables):
    """The matrix and mesh of each part, without the arrows, for which no keys are added."""
    for drawable in drawables:
        if isinstance(drawable, Solid) and not drawable.is_stand and not drawable.is_arrow:
            for matrix, mesh in solids_in(drawable.members):
                yield drawable.matrix @ matrix, mesh
            if not drawable.members:
                yield drawable.matrix, drawable.mesh


def pose_errors(source, model, times):
    """The furthest that a vertex is from where a run of its own puts it, over the scene's size.

    It gives two: for the rigid parts, and for those that bend.
    """
    experiment = paced(open_source(source))
    view = view_of(experiment)
    size = view.framing.size
    trial = Run(experiment)
    trial.play([experiment.run.speed * times[-1]])  # to find where any `until` stops it
    rows = Run(experiment).sample(np.minimum(experiment.run.speed * times, trial.time))
    by_count = {}
    bends = {}
    for name in model.mesh_names:
        if model.parents.get(name) not in ("trails", "lines"):
            vertices = model.vertices(name, times)
            count = vertices.shape[1]
            by_count.setdefault(count, []).append(vertices[:, :: 1 + count // VERTICES])
            bends.setdefault(count, []).append("weights" in model.nodes[name])
    by_count = {count: np.stack(meshes, axis=1) for count, meshes in by_count.items()}
    worst = np.zeros(2)
    for index in range(len(times)):
        row = {name: float(column[index]) for name, column in rows.items()}
        for matrix, mesh in solids_in(view.drawables(row)):
            count = len(mesh.vertices)
            true = mesh.vertices[:: 1 + count // VERTICES] @ matrix[:3, :3].T + matrix[:3, 3]
            misses = np.linalg.norm(by_count[count][index] - true, axis=2).max(axis=1)
            kind = int(bends[count][misses.argmin()])
            worst[kind] = max(worst[kind], misses.min())
    return worst / size


def check(source, folder):
    lab = pendula.load(source)
    paths = [folder / "still.glb"]
    lab.save_model(paths[0], 1)
    if lab.settings["view"]["show"] == "map":
        report(source, f"{len(complaints(*paths)[0])} complaints, still only")
        return
    paths.append(folder / "animated.glb")
    begun = time.process_time()
    lab.record(paths[1], LENGTH)
    seconds = time.process_time() - begun
    model = Model(paths[1])
    tracks = [times for (name, _), (times, _) in model.keys.items() if "arrow" not in name]
    keys = max(tracks, key=len)
    random = np.random.default_rng(0)
    chosen = np.unique(random.integers(len(keys) - 1, size=CHECKS))
    at_keys, bent_at_keys = pose_errors(source, model, keys[chosen])
    # Keys crowd round an impact, so half of the moments are drawn from the gaps.
    in_gaps = (keys[chosen] + keys[chosen + 1]) / 2
    in_gaps = in_gaps[np.diff(keys)[chosen] > 5e-5]  # a narrower one holds a jump
    moments = np.union1d(in_gaps, random.uniform(0, LENGTH, CHECKS))
    between, bent_between = pose_errors(source, model, moments)
    bent = max(bent_at_keys, bent_between)
    found = [issue for issues in complaints(*paths) for issue in issues]
    print(
        f"  {source:<28} {len(found):>10} {at_keys:>9.1e} {between:>9.1e} {bent:>9.1e} "
        f"{len(keys):>6} {paths[1].stat().st_size / 1e6:>6.2f} {seconds:>6.1f}",
        *{issue["code"] for issue in found},
        flush=True,
    )


def check_all(sources):
    print(f"  {'':<28} complaints   at keys   between   bending   keys     MB  CPU s")
    with tempfile.TemporaryDirectory() as folder:
        for source in sources:
            check(source, Path(folder))


def first_scenes():
    """2 s of each scene: the validator's errors and warnings, and the pose's error (to be 1e-4)."""
    check_all(catalogue.scene_names()[::2])


def other_scenes():
    """The same, for the other half of the scenes."""
    check_all(catalogue.scene_names()[1::2])


def lengths():
    """The size and CPU time of longer models."""
    cases = [("double-pendulum", 20), ("double-pendulum", 120), ("double-pendulum:fan", 10)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "a.glb"
        pendula.load("double-pendulum").record(path, 0.1)
        for source, length in cases:
            begun = time.process_time()
            pendula.load(source).record(path, length)
            figure = f"{path.stat().st_size / 1e6:.1f} MB, {time.process_time() - begun:.1f} s"
            report(f"{source}, {length} s", figure)


if __name__ == "__main__":
    run_sections(first_scenes, other_scenes, lengths)
