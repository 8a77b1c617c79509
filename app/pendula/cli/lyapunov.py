import json
from typing import Annotated

from pendula.cli.shared import Assignments, Json, Source, experiment_from, option
from pendula.progress import progress_bar


def command(
    source: Source,
    time: Annotated[str, option("--time", "T", "How long to run, in seconds.")],
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Compute the Lyapunov spectrum."""
    from pendula.analysis.lyapunov import spectrum_after

    experiment = experiment_from(source, assignments)
    with progress_bar("Running") as progress:
        exponents, uncertainty = spectrum_after(experiment, time, progress)
    if as_json:
        print(json.dumps({"exponents": exponents.tolist(), "uncertainty": uncertainty.tolist()}))
        return
    form = ".5f" if experiment.tempo == 1 else ".4e"
    for number, (exponent, doubt) in enumerate(zip(exponents, uncertainty, strict=True), 1):
        print(f"{number:>3}  {exponent:+{form}} ± {doubt:{form}} /s")
    print(f"sum  {exponents.sum():+z{form}} /s")
