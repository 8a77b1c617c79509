"""A controller in the user's own Python: a function, or a file that was chosen explicitly."""

import inspect
import linecache
import math
import sys
import traceback
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from pendula.errors import InputError, PendulaError, unknown, within
from pendula.simulation.text import decode


class Controller:
    """`source` is a function, or a file that defines one called `control`.

    Its arguments are given by name: t, the state, any value, and `memory`.
    """

    def __init__(self, source: Path | Callable[..., Any], names: Collection[str]) -> None:
        self.source, self._names = source, ["t", *names, "memory"]
        self.path = source if isinstance(source, Path) else None
        self.name: str = self.path.name if self.path else getattr(source, "__name__", type(source).__name__)
        if self.path:
            self._compile(self.path)
        self.fresh()

    def _compile(self, path: Path) -> None:
        try:
            text = decode(path.read_bytes())
            self._code = compile(text, str(path), "exec")
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except (SyntaxError, ValueError) as error:
            number, line = getattr(error, "lineno", 0) or 1, (getattr(error, "text", "") or "").strip()
            raise InputError(f"{path}, line {number}: {getattr(error, 'msg', error)}: {line}") from None
        self._lines = text.split("\n")  # for messages, since the file may be edited later
        if str(folder := path.resolve().parent) not in sys.path:
            sys.path.append(str(folder))  # as for a script, so that it can import its neighbours

    def _run_file(self) -> object:
        """Run the file in a new module, and return its `control`."""
        module = sys.modules["pendula_controller"] = ModuleType("pendula_controller")  # dataclasses look it up
        # Its prints go to standard error, because the CSV may be on standard output.
        module.__dict__.update(__file__=str(self.path), print=partial(print, file=sys.stderr))
        try:
            exec(self._code, module.__dict__)
        except (Exception, SystemExit) as error:
            raise InputError(self._traced(error)) from None
        return getattr(module, "control", None)

    def _arguments(self, function: Callable[..., Any]) -> list[str]:
        try:
            arguments = inspect.signature(function).parameters
        except ValueError:
            raise InputError("its arguments have no names. Call it from a function of your own.") from None
        wanted = []
        for name, argument in arguments.items():
            if argument.kind is argument.VAR_KEYWORD:
                wanted += self._names
            elif name in self._names:
                wanted.append(name)
            elif argument.default is argument.empty:
                raise unknown("argument of control", name, self._names)
        return wanted

    def fresh(self) -> Callable[[Mapping[str, Any]], float]:
        """The controller for one run. A file gets globals of its own; a function is shared, so it must use `memory`."""
        function = self._run_file() if self.path else self.source
        with within(self.path or self.name):
            if not callable(function):
                raise InputError("it must define a function such as: def control(t, x, phi, x_dot, phi_dot)")
            wanted = self._arguments(function)

        def control(known: Mapping[str, Any]) -> float:
            try:
                command = function(**{name: known[name] for name in wanted})
            except (Exception, SystemExit) as error:
                raise PendulaError(self._traced(error)) from None
            memory = known["memory"]
            memory |= {name: self._number(value, f"memory[{name!r}] is") for name, value in memory.items()}
            return self._number(command, "control returned")

        return control

    def _number(self, value: Any, what: str) -> float:
        try:
            number = float(value.item() if hasattr(value, "item") else value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise PendulaError(f"{self.name}: {what} {value!r:.60}, which is not a finite number")
        return number

    def _traced(self, error: BaseException) -> str:
        """The error, with the last line that ran in the user's own file."""
        frames = traceback.extract_tb(error.__traceback__)[1:]  # the first is ours
        file = str(self.path) if self.path else frames[0].filename if frames else ""
        place = ""
        if numbers := [frame.lineno for frame in frames if frame.filename == file and frame.lineno]:
            line = self._lines[numbers[-1] - 1] if self.path else linecache.getline(file, numbers[-1])
            place = f", line {numbers[-1]}: {line.strip()}"
        return f"{self.name}{place}  raised {type(error).__name__}: {error}"
