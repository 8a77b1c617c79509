"""Writes programs as WGSL functions, in f32 or in the f64 that wgpu adds to the language.

All that goes into or out of a function is a struct called RealsN, with N fields: f0, f1 and so on.
"""

from collections.abc import Mapping
from typing import Any

from pendula.algebra.noise import BITS, MIXER
from pendula.codegen.program import Program, Routine

# The only built-in functions in use are those that WGSL defines to the last place or nearly.
# elementary.py spells out the others.
_OPERATIONS = {
    "add": "{0} + {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "neg": "-{0}",
    "less": "{0} < {1}",
    "equal": "{0} == {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "not": "!{0}",
    "where": "select({2}, {1}, {0})",
    "within": "within({0}, {1})",
    "is_number": "is_number({0})",
    "abs": "abs({0})",
    "floor": "floor({0})",
    "round": "round({0})",
    "sqrt": "sqrt({0})",
    "fraction": "frexp({0}).fract",
    "exponent": "Real(frexp({0}).exp)",
    "two_to": "ldexp(Real(1), i32({0}))",
}
_LITERAL_SUFFIX = {"f32": "f", "f64": "lf"}
_INFINITY_BITS = {"f32": "0xff000000u", "f64": "0xffe0000000000000lu"}  # with the sign shifted out

# `within` and `is_number` go by the bits, because a WGSL compiler may assume that there is no NaN.
_PRELUDE = """alias Real = f{width};

fn within(value: Real, bound: Real) -> bool {{
    return (bitcast<u{width}>(value) << 1u) < (bitcast<u{width}>(bound) << 1u);
}}

fn is_number(value: Real) -> bool {{
    return (bitcast<u{width}>(value) << 1u) <= {infinity};
}}

fn mix_in(state: u32, word: Real) -> u32 {{
    var h = state ^ u32(word);
{mixing}    return h;
}}
"""


def wgsl(programs: Mapping[str, Program], precision: str) -> str:
    """Write programs as WGSL source.

    Args:
        programs: By name. For one called P, the source has the types `PInputs` and `PConstants`,
            and a function for each routine.
        precision: "f32" or "f64", for which the source has the alias `Real`.
    """
    parts = [_prelude(precision)]
    struct_sizes = set[int]()
    for name, program in programs.items():
        parts.append(f"alias {name}Inputs = Reals{len(program.slots)};")
        parts.append(f"alias {name}Constants = Reals{program.constant_count};")
        struct_sizes |= {len(program.slots), program.constant_count}
        for routine_name, routine in program.routines.items():
            parts.append(_function(routine_name, routine, name, precision))
            struct_sizes.add(len(routine.outputs))
    parts += [_struct(size) for size in sorted(struct_sizes)]
    return "\n".join(parts)


def _prelude(precision: str) -> str:
    """Write `Real` and the helper functions that routines call."""
    mixing = "".join(f"    h = (h ^ (h >> {shift}u)) * {factor}u;\n" for shift, factor in MIXER)
    width = precision.removeprefix("f")
    return _PRELUDE.format(width=width, mixing=mixing, infinity=_INFINITY_BITS[precision])


def _struct(size: int) -> str:
    fields = ", ".join(f"f{index}: Real" for index in range(size))
    return f"struct Reals{size} {{ {fields} }}"


def _function(name: str, routine: Routine, program_name: str, precision: str) -> str:
    """Write a routine as a function of inputs x and constants c. Line n is called vn.

    The types of x and c are named after the program that it belongs to, `program_name`.
    """
    result_type = f"Reals{len(routine.outputs)}"
    text = [f"fn {name}(x: {program_name}Inputs, c: {program_name}Constants) -> {result_type} {{"]
    for line, (op, *args) in enumerate(routine.lines):
        text.append(f"    let v{line} = {_expression(op, args, precision)};")
    outputs = ", ".join(f"v{line}" for line in routine.outputs)
    text.append(f"    return {result_type}({outputs});")
    text.append("}\n")
    return "\n".join(text)


def _expression(op: str, args: list[Any], precision: str) -> str:
    """Write one line of a routine as a WGSL expression.

    `args` holds a number's value, the index of an input or a constant, or else the numbers of the
    earlier lines that are the operands of `op`.
    """
    if op == "number":
        return f"{args[0]!r}{_LITERAL_SUFFIX[precision]}"
    if op == "input":
        return f"x.f{args[0]}"
    if op == "constant":
        return f"c.f{args[0]}"
    operands = [f"v{line}" for line in args]
    if op == "uniform":  # the hash of algebra/noise.py
        state = "1u"
        for word in operands:
            state = f"mix_in({state}, {word})"
        return f"(Real({state} >> {32 - BITS}u) + 0.5) * {2.0**-BITS!r}"
    return _OPERATIONS[op].format(*operands)
