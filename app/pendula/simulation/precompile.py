"""Derives and compiles a typed system in a child process, which can be killed. The cache then has the code."""

import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from pendula.errors import InputError, PendulaError
from pendula.experiment.document import dump, parse
from pendula.experiment.experiment import OWN, Experiment
from pendula.model.system import System
from pendula.simulation.run import Run

PATIENCE = 90  # s
MOST_KNOWN = 64  # systems. One that is forgotten only takes a second longer to open.

_precompiled = deque[System](maxlen=MOST_KNOWN)


def precompile(experiment: Experiment, progress: Callable[[float], None]) -> None:
    """Returns at once for a system that is built in, or has been through this before."""
    if experiment.name == OWN and experiment.system not in _precompiled:
        compile_in_child([__name__], experiment, progress)


def compile_in_child(
    arguments: list[str], experiment: Experiment, progress: Callable[[float], None]
) -> None:
    """Run the module that the arguments name, with the experiment as its input."""
    command, text = (
        [sys.executable, "-P", "-m", *arguments],
        dump(experiment).encode(errors="replace"),
    )
    deadline, hidden = time.perf_counter() + PATIENCE, getattr(subprocess, "CREATE_NO_WINDOW", 0)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, creationflags=hidden
    ) as child:
        try:
            assert child.stdin and child.stdout
            with suppress(OSError), child.stdin:  # a child that has died is dealt with below
                child.stdin.write(text)
            while child.poll() is None:
                progress(0)
                if time.perf_counter() > deadline:
                    raise InputError(
                        f"This system takes too long to derive: the limit is {PATIENCE} s."
                    )
                time.sleep(0.02)
        finally:
            child.kill()
        if child.returncode:
            raise InputError(
                child.stdout.read().decode()
                or "This system could not be derived. It may be too large."
            )
    _precompiled.append(experiment.system)


if __name__ == "__main__":
    try:
        Run(parse(sys.stdin.buffer.read().decode()))
    except PendulaError as error:
        sys.stdout.buffer.write(str(error)[:1000].encode())
        sys.exit(2)
