import json
from typing import Annotated

import typer

from pendula.cli.shared import Assignments, Json, Source, experiment_from, option
from pendula.errors import notice


def command(
    source: Source,
    q: Annotated[
        str | None, option("--q", "A,B,...", "LQR weights on the state: a list or a matrix.")
    ] = None,
    r: Annotated[str | None, option("--r", "R", "The same on the inputs: 1.")] = None,
    on: Annotated[
        list[str] | None,
        option("--input", "NAME", "An input, or a coordinate to push. May repeat."),
    ] = None,
    steady: Annotated[
        bool, typer.Option("--steady", help="About the start as it is, for a steady motion.")
    ] = False,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Linearise about the target, the nearest equilibrium or a steady motion, with the controller off."""
    import numpy as np

    from pendula.analysis.modes import Linearisation
    from pendula.analysis.poles import freedom_text, mode_text, poles_text

    found = Linearisation(experiment_from(source, assignments), on, steady)
    summary = found.summary(q, r)
    notice(*found.notices, *found.advice)
    if as_json:
        print(json.dumps(summary))
        return
    texts = {"state": ", ".join(found.state), "poles": poles_text(found.poles)}
    if closed := summary.get("closed_loop_poles"):
        summary["closed loop"] = poles_text(complex(*pole) for pole in closed)
    if multipliers := summary.get("multipliers"):
        texts["multipliers"] = poles_text(complex(*each) for each in multipliers)
    if waiting := summary.get("waiting_gain"):
        summary["on waiting"] = np.squeeze(waiting)
    model = "state", "equilibrium", "A", "B", "poles", "multipliers", "frequencies"
    for name in (*model, "design", "gain", "on waiting", "closed loop"):
        if (value := (summary | texts).get(name)) is not None:
            head = f"{name + ':':<13}"
            text = (
                value
                if isinstance(value, str)
                else np.array2string(np.array(value), 200, 6, None, prefix=head)
            )
            print(head + text)
    print(f"{'freedom:':<13}{freedom_text(found.degrees_of_freedom)}")
    for number, shape in enumerate(found.shapes, 1):
        print(f"{f'mode {number}:':<13}{mode_text(shape.pole)}: {found.shape_text(shape)}")
    print(f"{'B is for:':<13}{found.inputs_text(str)}")
