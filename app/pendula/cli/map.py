"""`pendula map`."""

import json
from pathlib import Path
from typing import Annotated

from pendula.cli.options import (
    Assignments,
    ControllerFile,
    FontSize,
    Source,
    Stats,
    Text,
    Width,
    XAxis,
    YAxis,
    experiment_from,
    option,
    output_option,
    switch,
)

MEASURES_HELP = (
    "flip, flip:NAME, flip:any, when:CONDITION, value:FORMULA, angles, angles:NAME,NAME, "
    "recovery, lyapunov or energy-error."
)


def phase_map(
    source: Source,
    outputs: Annotated[list[Path], output_option(".png, .svg, .pdf or .npy. May repeat.")],
    size: Annotated[Text, option("--size", "N|WxH", "In pixels: 800.")] = None,
    time: Annotated[Text, option("--time", "T", "How long each pixel runs: 10.")] = None,
    dt: Annotated[
        Text, option("--dt", "H", "Take fixed steps of rk4, in place of adaptive ones.")
    ] = None,
    tolerance: Annotated[
        Text, option("--tolerance", "E", "Of adaptive steps. By default tried out.")
    ] = None,
    x: XAxis = None,
    y: YAxis = None,
    measure: Annotated[Text, option("--measure", "M", MEASURES_HELP)] = None,
    backend: Annotated[str, option("--backend", "B", "auto, gpu or cpu.")] = "auto",
    precision: Annotated[
        Text, option("--precision", "P", "f32 or f64. By default f32, if it holds.")
    ] = None,
    threads: Annotated[Text, option("--threads", "N", "By default one a core.")] = None,
    verify: Annotated[
        bool, switch("--verify", "Veil what a far more accurate run contradicts.")
    ] = False,
    bare: Annotated[bool, switch("--bare", "Only the pixels: no axes or colour bar.")] = False,
    supersample: Annotated[
        Text, option("--supersample", "N", "Colour each pixel from N x N samples.")
    ] = None,
    scheduler: Annotated[
        Text, option("--scheduler", "ADDRESS", "Spread the tiles over a Dask cluster.")
    ] = None,
    width: Width = None,
    font_size: FontSize = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
    stats: Stats = False,
) -> None:
    """Compute a phase map. One that was killed goes on from its finished tiles."""
    from pendula.api.maps import plan_map
    from pendula.experiment.paper import notice_no_figure
    from pendula.files.output import FIGURE

    settings = {
        "size": size,
        "time": time,
        "dt": dt,
        "tolerance": tolerance,
        "precision": precision,
        "x": x,
        "y": y,
        "measure": measure,
        "verify": verify or None,  # leaving the flag out keeps what the source says
        "supersample": supersample,
    }
    figure = {"width": width, "font_size": font_size}
    experiment = experiment_from(source, assignments, controller, map=settings, figure=figure)
    if bare or not any(FIGURE.is_promised_by(output) for output in outputs):
        notice_no_figure(**figure)
    job = plan_map(experiment, backend, threads, scheduler)
    statistics = job.save(outputs, bare)
    job.finish()
    if stats:
        print(json.dumps(statistics))
