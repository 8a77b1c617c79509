"""Deriving and compiling a user's system in a child process, which, unlike a thread, can be killed.

The child leaves the equations and the machine code in the cache. Where that cannot be written, the
parent derives them again, knowing by then that this ends in good time.
"""

import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from pendula.cache.kept import is_on_disk
from pendula.dynamics.friction.solver import loops_address
from pendula.errors import InputError, PendulaError
from pendula.experiment.document import dump, parse
from pendula.experiment.experiment import OWN, Experiment
from pendula.integrators.trajectory import trajectory_kernel
from pendula.model.system import System
from pendula.simulation.run import Run
from pendula.threads import NO_CONSOLE, module_command

TIME_LIMIT = 90  # s
SOLVER_TIME = 90  # s more, if the contact solver must be compiled too
POLL_EVERY = 0.02  # s
MAX_REMEMBERED = 64  # systems. One that is forgotten only takes a second longer to open.
_MAX_MESSAGE = 1000  # characters, which fit the pipe, as it is read only once the child has ended

_precompiled = deque[System](maxlen=MAX_REMEMBERED)


def awaits_solver(experiment: Experiment) -> bool:
    """Say whether an `experiment` has contacts for the solver, and that is not compiled yet."""
    spec = experiment.scene.spec
    return spec is not None and spec.needs_contact_solver and not is_on_disk(loops_address)


def precompile(experiment: Experiment, progress: Callable[[float], None]) -> None:
    """Compile a user's system in a child. One from the catalogue, or seen before, is passed over.

    Args:
        experiment: Holds the system.
        progress: Called during the wait. It may raise to cancel.
    """
    if experiment.name != OWN or experiment.system in _precompiled:
        return
    if not is_on_disk(trajectory_kernel, experiment.system):
        compile_in_child([__name__], experiment, progress)


def compile_in_child(
    arguments: list[str], experiment: Experiment, progress: Callable[[float], None]
) -> None:
    """Run a module as a child process, with an experiment's TOML as its input.

    Args:
        arguments: The module's name, and then its own arguments.
        experiment: Holds the system to compile.
        progress: Called during the wait. It may raise to cancel, which kills the child.

    Raises:
        InputError: If the child takes too long or fails. What it printed is the message.
    """
    command = module_command(*arguments)
    text = dump(experiment).encode(errors="replace")
    deadline = time.perf_counter() + TIME_LIMIT
    if awaits_solver(experiment):
        deadline += SOLVER_TIME
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, creationflags=NO_CONSOLE
    ) as child:
        try:
            assert child.stdin and child.stdout
            with suppress(OSError), child.stdin:  # a child that has died is dealt with below
                child.stdin.write(text)
            _wait_for(child, deadline, progress)
        finally:
            child.kill()
        if child.returncode:
            reason = child.stdout.read().decode()
            raise InputError(reason or "This system could not be derived. It may be too large.")
    _precompiled.append(experiment.system)


def _wait_for(
    child: subprocess.Popen[bytes], deadline: float, progress: Callable[[float], None]
) -> None:
    """Wait for the child to end, or raise InputError at the `deadline`, a `perf_counter` time.

    `progress` is called only so that it can raise to cancel.
    """
    while child.poll() is None:
        progress(0)
        if time.perf_counter() > deadline:
            raise InputError(f"This system takes too long to derive: the limit is {TIME_LIMIT} s.")
        time.sleep(POLL_EVERY)


def _compile_standard_input() -> None:
    """Be the child: set up a run of the experiment that is read, and print any refusal."""
    try:
        Run(parse(sys.stdin.buffer.read().decode()))
    except PendulaError as error:
        sys.stdout.buffer.write(str(error)[:_MAX_MESSAGE].encode())
        sys.exit(2)


if __name__ == "__main__":
    _compile_standard_input()
