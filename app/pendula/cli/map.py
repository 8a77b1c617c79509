import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from pendula.cli.shared import (
    Assignments,
    ControllerFile,
    Source,
    Stats,
    XAxis,
    YAxis,
    experiment_from,
    option,
)
from pendula.progress import progress_bar


def command(
    source: Source,
    outputs: Annotated[
        list[Path],
        typer.Option(
            "-o", "--output", metavar="FILE", help=".png, .svg, .pdf or .npy. May repeat."
        ),
    ],
    size: Annotated[str | None, option("--size", "N|WxH", "In pixels: 800.")] = None,
    time: Annotated[str | None, option("--time", "T", "How long each pixel runs: 10.")] = None,
    dt: Annotated[
        str | None, option("--dt", "H", "Take fixed steps of rk4, in place of adaptive ones.")
    ] = None,
    tolerance: Annotated[
        str | None, option("--tolerance", "E", "Of adaptive steps. By default tried out.")
    ] = None,
    x: XAxis = None,
    y: YAxis = None,
    measure: Annotated[
        str | None,
        option(
            "--measure",
            "M",
            "flip, flip:NAME, flip:any, when:CONDITION, value:FORMULA, lyapunov or energy-error.",
        ),
    ] = None,
    backend: Annotated[str, option("--backend", "B", "auto, gpu or cpu.")] = "auto",
    precision: Annotated[
        str | None, option("--precision", "P", "f32 or f64. By default f32, if it holds.")
    ] = None,
    threads: Annotated[str | None, option("--threads", "N", "By default one a core.")] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Veil what a far more accurate run contradicts.")
    ] = False,
    bare: Annotated[
        bool, typer.Option("--bare", help="Only the pixels: no axes or colour bar.")
    ] = False,
    supersample: Annotated[
        str | None, option("--supersample", "N", "Colour each pixel from N x N samples.")
    ] = None,
    scheduler: Annotated[
        str | None, option("--scheduler", "ADDRESS", "Spread the tiles over a Dask cluster.")
    ] = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
    stats: Stats = False,
) -> None:
    """Compute a phase map. One that was killed goes on from its finished tiles."""
    from pendula.export import map_figure
    from pendula.files.output import ARRAY, FIGURE, check_output
    from pendula.maps.compute import compute
    from pendula.maps.plan import MapPlan, notice_if_slow
    from pendula.maps.sweep import Workers
    from pendula.maps.tiles import TileStore

    flags: dict[str, object] = {
        "size": size,
        "time": time,
        "dt": dt,
        "tolerance": tolerance,
        "precision": precision,
        "x": x,
        "y": y,
        "measure": measure,
    }
    experiment = experiment_from(
        source,
        assignments,
        controller,
        map=flags | {"verify": verify or None, "supersample": supersample},
    )
    notice_if_slow(experiment)
    plan = MapPlan(experiment, backend, experiment.map.precision, remote=bool(scheduler))
    factor = experiment.map.supersample
    fine = map_figure.finer_plan(plan, factor) if factor > 1 else None
    pictures = [
        output for output in outputs if check_output(output, [FIGURE, ARRAY], experiment) is FIGURE
    ]
    store = TileStore()
    workers = Workers.of(threads, scheduler, store)

    with progress_bar("Mapping") as progress:
        result = compute(plan, workers, progress)
    for output in set(outputs) - set(pictures):
        map_figure.save_array(output, result.values, experiment)
    figures = result.stats
    if pictures:
        colouring, trusted = map_figure.colouring_of(plan, result.values), result.trusted
        if fine:
            del result  # a poster has no room for both it and the sums
            with progress_bar("Supersampling") as progress:
                bands = map_figure.supersampled(fine, factor, colouring, trusted, workers, progress)
        else:
            bands = map_figure.plain(colouring, result.values, trusted)
            del result
        pixels = map_figure.map_pixels(plan, bands)
        del bands, trusted  # nor for those and the figure
        for output in pictures:
            map_figure.save_map(output, plan, colouring, pixels, bare)
    if store.reused:
        print(
            f"Resumed: {store.reused} finished tiles were taken from an earlier run.",
            file=sys.stderr,
        )
    store.clear()
    if stats:
        print(json.dumps(figures))
