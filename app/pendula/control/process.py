"""A Python controller in another process, so that one which never returns cannot freeze the window.

A thread cannot be stopped, but a process can. One child process serves every run, and answers one
request at a time. If an answer takes too long, the child writes where it was stuck and ends. Its
runs then fail, and the next run starts a new child.
"""

import faulthandler
import math
import multiprocessing
import re
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from pendula.control.python import Answer, ControlFunction, Controller, Script
from pendula.errors import InputError, PendulaError

ANSWER_TIMEOUT = 5.0  # s
LOAD_TIMEOUT = 60.0  # s, for the user's script to run
# s for which a caller with a deadline waits on one request in all, however often it comes back
MAX_ANSWER_WAIT = 0.02
_MAX_LOCK_WAIT = MAX_ANSWER_WAIT / 10  # s for which such a caller waits for another thread


class _Setup(NamedTuple):
    """The arguments from which the child makes its own Controller."""

    script: Script
    names: Sequence[str]
    inputs: Sequence[str]


class _Request(NamedTuple):
    """A message to the child. It replies with an Answer, a list of names, or an error's text.

    Attributes:
        run: The number of the run that asks.
        setup: Given in a run's first request.
        arguments: The controller's arguments. With None, the reply is the names that it wants.
        answer_timeout: In s.
        load_timeout: In s.
        ended_runs: The numbers of runs that the child can forget.
    """

    run: int
    setup: _Setup | None
    arguments: Mapping[str, Any] | None
    answer_timeout: float
    load_timeout: float
    ended_runs: Sequence[int] = ()


# In the child


class _ServedRun(NamedTuple):
    wanted: list[str]
    control: ControlFunction


def _serve(pipe: Any, report_path: str) -> None:
    """Reply to requests until the pipe closes. A timeout leaves its traceback in `report_path`.

    This is the child process's main loop. An error in the user's code is sent back as text.
    """
    runs: dict[int, _ServedRun] = {}
    with Path(report_path).open("w") as report, suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            request = pipe.recv()
            for number in request.ended_runs:
                runs.pop(number, None)
            try:
                reply = _reply_to(request, runs, report)
            except PendulaError as error:
                reply = str(error)
            faulthandler.cancel_dump_traceback_later()
            pipe.send(reply)


def _reply_to(request: _Request, runs: dict[int, _ServedRun], report: TextIO) -> object:
    """Run the user's code for one request, under a timeout that ends the process.

    faulthandler does that from a thread that needs no interpreter, so nothing can hold it up.

    Args:
        request: It starts a run if it has a `setup`. It asks for commands if it has
            `arguments`, and otherwise for the names that the controller takes.
        runs: The controller of each run, by the run's number. A new run is added to it.
        report: The file that gets the traceback if the time runs out.
    """
    if request.setup is not None:
        faulthandler.dump_traceback_later(request.load_timeout, exit=True, file=report)
        controller = Controller(*request.setup)
        runs[request.run] = _ServedRun(controller.wanted, controller.fresh())
    faulthandler.dump_traceback_later(request.answer_timeout, exit=True, file=report)
    run = runs[request.run]
    if request.arguments is None:
        return run.wanted
    return run.control(request.arguments, math.inf)


# In the parent


class _ChildProcess:
    """The parent's end of the child. Any thread may use it.

    Attributes:
        ended_runs: The runs that have ended since the last request.
        fault: Why the child is gone, or "" while it serves.
    """

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="pendula-")
        self._report = Path(self._folder.name, "stuck")
        context = multiprocessing.get_context("spawn")
        self._pipe, childs_pipe = context.Pipe()
        self._child = context.Process(
            target=_serve, args=(childs_pipe, str(self._report)), daemon=True
        )
        self._child.start()
        childs_pipe.close()
        self._lock = threading.Lock()
        self._waiting_run: _RemoteRun | None = None  # whose request the child is working on
        self._sent_at = 0.0
        self.ended_runs: list[int] = []
        self.fault = ""

    def stop(self) -> None:
        """Kill the child."""
        if not self.fault:
            self.fault = "The controller was stopped"
        self._child.kill()

    def ask(self, run: "_RemoteRun", request: _Request, deadline: float) -> object:
        """Return the reply to a run's request, or the child's `fault` if it is gone.

        None means that the reply has not come by the deadline. The request then stands, and the
        run's next call waits for that reply and sends nothing.

        `deadline` is a `time.perf_counter()`, or inf to wait for as long as it takes.
        """
        has_deadline = deadline < math.inf
        if not self._lock.acquire(timeout=_MAX_LOCK_WAIT if has_deadline else -1):
            return None
        try:
            # Another run's request may be standing, and its reply must be taken first.
            while run.reply is None and not self.fault:
                if self._waiting_run is None:
                    self._send(run, request)
                if not self._receive(deadline):
                    return None
        except (EOFError, OSError):
            if not self.fault:
                culprit = self._waiting_run if self._waiting_run else run
                self.fault = self._why_it_ended(culprit.controller)
        finally:
            self._lock.release()
        reply = run.reply
        run.reply = None
        return self.fault if reply is None else reply

    def _send(self, run: "_RemoteRun", request: _Request) -> None:
        """Send a run's request, with the numbers of the runs that the child can now forget."""
        self._waiting_run = run
        self._sent_at = time.perf_counter()
        ended_runs = self.ended_runs
        self.ended_runs = []
        self._pipe.send(request._replace(ended_runs=ended_runs))

    def _receive(self, deadline: float) -> bool:
        """Wait for the standing request's reply, and give it to its run. Say whether it came.

        The standing request is the one that the child is working on. With a finite `deadline`, by
        `time.perf_counter()`, it is never waited for past MAX_ANSWER_WAIT after it was sent.
        """
        timeout = None
        if deadline < math.inf:
            give_up_at = min(deadline, self._sent_at + MAX_ANSWER_WAIT)
            timeout = max(0.0, give_up_at - time.perf_counter())
        if not self._pipe.poll(timeout):
            return False
        assert self._waiting_run is not None
        self._waiting_run.reply = self._pipe.recv()
        self._waiting_run = None
        return True

    def _why_it_ended(self, controller: Controller) -> str:
        """Say where the controller was stuck, or that it ended the process by itself.

        A child that runs out of time leaves a traceback in the report file. Any other leaves none.
        """
        report = ""
        if self._report.exists():
            report = self._report.read_text("utf-8", errors="replace")
        if not report:
            return f"{controller.name} ended its process"
        # faulthandler writes file names in ASCII, and the innermost call first.
        ascii_name = controller.name.encode("ascii", "backslashreplace").decode()
        lines = re.findall(rf'{re.escape(ascii_name)}", line (\d+)', report)
        frames = [(str(controller.path), int(line)) for line in reversed(lines)]
        waited = time.perf_counter() - self._sent_at
        return f"{controller.locate(frames)}  gave no answer in {waited:.0f} s"


_run_numbers = count()
_child: _ChildProcess | None = None
_child_lock = threading.Lock()


def _living_child() -> _ChildProcess:
    """Return the shared child, starting one if there is none or it has ended."""
    global _child
    with _child_lock:
        if _child is None or _child.fault:
            _child = _ChildProcess()
        return _child


class _RemoteRun:
    """One run's controller in the child. Its globals are there, so it fails if that child ends.

    Attributes:
        reply: The reply to its standing request, once that has come and until it is taken.
    """

    def __init__(self, controller: Controller) -> None:
        assert isinstance(controller.code, Script)
        self.controller = controller
        self.child = _living_child()
        self.reply: object = None
        self._number = next(_run_numbers)
        self._setup: _Setup | None = _Setup(controller.code, controller.names, controller.inputs)
        weakref.finalize(self, _note_ended, self.child, self._number)

    def ask(self, arguments: Mapping[str, Any] | None, deadline: float) -> Any:
        """Return the child's reply, or None if it is late. An error is raised as PendulaError.

        Args:
            arguments: The controller's arguments, or None to ask which names it takes.
            deadline: The `time.perf_counter()` at which to stop waiting for now.
        """
        request = _Request(self._number, self._setup, arguments, ANSWER_TIMEOUT, LOAD_TIMEOUT)
        reply = self.child.ask(self, request, deadline)
        if isinstance(reply, str):
            raise PendulaError(reply)
        if reply is not None:  # the child has loaded the script, and need not be sent it again
            self._setup = None
        return reply


def _note_ended(child: _ChildProcess, run_number: int) -> None:
    child.ended_runs.append(run_number)


class ProcessController(Controller):
    """A Controller whose script runs in the child process. Making one runs the script there.

    Args:
        code: The script.
        names: The arguments that its function may take, besides `t` and `memory`.
        inputs: The names of the system's inputs.
        progress: Is called again and again while the script loads. It may raise, to give up.
    """

    def __init__(
        self,
        code: Script,
        names: Sequence[str],
        inputs: Sequence[str],
        progress: Callable[[float], None],
    ) -> None:
        self._progress = progress
        super().__init__(code, names, inputs)

    def _find_wanted(self) -> list[str]:
        """Have the child load the script, and return the names of the arguments that it takes.

        The progress function is called during the wait. If that raises, the child is killed.
        """
        run = _RemoteRun(self)
        while True:
            try:
                wanted: list[str] | None = run.ask(None, time.perf_counter() + MAX_ANSWER_WAIT)
            except PendulaError as error:
                raise InputError(str(error)) from None
            if wanted is not None:
                return wanted
            try:
                self._progress(0)
            except BaseException:
                run.child.stop()
                raise
            time.sleep(MAX_ANSWER_WAIT)

    def fresh(self) -> ControlFunction:
        """Start the controller for one run, with globals of its own in the child."""
        run = _RemoteRun(self)

        def control(arguments: Mapping[str, Any], deadline: float) -> Answer | None:
            needed = {name: arguments[name] for name in (*self.wanted, "memory")}
            answer: Answer | None = run.ask(needed, deadline)
            return answer

        return control
