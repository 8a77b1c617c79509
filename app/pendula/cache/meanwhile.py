"""Has another process, on another core, put a kept function's result on the disk."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar

from pendula.cache.kept import is_in_memory, is_on_disk
from pendula.threads import NO_CONSOLE, module_command

Result = TypeVar("Result")

_children: dict[Callable[[], Any], subprocess.Popen[bytes]] = {}  # by the function that each calls


@contextmanager
def made_meanwhile(function: Callable[[], Any]) -> Iterator[None]:
    """While the block runs, have a child call a kept `function`, unless its result is there.

    This only saves time. If the child fails, the function's next caller does the work itself.
    """
    if function in _children or is_in_memory(function) or is_on_disk(function):
        yield
        return
    command = module_command(__name__, function.__module__, function.__name__)
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, creationflags=NO_CONSOLE
    ) as child:
        try:
            _children[function] = child
            yield
            child.wait()
        finally:
            _children.pop(function, None)
            child.kill()


def awaited(function: Callable[[], Result]) -> Result:
    """Call a kept `function`, once any child that `made_meanwhile` gave it to has ended."""
    if child := _children.get(function):
        child.wait()
    return function()


if __name__ == "__main__":
    _, module, name = sys.argv
    getattr(import_module(module), name)()
