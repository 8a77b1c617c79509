"""A controller in the user's own Python: a function, or a file that was chosen explicitly."""

import inspect
import linecache
import math
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from pendula.control.memory import Memory, checked
from pendula.errors import InputError, PendulaError, listed, unknown, within


class Script(NamedTuple):
    """A file as it was read, since it may be edited later."""

    path: Path
    text: str


class Answer(NamedTuple):
    commands: list[float]
    memory: Memory


# From the values by name, and a time.perf_counter() by which to give up for now, with None.
Control = Callable[[Mapping[str, Any], float], Answer | None]


class Controller:
    """Of a function, or of a script that defines one called `control`. It takes any of the `names`, and `memory`."""

    def __init__(
        self, code: Script | Callable[..., Any], names: Sequence[str], inputs: Sequence[str]
    ) -> None:
        self.code, self.names, self.inputs = (
            code,
            list(dict.fromkeys(["t", *names, "memory"])),
            inputs,
        )
        self.path = code.path if isinstance(code, Script) else None
        self.source = code.path if isinstance(code, Script) else code
        self.name: str = (
            self.path.name if self.path else getattr(code, "__name__", type(code).__name__)
        )
        self.wanted = self._check()

    def _check(self) -> list[str]:
        return self._arguments(self._function())

    def _function(self) -> Callable[..., Any]:
        function = self._run_script(self.code) if isinstance(self.code, Script) else self.code
        if not callable(function):
            example = ", ".join(self.names[:5])
            raise InputError(
                f"it must define a function such as: def control({example})", key=str(self.path)
            )
        return function

    def _run_script(self, script: Script) -> object:
        """In a new module. Returns its `control`."""
        if str(folder := script.path.resolve().parent) not in sys.path:
            sys.path.append(str(folder))  # as for any script, so that it can import its neighbours
        code = _compiled(script)
        module = sys.modules["pendula_controller"] = ModuleType(
            "pendula_controller"
        )  # dataclasses look it up
        # Its prints go to standard error, because the CSV may be on standard output.
        module.__dict__.update(__file__=str(script.path), print=partial(print, file=sys.stderr))
        try:
            exec(code, module.__dict__)
        except (Exception, SystemExit) as error:
            raise InputError(self._traced(error)) from None
        return getattr(module, "control", None)

    def _arguments(self, function: Callable[..., Any]) -> list[str]:
        with within(self.path or self.name):
            try:
                arguments = inspect.signature(function).parameters
            except ValueError:
                raise InputError(
                    "its arguments have no names. Call it from a function of your own."
                ) from None
            wanted = []
            for name, argument in arguments.items():
                if argument.kind is argument.VAR_KEYWORD:
                    wanted += self.names
                elif name in self.names:
                    wanted.append(name)
                elif (
                    argument.default is argument.empty
                    and argument.kind is not argument.VAR_POSITIONAL
                ):
                    raise unknown("argument of control", name, self.names)
        return wanted

    def fresh(self) -> Control:
        """The controller for one run. A file gets globals of its own; a function is shared, so it must use `memory`."""
        function = self._function()

        def control(known: Mapping[str, Any], deadline: float) -> Answer:
            memory = known["memory"]
            try:
                returned = function(**{name: known[name] for name in self.wanted})
            except (Exception, SystemExit) as error:
                raise PendulaError(self._traced(error)) from None
            try:
                memory = checked(memory)
            except PendulaError as error:
                raise PendulaError(f"{self.name}: {error}") from None
            return Answer(self._commands(returned), memory)

        return control

    def _commands(self, returned: Any) -> list[float]:
        """From a number, or from one for each input, in order or by name."""
        if isinstance(returned, Mapping):
            for name in returned.keys() - self.inputs:
                raise PendulaError(f"{self.name}: {unknown('input', str(name), self.inputs)}")
            given = [returned.get(name, 0.0) for name in self.inputs]
        else:
            plain = returned.tolist() if hasattr(returned, "tolist") else returned
            given = list(plain) if isinstance(plain, list | tuple) else [plain]
        if len(given) != len(self.inputs):
            wanted = f"a number for {'each of ' * (len(self.inputs) > 1)}{listed(self.inputs)}"
            raise PendulaError(
                f"{self.name}: control returned {returned!r:.60}, and must return {wanted}"
            )
        return [self._number(each) for each in given]

    def _number(self, value: Any) -> float:
        try:
            plain = value.item() if hasattr(value, "item") else value
            number = float(
                plain[0] if isinstance(plain, list) and len(plain) == 1 else plain
            )  # a column's entry
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise PendulaError(
                f"{self.name}: control returned {value!r:.60}, which is not a finite number"
            )
        return number

    def _traced(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)[1:]  # the first is ours
        place = self.place([(each.filename, each.lineno or 0) for each in frames])
        return f"{place}  raised {type(error).__name__}: {error}".removesuffix(": ")

    def place(self, frames: Sequence[tuple[str, int]]) -> str:
        """Its name, with the last line that ran in the user's own file, from files and lines, outermost first."""
        file = str(self.path) if self.path else frames[0][0] if frames else ""
        if not (numbers := [number for name, number in frames if name == file and number]):
            return self.name
        lines = (
            self.code.text.split("\n")
            if isinstance(self.code, Script)
            else linecache.getlines(file)
        )
        return f"{self.name}, line {numbers[-1]}: {''.join(lines[numbers[-1] - 1 : numbers[-1]]).strip()}"


def _compiled(script: Script) -> CodeType:
    try:
        return compile(script.text, str(script.path), "exec")
    except (SyntaxError, ValueError) as error:
        number, line = getattr(error, "lineno", 0) or 1, (getattr(error, "text", "") or "").strip()
        raise InputError(
            f"{script.path}, line {number}: {getattr(error, 'msg', error)}: {line}"
        ) from None
