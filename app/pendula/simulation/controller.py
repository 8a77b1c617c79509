"""A controller that is the user's own Python. It runs only from a file that was chosen explicitly."""

import inspect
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
    """The file defines `control`, whose arguments are given by name: t, the state, any value, and `memory`."""

    def __init__(self, path: Path, names: Collection[str]) -> None:
        self.path, self._names = path, ["t", *names, "memory"]
        try:
            source = decode(path.read_bytes())
            self._code = compile(source, str(path), "exec")
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except (SyntaxError, ValueError) as error:
            line, text = getattr(error, "lineno", 0) or 1, (getattr(error, "text", "") or "").strip()
            raise InputError(f"{path}, line {line}: {getattr(error, 'msg', error)}: {text}") from None
        self._lines = source.split("\n")  # as they were, whatever is saved later
        if str(folder := path.resolve().parent) not in sys.path:
            sys.path.append(str(folder))  # as for a script, so that it can import its neighbours
        self.fresh()

    def fresh(self) -> Callable[[Mapping[str, Any]], float]:
        """A copy with globals of its own, so that runs side by side do not disturb each other."""
        module = sys.modules["pendula_controller"] = ModuleType("pendula_controller")  # dataclasses look it up
        # Standard output may be the table.
        module.__dict__.update(__file__=str(self.path), print=partial(print, file=sys.stderr))
        try:
            exec(self._code, module.__dict__)
        except (Exception, SystemExit) as error:
            raise InputError(self._traced(error)) from None
        function = getattr(module, "control", None)
        with within(self.path):
            if not callable(function):
                raise InputError("it must define a function such as: def control(t, x, phi, x_dot, phi_dot)")
            wanted = []
            for name, argument in inspect.signature(function).parameters.items():
                if argument.kind is argument.VAR_KEYWORD:
                    wanted += self._names
                elif name in self._names:
                    wanted.append(name)
                elif argument.default is argument.empty:
                    raise unknown("argument of control", name, self._names)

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
            raise PendulaError(f"{self.path.name}: {what} {value!r:.60}, which is not a finite number")
        return number

    def _traced(self, error: BaseException) -> str:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(self.path)]
        place = f", line {lines[-1]}: {self._lines[lines[-1] - 1].strip()}" if lines and lines[-1] else ""
        return f"{self.path.name}{place}  raised {type(error).__name__}: {error}"
