"""Routines that are too long to optimise."""

import ctypes
import math

import pytest

from pendula.algebra.graph import variable, where
from pendula.codegen import cpu, instructions
from pendula.codegen.program import Program


def test_only_a_long_routine_that_calls_loops_is_left_unoptimised():
    choices = [("where", 0, 1, 2)] * 20_000
    assert instructions.is_worth_optimising(choices)
    assert instructions.is_worth_optimising([("array", 0), *choices[:2000]])
    assert not instructions.is_worth_optimising([("array", 0), *choices])


def test_a_program_may_have_routines_of_both_kinds(monkeypatch):
    monkeypatch.setattr(instructions, "is_worth_optimising", lambda lines: len(lines) < 100)
    x = variable("x")
    folded = x
    expected = 40.3
    for step in range(1, 150):
        folded = where(folded > 1, folded - 1 / step, folded * 3)
        expected = expected - 1 / step if expected > 1 else expected * 3
    program = Program([x], {"long": [folded], "short": [x * x]})
    addresses = cpu.addresses(program)
    assert addresses[0].code != addresses[1].code
    for address, wanted in zip(addresses, (expected, math.pow(40.3, 2)), strict=True):
        number = ctypes.pointer(ctypes.c_double(40.3))
        ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(address)(number, None, number)
        assert number[0] == pytest.approx(wanted, abs=1e-11)
