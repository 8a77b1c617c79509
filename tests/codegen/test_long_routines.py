"""Routines that are too long to optimise."""

import ctypes
import math

import pytest

from pendula.algebra.graph import apply, variable, where
from pendula.codegen import cpu, instructions
from pendula.codegen.program import Program, Routine


def test_only_a_long_routine_that_calls_loops_is_left_unoptimised():
    def is_optimised(lines, outputs=1):
        return instructions.is_worth_optimising(Routine(tuple(lines), (0,) * outputs))

    choices = [("where", 0, 1, 2)] * 20_000
    assert is_optimised(choices)
    assert is_optimised(choices[:2000], outputs=2000)
    assert is_optimised([("array", 0), *choices[:2000]])
    assert not is_optimised([("array", 0), *choices])
    assert not is_optimised([("array", 0), *choices[:2000]], outputs=2000)


def test_what_is_there_only_for_its_derivative_is_not_compiled():
    x = variable("x")
    linear = -apply("exp", x)
    program = Program([x], {"value": [x + (linear - apply("frozen", linear))]})
    assert program.routines["value"].lines == (("input", 0),)


def test_a_program_may_have_routines_of_both_kinds(monkeypatch):
    monkeypatch.setattr(instructions, "is_worth_optimising", lambda one: len(one.lines) < 100)
    x = variable("x")
    folded = x
    expected = 40.3
    for step in range(1, 150):
        folded = where(folded > 1, folded - x / (40 * step), -folded * -3)
        expected = expected - 40.3 / (40 * step) if expected > 1 else expected * 3
    program = Program([x], {"long": [folded], "short": [x * x]})
    addresses = cpu.addresses(program)
    assert addresses[0].code != addresses[1].code
    for address, wanted in zip(addresses, (expected, math.pow(40.3, 2)), strict=True):
        number = ctypes.pointer(ctypes.c_double(40.3))
        ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(address)(number, None, number)
        assert number[0] == pytest.approx(wanted, abs=1e-11)
