"""Export Run as CSV."""

from collections.abc import Iterator

from PyQt6.QtWidgets import QWidget

from pendula.errors import InputError
from pendula.files.output import TABLE, writing
from pendula.files.tables import write_table
from pendula.progress import Progress
from pendula.simulation.run import Columns
from pendula.window.state.session import Session
from pendula.window.widgets.dialogs import ask_where_to_save


def export_table(parent: QWidget, session: Session) -> None:
    """The run so far, through every change made in flight."""
    player = session.motion
    if player is None:
        raise InputError("A map has no trajectory to export. Open one of its pixels first.")
    experiment = player.experiment
    if not (path := ask_where_to_save(parent, experiment.name, [TABLE], experiment)):
        return
    names, end = player.playback.run.columns, player.time
    blocks = player.playback.table(0.01 * session.tempo)

    def work(progress: Progress) -> None:
        def rows() -> Iterator[Columns]:
            for block in blocks:
                progress(block["t"][-1:].sum() / (end or 1))
                yield block

        with writing(path, TABLE, experiment) as file:
            write_table(file, names, rows())

    session.write(path, work)
