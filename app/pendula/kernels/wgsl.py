"""A program as WGSL functions."""

from pendula.kernels.program import Program, Routine
from pendula.mechanics.noise import BITS, MIXER

_FORMS = {
    "input": "x.f{0}", "constant": "c.f{0}", "number": "{0!r}f",
    "add": "{0} + {1}", "mul": "{0} * {1}", "div": "{0} / {1}", "neg": "-{0}",
    "less": "{0} < {1}", "equal": "{0} == {1}", "and": "{0} & {1}", "or": "{0} | {1}", "not": "!{0}",
    "where": "select({2}, {1}, {0})",
    # By the bits, because a WGSL compiler may assume that there is no NaN.
    "within": "(bitcast<u32>({0}) & 0x7fffffffu) < bitcast<u32>({1})",
}  # fmt: skip

_MIX = "fn mix_in(state: u32, word: f32) -> u32 {\n    var h = state ^ u32(word);\n"
_MIX += "".join(f"    h = (h ^ (h >> {shift}u)) * {factor}u;\n" for shift, factor in MIXER) + "    return h;\n}\n"


def _expression(op: str, args: list[object]) -> str:
    if op not in ("input", "constant", "number"):
        args = [f"v{line}" for line in args]
    if op == "uniform":
        state = "mix_in(" * len(args) + "1u" + "".join(f", {word})" for word in args)
        return f"(f32({state} >> {32 - BITS}u) + 0.5) * {2.0**-BITS!r}"
    return _FORMS[op].format(*args) if op in _FORMS else f"{op}({', '.join(map(str, args))})"


def _function(name: str, routine: Routine) -> str:
    body = "".join(f"    let v{i} = {_expression(op, args)};\n" for i, (op, *args) in enumerate(routine.lines))
    outputs = ", ".join(f"v{line}" for line in routine.outputs)
    return f"fn {name}(x: Record, c: Constants) -> Record {{\n{body}    return Record({outputs});\n}}\n"


def _struct(name: str, size: int) -> str:
    return f"struct {name} {{ {', '.join(f'f{i}: f32' for i in range(size))} }}\n"


def wgsl(program: Program) -> str:
    """`Record`, with `load` and `store`; `Constants`; and each routine as a function from record to record."""
    fields = range(len(program.slots))
    loads = ", ".join(f"records[{field}u * job.pixels + pixel]" for field in fields)
    stores = "".join(f"    records[{field}u * job.pixels + pixel] = x.f{field};\n" for field in fields)
    return "\n".join([
        _struct("Record", len(fields)),
        _struct("Constants", program.constant_count),
        f"fn load(pixel: u32) -> Record {{\n    return Record({loads});\n}}\n",
        f"fn store(pixel: u32, x: Record) {{\n{stores}}}\n",
        _MIX,
        *(_function(name, routine) for name, routine in program.routines.items()),
    ])  # fmt: skip
