import json
from pathlib import Path
from typing import Annotated

import typer

from pendula.cli.shared import Assignments, Source, Stats, experiment_from, option, progress_bar


def command(
    source: Source,
    outputs: Annotated[list[Path], typer.Option("-o", "--output", metavar="FILE", help=".png or .npy. May repeat.")],
    size: Annotated[str | None, option("--size", "N|WxH", "In pixels: 800.")] = None,
    time: Annotated[str | None, option("--time", "T", "How long each pixel runs: 10.")] = None,
    dt: Annotated[str | None, option("--dt", "H", "The step: 0.005.")] = None,
    x: Annotated[str | None, option("--x", "NAME=A:B", "A coordinate, rate or parameter, and its range.")] = None,
    y: Annotated[str | None, option("--y", "NAME=A:B", "The same, upwards.")] = None,
    measure: Annotated[
        str | None,
        option("--measure", "M", "flip, flip:NAME, flip:any, when:CONDITION, value:FORMULA, lyapunov or energy-error."),
    ] = None,
    backend: Annotated[str, option("--backend", "B", "auto, gpu or cpu.")] = "auto",
    precision: Annotated[str, option("--precision", "P", "f32 or f64. By default f32, where that is enough.")] = "auto",
    threads: Annotated[str | None, option("--threads", "N", "By default one a core.")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Veil what does not survive f64 at half the step.")] = False,
    bare: Annotated[bool, typer.Option("--bare", help="Only the pixels: no axes or colour bar.")] = False,
    assignments: Assignments = None,
    stats: Stats = False,
) -> None:
    """Compute a phase map."""
    from dataclasses import replace

    import numpy as np

    from pendula.files.map_figure import map_picture
    from pendula.files.output import check_output, replacing
    from pendula.files.pictures import save_picture
    from pendula.maps.compute import compute
    from pendula.maps.plan import MapPlan
    from pendula.simulation.experiment import Snapshot

    flags: dict[str, object] = {"size": size, "time": time, "dt": dt, "x": x, "y": y, "measure": measure}
    experiment = experiment_from(source, assignments, map=flags | {"verify": verify or None})
    plan = MapPlan(experiment, backend, precision)
    for output in outputs:
        check_output(output, (".png", ".npy"))
    with progress_bar("Mapping") as progress:
        result = compute(plan, threads, progress)
    for output in outputs:
        if output.suffix.lower() == ".npy":
            with replacing(output) as file:
                np.save(file, result.values)
        else:
            as_map = replace(experiment.showing("map"), snapshot=Snapshot(experiment.map["time"], {}))
            save_picture(output, map_picture(plan, result, bare), as_map)
    if stats:
        print(json.dumps(result.stats))
