"""Compiles a program's routines for the processor, by LLVM.

Each becomes a C function of three pointers: routine(inputs, constants, outputs). Drivers call it by
its address.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.cache.versions import processor
from pendula.codegen.cache import code_name
from pendula.codegen.jit import Jit, driver_factory
from pendula.codegen.machine_code import Address, compiled, kept_addresses
from pendula.codegen.program import Program

DIRECTIONS_IN_A_VECTOR = 4
CACHE_LINE = 64  # bytes


class TangentLayout(NamedTuple):
    """Describes a program whose last slots are tangents, each with a number for every direction.

    Attributes:
        single_slots: How many slots come before the tangents.
        directions: How many numbers a tangent holds, as `padded` gives it.
        tangent_outputs: For each routine that has any, how many of its last outputs are tangents.
    """

    single_slots: int
    directions: int
    tangent_outputs: Mapping[str, int]

    @staticmethod
    def padded(directions: int) -> int:
        """Round a count of `directions` up to whole vectors."""
        return math.ceil(directions / DIRECTIONS_IN_A_VECTOR) * DIRECTIONS_IN_A_VECTOR


def addresses(
    program: Program,
    precision: str = "f64",
    lanes: int = 1,
    tangents: TangentLayout | None = None,
    own_constants: bool = False,
) -> tuple[int, ...]:
    """Compile a program, or find it in the cache, and give the address of each of its routines.

    Args:
        program: What to compile.
        precision: "f32" or "f64".
        lanes: How many cases a routine computes at once. Each input and output (a slot) is a row
            of so many numbers.
        tangents: Given if the last slots are tangents: small changes of the state, with a number
            for each of several directions.
        own_constants: Whether each lane has its own constants, so that those are rows too.
    """
    recipe = repr((program.routines, precision, lanes, tangents, own_constants))
    return kept_addresses(
        code_name(__name__, recipe),
        lambda: _compile(program, precision, lanes, tangents, own_constants),
    )


def _compile(
    program: Program,
    precision: str,
    lanes: int,
    tangents: TangentLayout | None,
    own_constants: bool,
) -> tuple[Address, ...]:
    """Do the work of `addresses`, whose arguments these are, without the cache."""
    from pendula.codegen.assembly import Module
    from pendula.codegen.instructions import WideSlots, add_routine, is_worth_optimising

    modules: dict[bool, Module] = defaultdict(Module)  # by whether they are optimised
    symbols = {}
    for name, routine in program.routines.items():
        wide = None
        if tangents is not None:
            single_outputs = len(routine.outputs) - tangents.tangent_outputs.get(name, 0)
            counts = (tangents.single_slots, single_outputs, tangents.directions)
            wide = WideSlots(*counts, DIRECTIONS_IN_A_VECTOR)
        symbol = f"pendula_{name}"  # so that it is not taken for one of the C library's
        symbols[symbol] = is_worth_optimising(routine)
        module = modules[symbols[symbol]]
        add_routine(module, symbol, routine, precision, lanes, wide, own_constants)
    codes = {optimise: compiled(str(module), optimise) for optimise, module in modules.items()}
    return tuple(Address(codes[optimise], symbol) for symbol, optimise in symbols.items())


@driver_factory
def in_place_driver(jit: Jit) -> Callable[[int, NDArray[Any], NDArray[Any], int], None]:
    """Compile, by `jit`, the loop that runs one f64 routine on many rows of inputs.

    Returns:
        in_place(address, constants, rows, width). The rows lie end to end in one flat array, each
        `width` numbers long. The routine's outputs replace the first numbers of each.
    """
    from pendula.codegen.intrinsics import call

    def in_place(routine: int, constants: Any, rows: Any, width: int) -> None:
        for first in range(0, rows.size, width):
            call(routine, rows[first:], constants, rows[first:])

    signature = "void(int64, float64[::1], float64[::1], int64)"
    driver: Callable[..., None] = jit.for_python(in_place, signature)
    return driver


def aligned_empty(shape: tuple[int, ...], dtype: type[np.floating[Any]]) -> NDArray[Any]:
    """Make an array of this `shape` and `dtype` in which no vector straddles two cache lines."""
    size = math.prod(shape)
    memory = np.empty(size + CACHE_LINE, dtype)
    bytes_to_skip = -memory.ctypes.data % CACHE_LINE
    first = bytes_to_skip // memory.itemsize
    return memory[first : first + size].reshape(shape)


def has_avx512() -> bool:
    """Say whether the processor has AVX-512: twice as many registers as AVX2, twice as wide."""
    _, features = processor()
    return "+avx512f" in features
