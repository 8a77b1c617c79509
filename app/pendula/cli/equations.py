from typing import Annotated

import typer

from pendula.cli.shared import Assignments, Source, experiment_from


def command(
    source: Source,
    latex: Annotated[
        bool, typer.Option("--latex", help="Print LaTeX, to paste into a document.")
    ] = False,
    assignments: Assignments = None,
) -> None:
    """Print the equations of motion."""
    from pendula.api import Lab

    equations = Lab(experiment_from(source, assignments)).equations()
    print(equations.latex() if latex else equations)
