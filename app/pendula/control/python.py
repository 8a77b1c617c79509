"""A controller in the user's own Python: a function, or a file that the user chose explicitly.

    def control(x, x_dot, memory):
        return -2 * x - x_dot

It takes whichever names it wants, and returns a command for each input. `memory` is a dict of
numbers that lasts from one sample to the next, and is saved in snapshots.
"""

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

import numpy as np

from pendula.errors import InputError, PendulaError, listed, unknown, within

Memory = dict[str | int, float]

MEMORY_TYPES = {"bool": bool, "int": int, "float": float}  # of the values that it may hold
_MAX_EXACT_INTEGER = 2**53  # that a snapshot's float can hold
_MODULE_NAME = "pendula_controller"  # under which a script runs


class Script(NamedTuple):
    """A controller's file: its `path`, and its `text` when it was read, as it may be edited."""

    path: Path
    text: str


class Answer(NamedTuple):
    """A controller's `commands` at one sample, one for each input, and its `memory` afterwards."""

    commands: list[float]
    memory: Memory


# One run's controller. It is given everything that may be asked for, by name, and a deadline by
# time.perf_counter(). It returns None if it has no answer by then.
ControlFunction = Callable[[Mapping[str, Any], float], Answer | None]


class Controller:
    """A user's controller, checked and ready to start for any number of runs.

    Args:
        code: A function, or a script that defines one called `control`. A script is run now.
        names: The arguments that it may take, besides `t` and `memory`.
        inputs: The names of the system's inputs.

    Attributes:
        names: All the arguments that it may take.
        wanted: Those that it does take.
        path: The script's path, or None for a function.
        source: That path, or else the function.
        name: What messages call it.

    Raises:
        InputError: If the script fails, or the function takes an argument that is not known.
    """

    def __init__(
        self, code: Script | Callable[..., Any], names: Sequence[str], inputs: Sequence[str]
    ) -> None:
        self.code = code
        self.names = list(dict.fromkeys(["t", *names, "memory"]))
        self.inputs = inputs
        self.path: Path | None = None
        self.source: Path | Callable[..., Any]
        if isinstance(code, Script):
            self.path = code.path
            self.source = code.path
            self.name = code.path.name
        else:
            self.source = code
            self.name = getattr(code, "__name__", type(code).__name__)
        self.wanted = self._find_wanted()

    def fresh(self) -> ControlFunction:
        """Start the controller for one run.

        A script is run again, so it has globals of its own. A function is shared between runs, so
        it must keep what it needs in `memory`.
        """
        function = self._load_function()

        def control(arguments: Mapping[str, Any], deadline: float) -> Answer:
            try:
                returned = function(**{name: arguments[name] for name in self.wanted})
            except (Exception, SystemExit) as error:
                raise PendulaError(self._describe_error(error)) from None
            try:
                memory = _checked_memory(arguments["memory"])
                commands = _checked_commands(returned, self.inputs)
            except PendulaError as error:
                raise PendulaError(f"{self.name}: {error}") from None
            return Answer(commands, memory)

        return control

    def _find_wanted(self) -> list[str]:
        """Load the function, and list the arguments to give it. One with **kwargs gets them all.

        An argument that is not among `names` is refused, unless it has a default.
        """
        function = self._load_function()
        with within(self.path if self.path else self.name):
            try:
                parameters = inspect.signature(function).parameters
            except ValueError:
                raise InputError(
                    "its arguments have no names. Call it from a function of your own."
                ) from None
            wanted = []
            for name, parameter in parameters.items():
                has_default = parameter.default is not parameter.empty
                if parameter.kind is parameter.VAR_KEYWORD:
                    wanted += self.names
                elif name in self.names:
                    wanted.append(name)
                elif not has_default and parameter.kind is not parameter.VAR_POSITIONAL:
                    raise unknown("argument of control", name, self.names)
        return wanted

    def _load_function(self) -> Callable[..., Any]:
        """Return the user's function, running the script for it if there is one."""
        function = self._run_script(self.code) if isinstance(self.code, Script) else self.code
        if not callable(function):
            example = ", ".join(self.names[:5])
            raise InputError(
                f"it must define a function such as: def control({example})", key=str(self.path)
            )
        return function

    def _run_script(self, script: Script) -> object:
        """Run the script in a new module, and return its `control`, or None if it has none."""
        folder = str(script.path.resolve().parent)
        if folder not in sys.path:
            sys.path.append(folder)  # as for any script, so that it can import its neighbours
        code = _compiled(script)
        module = ModuleType(_MODULE_NAME)
        sys.modules[_MODULE_NAME] = module  # dataclasses look their module up
        # Its prints go to standard error, because the CSV may be on standard output.
        module.__dict__.update(__file__=str(script.path), print=partial(print, file=sys.stderr))
        try:
            exec(code, module.__dict__)
        except (Exception, SystemExit) as error:
            raise InputError(self._describe_error(error)) from None
        return getattr(module, "control", None)

    def _describe_error(self, error: BaseException) -> str:
        """Say what the user's code raised, and at which of its lines."""
        frames = traceback.extract_tb(error.__traceback__)[1:]  # the first is ours
        location = self.locate([(frame.filename, frame.lineno or 0) for frame in frames])
        return f"{location}  raised {type(error).__name__}: {error}".removesuffix(": ")

    def locate(self, frames: Sequence[tuple[str, int]]) -> str:
        """Return its name, with the last line that ran in the user's own file if there is one.

        Args:
            frames: The file name and line number of each call on the stack, outermost first.
        """
        if not frames:
            return self.name
        # A function has no path, but the outermost call is the function itself.
        own_file = str(self.path) if self.path else frames[0][0]
        numbers = [number for file, number in frames if file == own_file and number]
        if not numbers:
            return self.name
        if isinstance(self.code, Script):
            lines = self.code.text.split("\n")
        else:
            lines = linecache.getlines(own_file)
        number = numbers[-1]
        text = lines[number - 1].strip() if number <= len(lines) else ""
        return f"{self.name}, line {number}: {text}"


def _compiled(script: Script) -> CodeType:
    """Compile a script, or raise InputError with the line that is at fault."""
    try:
        return compile(script.text, str(script.path), "exec")
    except (SyntaxError, ValueError) as error:  # a ValueError has no line
        number = getattr(error, "lineno", None) or 1
        line = getattr(error, "text", None) or ""
        reason = getattr(error, "msg", error)
        raise InputError(f"{script.path}, line {number}: {reason}: {line.strip()}") from None


def _checked_commands(returned: Any, inputs: Sequence[str]) -> list[float]:
    """Read what a controller returned: a number, or one for each input, in order or by name.

    `inputs` are the inputs' names. One that a dictionary leaves out gets 0.
    """
    if isinstance(returned, Mapping):
        for name in returned:
            if name not in inputs:
                raise PendulaError(str(unknown("input", str(name), inputs)))
        given = [returned.get(name, 0.0) for name in inputs]
    else:
        plain = returned.tolist() if hasattr(returned, "tolist") else returned
        given = list(plain) if isinstance(plain, list | tuple) else [plain]
    if len(given) != len(inputs):
        which = listed(inputs)
        if len(inputs) > 1:
            which = f"each of {which}"
        raise PendulaError(
            f"control returned {returned!r:.60}, and must return a number for {which}"
        )
    return [_checked_command(value) for value in given]


def _checked_command(value: Any) -> float:
    """Read one command as a finite float."""
    try:
        plain = value.item() if hasattr(value, "item") else value
        if isinstance(plain, list) and len(plain) == 1:  # a row of a column vector
            plain = plain[0]
        number = float(plain)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise PendulaError(f"control returned {value!r:.60}, which is not a finite number")
    return number


def _checked_memory(memory: Mapping[Any, Any]) -> Memory:
    """Copy a memory with Python's numbers for NumPy's. Refuse what a snapshot could not hold.

    The memory is the dict that a controller keeps between samples. A snapshot stores it as floats,
    so its values must be finite numbers that a float holds exactly.
    """
    checked: Memory = {}
    for given_key, given_value in memory.items():
        key = _without_numpy(given_key)
        value = _without_numpy(given_value)
        entry = f"memory[{key!r:.60}]"
        if type(key) not in (str, int):
            raise PendulaError(f"the key of {entry} must be text or a whole number")
        is_number = type(value) in MEMORY_TYPES.values()
        if not is_number or (type(value) is float and not math.isfinite(value)):
            raise PendulaError(
                f"{entry} is {value!r:.60}, which is not a finite number. "
                "Give each number its own key"
            )
        if type(value) is int and abs(value) > _MAX_EXACT_INTEGER:
            raise PendulaError(f"{entry} is past 2^53, the limit for a whole number there")
        checked[key] = value
    return checked


def _without_numpy(value: object) -> Any:
    return value.item() if isinstance(value, np.generic) else value
