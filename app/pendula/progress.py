"""A progress bar on a terminal or in a notebook. It appears only once the work has proved long, and leaves no trace."""

import html
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

Progress = Callable[[float], None]  # told the share that is done; may raise to cancel

PATIENCE, PAUSE = 1.0, 0.2  # seconds before the bar appears, and between its updates


def ipython() -> Any:
    """The shell that runs this program, or None."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def in_notebook() -> bool:
    return hasattr(ipython(), "kernel")


@contextmanager
def progress_bar(title: str, hidden: bool = False) -> Iterator[Progress]:
    """For work that says how far it is, from any thread."""
    done = [0.0]
    with watching(title, lambda: done[0], hidden):
        yield lambda share: done.__setitem__(0, share)


@contextmanager
def watching(title: str, share: Callable[[], float], hidden: bool = False) -> Iterator[None]:
    """For work that can be asked. A thread draws the bar, so it shows while code is compiled too."""
    if hidden or not (in_notebook() or (sys.stderr and sys.stderr.isatty())):
        yield
        return
    finished = threading.Event()

    def watch() -> None:
        if not finished.wait(PATIENCE):
            with (_notebook_bar if in_notebook() else _terminal_bar)(title) as show:
                while not finished.is_set():
                    show(share())
                    finished.wait(PAUSE)

    watcher = threading.Thread(
        target=copy_context().run, args=[watch], daemon=True
    )  # the context names the cell
    try:
        watcher.start()
        yield
    finally:
        finished.set()
        watcher.join()


@contextmanager
def _terminal_bar(title: str) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    words = progress.TextColumn(
        "{task.description}", markup=False
    )  # a title may hold a file's name
    columns = (
        words,
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share, refresh=True)


@contextmanager
def _notebook_bar(title: str) -> Iterator[Progress]:
    """Plain HTML, since rich's bar is a widget, which a saved notebook goes on referring to."""
    from IPython.display import display

    def shown(share: float) -> dict[str, str]:
        bar = (
            f'<progress value="{share:.3f}" style="width: 20em; vertical-align: middle"></progress>'
        )
        return {
            "text/html": f"{html.escape(title)} {bar} {share:.0%}",
            "text/plain": f"{title} {share:.0%}",
        }

    output = display(shown(0), raw=True, display_id=True)
    try:
        yield lambda share: output.update(shown(share), raw=True)
    finally:
        output.update({"text/html": "", "text/plain": ""}, raw=True)
