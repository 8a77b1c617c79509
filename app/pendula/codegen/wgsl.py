"""Programs as WGSL functions, in f32 or in the f64 that wgpu adds to the language."""

from collections.abc import Mapping

from pendula.algebra.noise import BITS, MIXER
from pendula.codegen.program import Program, Routine

# The only built-in functions in use are those that WGSL defines to the last place or nearly: see elementary.py.
_FORMS = {
    "input": "x.f{0}", "constant": "c.f{0}",
    "add": "{0} + {1}", "mul": "{0} * {1}", "div": "{0} / {1}", "neg": "-{0}",
    "less": "{0} < {1}", "equal": "{0} == {1}", "and": "{0} & {1}", "or": "{0} | {1}", "not": "!{0}",
    "where": "select({2}, {1}, {0})", "within": "within({0}, {1})", "is_number": "is_number({0})",
    "abs": "abs({0})", "floor": "floor({0})", "round": "round({0})", "sqrt": "sqrt({0})",
    "fraction": "frexp({0}).fract", "exponent": "Real(frexp({0}).exp)", "two_to": "ldexp(Real(1), i32({0}))",
}  # fmt: skip
_SUFFIX = {"f32": "f", "f64": "lf"}
_INFINITY = {"f32": "0xff000000u", "f64": "0xffe0000000000000lu"}  # its bits, without the sign

# `within` and `is_number` go by the bits, because a WGSL compiler may assume that there is no NaN.
_HELPERS = """alias Real = f{width};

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


def _expression(op: str, args: list[object], suffix: str) -> str:
    if op == "number":
        return f"{args[0]!r}{suffix}"
    if op not in ("input", "constant"):
        args = [f"v{line}" for line in args]
    if op == "uniform":
        state = "mix_in(" * len(args) + "1u" + "".join(f", {word})" for word in args)
        return f"(Real({state} >> {32 - BITS}u) + 0.5) * {2.0**-BITS!r}"
    return _FORMS[op].format(*args)


def _function(name: str, routine: Routine, program: str, suffix: str) -> str:
    body = "".join(
        f"    let v{i} = {_expression(op, args, suffix)};\n"
        for i, (op, *args) in enumerate(routine.lines)
    )
    kind, outputs = (
        f"Reals{len(routine.outputs)}",
        ", ".join(f"v{line}" for line in routine.outputs),
    )
    return f"fn {name}(x: {program}Inputs, c: {program}Constants) -> {kind} {{\n{body}    return {kind}({outputs});\n}}\n"


def wgsl(programs: Mapping[str, Program], precision: str) -> str:
    """`Real`; for a program called P the types `PInputs` and `PConstants`; and a function for each routine.

    All that goes in or out is a struct with the fields f0, f1 and so on.
    """
    mixing = "".join(f"    h = (h ^ (h >> {shift}u)) * {factor}u;\n" for shift, factor in MIXER)
    parts, sizes = (
        [_HELPERS.format(width=precision[1:], mixing=mixing, infinity=_INFINITY[precision])],
        set[int](),
    )
    for name, program in programs.items():
        for role, size in (("Inputs", len(program.slots)), ("Constants", program.constant_count)):
            parts.append(f"alias {name}{role} = Reals{size};")
            sizes.add(size)
        for each, routine in program.routines.items():
            parts.append(_function(each, routine, name, _SUFFIX[precision]))
            sizes.add(len(routine.outputs))
    parts += [
        f"struct Reals{size} {{ {', '.join(f'f{i}: Real' for i in range(size))} }}"
        for size in sorted(sizes)
    ]
    return "\n".join(parts)
