"""A progress bar on a terminal or in a notebook.

It appears only once the work has proved long, and it leaves no trace.
"""

import html
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

Progress = Callable[[float], None]  # is told the fraction that is done, and may raise to cancel

DELAY = 1.0  # s before the bar appears
UPDATE_INTERVAL = 0.2  # s


def ipython() -> Any:
    """Give the IPython shell that runs this program, or None."""
    if "IPython" not in sys.modules:
        return None
    return sys.modules["IPython"].get_ipython()


def in_notebook() -> bool:
    """Say whether this program is a notebook's kernel."""
    return hasattr(ipython(), "kernel")


@contextmanager
def progress_bar(title: str, hidden: bool = False) -> Iterator[Progress]:
    """Show a bar for work that reports how far it is, from any thread.

    Args:
        title: The words beside the bar.
        hidden: Show nothing.

    Yields:
        The function to report to.
    """
    done = 0.0

    def report(fraction: float) -> None:
        nonlocal done
        done = fraction

    with watching(title, lambda: done, hidden):
        yield report


@contextmanager
def watching(
    title: str, fraction_done: Callable[[], float], hidden: bool = False
) -> Iterator[None]:
    """Show a bar for work that can be asked how far it is.

    A thread draws the bar, so that it also shows while code is being compiled.

    Args:
        title: The words beside the bar.
        fraction_done: Gives how far the work is, from 0 to 1.
        hidden: Show nothing.
    """
    if in_notebook():
        bar = _notebook_bar
    elif sys.stderr and sys.stderr.isatty():
        bar = _terminal_bar
    else:
        hidden = True
    if hidden:
        yield
        return
    finished = threading.Event()

    def draw() -> None:
        if finished.wait(DELAY):
            return
        with bar(title) as show:
            while not finished.is_set():
                show(fraction_done())
                finished.wait(UPDATE_INTERVAL)

    # The context tells a notebook which cell the bar belongs to.
    drawer = threading.Thread(target=copy_context().run, args=[draw], daemon=True)
    try:
        drawer.start()
        yield
    finally:
        finished.set()
        drawer.join()


@contextmanager
def _terminal_bar(title: str) -> Iterator[Progress]:
    """Draw a bar on standard error, and yield the function that moves it."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),  # it may hold a file's name
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    with bar:
        task = bar.add_task(title, total=1)
        yield lambda fraction: bar.update(task, completed=fraction, refresh=True)


@contextmanager
def _notebook_bar(title: str) -> Iterator[Progress]:
    """The same in plain HTML. Rich's bar is a widget, which a saved notebook would refer to."""
    from IPython.display import display

    def shown(fraction: float) -> dict[str, str]:
        style = "width: 20em; vertical-align: middle"
        bar = f'<progress value="{fraction:.3f}" style="{style}"></progress>'
        return {
            "text/html": f"{html.escape(title)} {bar} {fraction:.0%}",
            "text/plain": f"{title} {fraction:.0%}",
        }

    output = display(shown(0), raw=True, display_id=True)
    try:
        yield lambda fraction: output.update(shown(fraction), raw=True)
    finally:
        output.update({"text/html": "", "text/plain": ""}, raw=True)
