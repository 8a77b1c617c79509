import json
from typing import Annotated

from pendula.cli.shared import Assignments, Json, Source, experiment_from, option
from pendula.errors import notice


def command(
    source: Source,
    q: Annotated[str | None, option("--q", "A,B,...", "LQR weights on the coordinates, then the rates.")] = None,
    r: Annotated[str | None, option("--r", "R", "LQR weight on the input: 1.")] = None,
    on: Annotated[list[str] | None, option("--input", "NAME", "A coordinate that an input pushes. May repeat.")] = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Linearise about the nearest equilibrium, with the controller off."""
    import numpy as np

    from pendula.analysis.modes import Linearisation, poles_text

    found = Linearisation(experiment_from(source, assignments), on)
    summary = found.summary(q, r)
    notice(*found.notices)
    if as_json:
        print(json.dumps(summary))
        return
    for name, value in (summary | {"state": ", ".join(found.state), "poles": poles_text(found.poles)}).items():
        head = f"{name + ':':<13}"
        print(head + (value if isinstance(value, str) else np.array2string(np.array(value), 200, 6, None, prefix=head)))
