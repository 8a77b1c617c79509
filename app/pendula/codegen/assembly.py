"""LLVM's assembly language, written as plain text.

llvmlite's builder makes an object of each instruction and then prints it, which takes ten times as
long. A routine may have a hundred thousand.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple


class Value(NamedTuple):
    """A constant or an instruction's result, with its `type` and its `name` as LLVM spells them."""

    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def integer(number: int) -> Value:
    """Give a whole `number` as a constant of 32 bits."""
    return Value("i32", str(number))


def real(kind: str, number: float) -> Value:
    """Give a `number` as a constant of this `kind`, which is "float" or "double"."""
    if kind == "float":  # it is spelled as a double, but must need no rounding
        (number,) = struct.unpack("f", struct.pack("f", number))
    return Value(kind, "0x" + struct.pack(">d", number).hex())


class Module:
    """Functions, and all that they refer to. Its `str` is what LLVM reads."""

    def __init__(self) -> None:
        self.functions: list[Function] = []
        self._declarations: dict[str, str] = {}  # by the function's name
        self._tables: dict[str, Value] = {}  # by its type and content

    def __str__(self) -> str:
        tables = [f"{at.name} = private constant {table}" for table, at in self._tables.items()]
        return "\n".join([*tables, *map(str, self.functions), *self._declarations.values()])

    def declare(self, name: str, result: str, args: Sequence[Value]) -> None:
        """Declare the function with this `name`, which takes such `args` to a `result` type."""
        types = ", ".join(arg.type for arg in args)
        self._declarations[name] = f"declare {result} @{name}({types})"

    def table(self, numbers: Sequence[float]) -> Value:
        """Point at a constant array of these `numbers`, as doubles."""
        entries = ", ".join(str(real("double", number)) for number in numbers)
        address = Value("ptr", f"@table{len(self._tables)}")
        return self._tables.setdefault(f"[{len(numbers)} x double] [{entries}]", address)


class Function:
    """A function that returns nothing, to which instructions are added in their order.

    Args:
        module: That to which it belongs.
        name: Its name.
        pointers: The names of its arguments, which are all pointers.
        attributes: Any that LLVM knows, with spaces between them.

    Attributes:
        args: The value of each argument.
    """

    def __init__(
        self, module: Module, name: str, pointers: Sequence[str], attributes: str = ""
    ) -> None:
        module.functions.append(self)
        self.module = module
        self.args = [Value("ptr", f"%{pointer}") for pointer in pointers]
        self._heading = f"define void @{name}({', '.join(map(str, self.args))}) {attributes} {{"
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._block = "entry"

    def __str__(self) -> str:
        return "\n".join([self._heading, "entry:", *self._allocations, *self._lines, "ret void }"])

    def do(self, instruction: str) -> None:
        """Add an `instruction` that has no result."""
        self._lines.append(instruction)

    def value(self, kind: str, instruction: str) -> Value:
        """Add an `instruction`, and give its result, whose type is `kind`."""
        name = f"%{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return Value(kind, name)

    def converted(self, conversion: str, value: Value, kind: str) -> Value:
        """Give a `value` the type `kind`, by a `conversion` such as "fpext" if it needs one."""
        if value.type == kind:
            return value
        return self.value(kind, f"{conversion} {value} to {kind}")

    def binary(self, op: str, left: Value, right: Value) -> Value:
        """Apply LLVM's `op` to a `left` and a `right` operand, whose type the result has too."""
        return self.value(left.type, f"{op} {left}, {right.name}")

    def call(self, name: str, result: str, args: Sequence[Value]) -> Value:
        """Call the outside function with this `name` on some `args`, for a `result` type."""
        self.module.declare(name, result, args)
        instruction = f"call {result} @{name}({', '.join(map(str, args))})"
        if result != "void":
            return self.value(result, instruction)
        self.do(instruction)
        return Value(result, "")

    def on_stack(self, element: str, count: int = 1) -> Value:
        """Point at room for `count` values of the type `element`, which is made once on entry."""
        name = f"%room{len(self._allocations)}"
        self._allocations.append(f"{name} = alloca {element}, i32 {count}")
        return Value("ptr", name)

    def address(self, memory: Value, element: str, index: Value) -> Value:
        """Point at this `index` of `memory`, which is taken as an array of the type `element`."""
        return self.value("ptr", f"getelementptr {element}, {memory}, {index}")

    def load(self, kind: str, address: Value, alignment: int) -> Value:
        """Read a value of the type `kind` at an `address` with this `alignment` in bytes."""
        return self.value(kind, f"load {kind}, {address}, align {alignment}")

    def store(self, value: Value, address: Value, alignment: int) -> None:
        """Write a `value` at an `address` with this `alignment` in bytes."""
        self.do(f"store {value}, {address}, align {alignment}")

    def begin_block(self) -> None:
        """End the present basic block, and go straight on in a new one."""
        block = f"block{len(self._lines)}"
        self.do(f"br label %{block}")
        self._label(block)

    @contextmanager
    def loop(self, count: int) -> Iterator[Value]:
        """Repeat what is added inside this `count` times, and yield the loop's index."""
        name = f"loop{len(self._lines)}"
        before = self._block
        self.do(f"br label %{name}")
        self._label(name)
        index = self.value("i32", f"phi i32 [0, %{before}], [%{name}.next, %{name}.end]")
        goes_on = self.value("i1", f"icmp slt {index}, {count}")
        self.do(f"br {goes_on}, label %{name}.body, label %{name}.after")
        self._label(f"{name}.body")
        yield index
        self.do(f"br label %{name}.end")
        self._label(f"{name}.end")
        self.do(f"%{name}.next = add {index}, 1")
        self.do(f"br label %{name}")
        self._label(f"{name}.after")

    def _label(self, block: str) -> None:
        self.do(f"{block}:")
        self._block = block
