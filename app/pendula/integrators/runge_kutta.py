"""The stages of an explicit Runge-Kutta method as numba intrinsics, with its weights written into the code.

`k` holds a row of `count` slopes for each stage. They belong to the state's numbers from `first` on.
"""

import math
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pendula.codegen.intrinsics import call_address

_REAL, _INDEX = ir.DoubleType(), ir.IntType(64)
_FUSED = ["contract"]


def _sum(builder: Any, weights: Sequence[float], k: Any, count: Any, index: Any) -> Any:
    result = None
    for stage, weight in enumerate(
        weights
    ):  # the latest stage comes last, so the rest need not wait for it
        if weight:
            slope = builder.load(
                builder.gep(k, [builder.add(builder.mul(count, _INDEX(stage)), index)]), align=8
            )
            term = builder.fmul(slope, slope.type(weight), flags=_FUSED)
            result = term if result is None else builder.fadd(result, term, flags=_FUSED)
    return k.type.pointee(0.0) if result is None else result


def weighted(weights: Sequence[float]) -> Any:
    """total(k, count, i): the stages' slopes of one number, with these weights."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _sum(builder, weights, *args)

    return intrinsic(
        lambda typing, k, count, i: (types.float64(k, types.int64, types.int64), generate)
    )


def stages(rows: Sequence[Sequence[float]], done: int = 0, lanes: int = 1) -> Any:
    """take(slopes, constants, x, h, y, k, first, count): a stage for each row, after so many that are done.

    With more lanes than one, each number is a row of so many, and `h` points to one.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slopes, constants, x, h, y, k, first, count = args
        if lanes > 1:
            x, h, y, k = (
                builder.bitcast(each, ir.VectorType(_REAL, lanes).as_pointer())
                for each in (x, h, y, k)
            )
            h = builder.load(h, align=8)
        start, end = builder.gep(x, [first]), builder.gep(y, [first])
        for stage, weights in enumerate(rows, done):
            with cgutils.for_range(builder, count) as loop:
                change = builder.fmul(h, _sum(builder, weights, k, count, loop.index), flags=_FUSED)
                value = builder.fadd(
                    builder.load(builder.gep(start, [loop.index]), align=8), change, flags=_FUSED
                )
                if lanes > 1:
                    builder.store(value, builder.gep(end, [loop.index]), align=8)
                else:  # an atomic store is a plain one that LLVM will not vectorise, which would cost a tenth here
                    builder.store_atomic(value, builder.gep(end, [loop.index]), "unordered", 8)
            time = builder.fadd(
                builder.load(x, align=8), builder.fmul(h, h.type(math.fsum(weights)))
            )
            builder.store(time, y, align=8)
            call_address(
                builder, slopes, [y, constants, builder.gep(k, [builder.mul(count, _INDEX(stage))])]
            )
        return context.get_dummy_value()

    def typed(
        typing: Any,
        slopes: Any,
        constants: Any,
        x: Any,
        h: Any,
        y: Any,
        k: Any,
        first: Any,
        count: Any,
    ) -> Any:
        return types.void(slopes, constants, x, h, y, k, first, count), generate

    return intrinsic(typed)
