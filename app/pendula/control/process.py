"""A Python controller in a process of its own, so that one which never returns cannot freeze the window."""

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
from typing import Any, NamedTuple

from pendula.control.python import Answer, Control, Controller, Script
from pendula.errors import InputError, PendulaError

PATIENCE, PATIENCE_TO_LOAD = 5.0, 60.0  # s for an answer, and for the file to run
BRIEF = (
    0.02  # s for which a caller with a deadline waits on one question, however often it comes back
)


class Question(NamedTuple):
    run: int
    making: (
        tuple[Script, Sequence[str], Sequence[str]] | None
    )  # a Controller's arguments, the first time
    known: Mapping[str, Any] | None  # without these, the reply is the names that it wants
    patience: tuple[float, float]
    ended: Sequence[int] = ()  # runs that can be forgotten


def _serve(pipe: Any, report: str) -> None:
    """faulthandler ends the process from a thread that needs no interpreter, so nothing can hold it up."""
    runs: dict[int, tuple[list[str], Control]] = {}
    with Path(report).open("w") as stuck_at, suppress(EOFError, OSError, KeyboardInterrupt):
        while question := pipe.recv():
            for run in question.ended:
                runs.pop(run, None)
            reply: object
            try:
                if question.making:
                    faulthandler.dump_traceback_later(
                        question.patience[1], exit=True, file=stuck_at
                    )
                    runs[question.run] = (
                        (controller := Controller(*question.making)).wanted,
                        controller.fresh(),
                    )
                faulthandler.dump_traceback_later(question.patience[0], exit=True, file=stuck_at)
                wanted, control = runs[question.run]
                reply = wanted if question.known is None else control(question.known, math.inf)
            except PendulaError as error:
                reply = str(error)
            faulthandler.cancel_dump_traceback_later()
            pipe.send(reply)


class _Process:
    """It takes one question at a time, from any thread."""

    def __init__(self) -> None:
        self._folder, context = (
            tempfile.TemporaryDirectory(prefix="pendula-"),
            multiprocessing.get_context("spawn"),
        )
        self._report, (self._pipe, theirs) = Path(self._folder.name, "stuck"), context.Pipe()
        self._child = context.Process(target=_serve, args=(theirs, str(self._report)), daemon=True)
        self._child.start()
        theirs.close()
        self._lock, self.ended, self.fault = threading.Lock(), list[int](), ""
        self._asking: _Run | None = None
        self._asked_at = 0.0

    def stop(self) -> None:
        self.fault = self.fault or "The controller was stopped"
        self._child.kill()

    def reply(self, run: "_Run", question: Question, deadline: float) -> object:
        """None if it has not come by the deadline. The question then stands, and is not asked again."""
        is_hurried = deadline < math.inf
        if not self._lock.acquire(timeout=BRIEF / 10 if is_hurried else -1):
            return None
        try:
            while run.reply is None and not self.fault:
                if self._asking is None:
                    self._asking, self._asked_at, ended, self.ended = (
                        run,
                        time.perf_counter(),
                        self.ended,
                        [],
                    )
                    self._pipe.send(question._replace(ended=ended))
                left = min(deadline, self._asked_at + BRIEF) - time.perf_counter()
                if not self._pipe.poll(max(0, left) if is_hurried else None):
                    return None
                self._asking.reply, self._asking = self._pipe.recv(), None
        except (EOFError, OSError):
            self.fault = self.fault or self._why((self._asking or run).controller)
        finally:
            self._lock.release()
        reply, run.reply = run.reply, None
        return self.fault if reply is None else reply

    def _why(self, controller: Controller) -> str:
        report = self._report.read_text(errors="replaceutf-8") if self._report.exists() else ""
        if not report:
            return f"{controller.name} ended its process"
        name = re.escape(controller.name.encode("ascii", "backslashreplace").decode())
        lines = re.findall(rf'{name}", line (\d+)', report)[::-1]
        waited = f"{time.perf_counter() - self._asked_at:.0f} s"
        return f"{controller.place([(str(controller.path), int(each)) for each in lines])}  gave no answer in {waited}"


_numbers, _starting = count(), threading.Lock()
_processes: list[_Process] = []  # the one in use


def _process() -> _Process:
    with _starting:
        if not _processes or _processes[0].fault:
            _processes[:] = [_Process()]
        return _processes[0]


class _Run:
    """One run's controller. It shares the fate of the process that holds its globals."""

    def __init__(self, controller: Controller) -> None:
        assert isinstance(controller.code, Script)
        self.controller, self.process, self._number = controller, _process(), next(_numbers)
        self._making: Any = controller.code, controller.names, controller.inputs
        self.reply: object = None
        weakref.finalize(
            self, lambda process, number: process.ended.append(number), self.process, self._number
        )

    def __call__(self, known: Mapping[str, Any] | None, deadline: float) -> Any:
        question = Question(self._number, self._making, known, (PATIENCE, PATIENCE_TO_LOAD))
        reply = self.process.reply(self, question, deadline)
        if isinstance(reply, str):
            raise PendulaError(reply)
        self._making = self._making if reply is None else None
        return reply


class ProcessController(Controller):
    """Making one runs the file there, and calls `progress` meanwhile, which may raise to give up."""

    def __init__(
        self,
        code: Script,
        names: Sequence[str],
        inputs: Sequence[str],
        progress: Callable[[float], None],
    ) -> None:
        self._progress = progress
        super().__init__(code, names, inputs)

    def _check(self) -> list[str]:
        run = _Run(self)
        while True:
            try:
                wanted: list[str] | None = run(None, time.perf_counter() + BRIEF)
            except PendulaError as error:
                raise InputError(str(error)) from None
            if wanted is not None:
                return wanted
            try:
                self._progress(0)
            except BaseException:
                run.process.stop()
                raise
            time.sleep(BRIEF)

    def fresh(self) -> Control:
        run = _Run(self)

        def control(known: Mapping[str, Any], deadline: float) -> Answer | None:
            answer: Answer | None = run(
                {name: known[name] for name in (*self.wanted, "memory")}, deadline
            )
            return answer

        return control
