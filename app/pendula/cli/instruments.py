"""`pendula lyapunov`, `section`, `bifurcation` and `linearize`."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

from pendula.cli.options import (
    Assignments,
    ControllerFile,
    FontSize,
    Json,
    Output,
    Source,
    TableOutput,
    Text,
    Width,
    experiment_from,
    option,
    switch,
    table_file,
)

if TYPE_CHECKING:
    from pendula.analysis.modes.linearisation import Linearisation

At = Annotated[Text, option("--at", "NAME=VALUE", "Where NAME rises through VALUE, or t=PERIOD.")]
FigureSize = Annotated[Text, option("--size", "WxH", "Of a picture: 1400x1000.")]


def lyapunov(
    source: Source,
    time: Annotated[str, option("--time", "T", "How long to run, in seconds.")],
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Compute the Lyapunov spectrum."""
    from pendula.api import Lab

    experiment = experiment_from(source, assignments)
    spectrum = Lab(experiment).lyapunov(time)
    if as_json:
        print(json.dumps({name: array.tolist() for name, array in spectrum.items()}))
        return
    exponents = spectrum["exponents"]
    # The tempo is the simulated time that stands for a second. It is not 1 for a very fast or slow
    # system, whose exponents need a power of ten.
    is_on_human_scale = experiment.tempo == 1
    form = ".5f" if is_on_human_scale else ".4e"
    for index, exponent in enumerate(exponents):
        uncertainty = spectrum["uncertainty"][index]
        print(f"{index + 1:>3}  {exponent:+{form}} ± {uncertainty:{form}} /s")
    print(f"sum  {exponents.sum():+z{form}} /s")


def section(
    source: Source,
    time: Annotated[
        Text, option("--time", "T", "The end time, in seconds, unless SOURCE has one.")
    ] = None,
    at: At = None,
    orbits: Annotated[
        Text, option("--orbits", "N", "Add others of the same energy, up to N in all.")
    ] = None,
    x: Annotated[Text, option("--x", "NAME", "The column across a picture.")] = None,
    y: Annotated[Text, option("--y", "NAME", "The column up it.")] = None,
    size: FigureSize = None,
    width: Width = None,
    font_size: FontSize = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
    output: TableOutput = None,
) -> None:
    """Write a Poincaré section as CSV, or draw it as a .png, .svg or .pdf."""
    from pendula.api.runs import sectioning
    from pendula.experiment.paper import notice_no_figure
    from pendula.export.figures import save_section
    from pendula.files.output import FIGURE, TABLE, check_output
    from pendula.files.tables import write_table

    settings: dict[str, object] = {"time": time, "x": x, "y": y, "size": size, "orbits": orbits}
    if orbits is not None:
        settings["starts"] = ()  # those that the source stored are replaced
    figure = {"width": width, "font_size": font_size}
    experiment = experiment_from(
        source, assignments, controller, view={"section": at}, section=settings, figure=figure
    )
    is_figure = output and check_output(output, [TABLE, FIGURE], experiment) is FIGURE
    if not is_figure:
        notice_no_figure(**figure)
    with sectioning(experiment, hide_progress=not output) as crossings:
        if output and is_figure:
            for _ in crossings.rows():  # reading the rows computes the points
                pass
            save_section(output, crossings.stored(), crossings.points)
        else:
            with table_file(output, experiment) as file:
                write_table(file, crossings.names, crossings.rows())


def bifurcation(
    source: Source,
    output: Output,
    over: Annotated[Text, option("--over", "NAME=A:B", "The parameter, and its range.")] = None,
    of: Annotated[Text, option("--of", "NAME", "The column to plot.")] = None,
    at: At = None,
    time: Annotated[
        Text, option("--time", "T", "Of each run. Half is left out. By default until it settles.")
    ] = None,
    count: Annotated[Text, option("--count", "N", "How many values: 400.")] = None,
    hysteresis: Annotated[
        bool | None,
        switch("--hysteresis/--no-hysteresis", "Sweep up, then down, without restarting."),
    ] = None,
    size: FigureSize = None,
    width: Width = None,
    font_size: FontSize = None,
    assignments: Assignments = None,
) -> None:
    """Draw a bifurcation diagram as a .png, .svg or .pdf, or write it as .csv.

    SOURCE may hold its settings.
    """
    from pendula.api import Lab
    from pendula.experiment.paper import notice_no_figure
    from pendula.files.output import FIGURE, TABLE, check_output

    settings = {
        "over": over,
        "of": of,
        "time": time,
        "count": count,
        "size": size,
        "hysteresis": hysteresis,
    }
    figure = {"width": width, "font_size": font_size}
    experiment = experiment_from(
        source, assignments, view={"section": at}, bifurcation=settings, figure=figure
    )
    if check_output(output, [FIGURE, TABLE], experiment) is TABLE:
        notice_no_figure(**figure)
    Lab(experiment).bifurcation().save(output)


def linearize(
    source: Source,
    q: Annotated[
        Text, option("--q", "A,B,...", "LQR weights on the state: a list or a matrix.")
    ] = None,
    r: Annotated[Text, option("--r", "R", "The same on the inputs: 1.")] = None,
    inputs: Annotated[
        list[str] | None,
        option("--input", "NAME", "An input, or a coordinate to push. May repeat."),
    ] = None,
    steady: Annotated[
        bool, switch("--steady", "About the start as it is, for a steady motion.")
    ] = False,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Linearise about the target, the nearest equilibrium or a steady motion.

    The controller is off.
    """
    from pendula.api.runs import linearised

    model = linearised(experiment_from(source, assignments), inputs, steady)
    summary = model.summary(q, r)
    if as_json:
        print(json.dumps(summary))
    else:
        _print_linear_model(model, summary)


def _print_linear_model(model: "Linearisation", summary: dict[str, Any]) -> None:
    """Print the matrices and poles, any LQR design, and the modes, under one label each.

    `summary` is the model's own, as `--json` prints it. The row "on waiting" has the gains on the
    commands that a delay still holds back.
    """
    import numpy as np

    from pendula.analysis.modes.poles import freedom_text, mode_text, poles_text

    def pairs_text(pairs: Iterable[list[float]]) -> str:
        return poles_text(complex(real, imaginary) for real, imaginary in pairs)

    _print_row("state", ", ".join(model.state))
    for name in ("equilibrium", "A", "B"):
        _print_row(name, summary[name])
    _print_row("poles", poles_text(model.poles))
    if summary.get("multipliers"):
        _print_row("multipliers", pairs_text(summary["multipliers"]))
    for name in ("frequencies", "design", "gain"):
        if summary.get(name) is not None:
            _print_row(name, summary[name])
    if summary.get("waiting_gain"):
        _print_row("on waiting", np.squeeze(summary["waiting_gain"]))
    if summary.get("closed_loop_poles"):
        _print_row("closed loop", pairs_text(summary["closed_loop_poles"]))
    _print_row("freedom", freedom_text(model.degrees_of_freedom))
    for number, shape in enumerate(model.shapes, 1):
        _print_row(f"mode {number}", f"{mode_text(shape.pole)}: {model.shape_text(shape)}")
    _print_row("B is for", model.inputs_text(str))


def _print_row(name: str, value: Any) -> None:
    """Print text or an array after its label. A matrix's rows line up under each other."""
    import numpy as np

    label = f"{name}:".ljust(13)
    if not isinstance(value, str):
        value = np.array2string(np.array(value), max_line_width=200, precision=6, prefix=label)
    print(label + value)
