"""A function as the controller. Files are tested with the cart-pole."""

from functools import partial

import pytest

from pendula import InputError, PendulaError
from pendula.simulation.controller import Controller

NAMES = ["x", "x_dot"]


def ask(function, memory=None):
    return Controller(function, NAMES).fresh()({"t": 1, "x": 2, "x_dot": 3, "memory": {} if memory is None else memory})


class Gain:
    def __call__(self, x):
        return 4 * x


@pytest.mark.parametrize(
    "function",
    [lambda x_dot, t, k=5: x_dot + k * t, lambda **known: 4 * known["x"], partial(lambda k, x: k * x, 4), Gain()],
)
def test_any_callable_gets_its_arguments_by_name(function):
    assert ask(function) == 8
    assert Controller(function, NAMES).source is function


def test_it_has_a_memory():
    def count(memory):
        memory["n"] = memory.get("n", 0) + 1
        return memory["n"]

    memory = {}
    assert [ask(count, memory), ask(count, memory)] == [1, 2]


def test_its_faults_are_named():
    def law(x):
        return 1 / (x - 2)

    with pytest.raises(PendulaError, match=r"law, line \d+: return 1 / \(x - 2\)  raised ZeroDivisionError"):
        ask(law)
    with pytest.raises(PendulaError, match="<lambda>: control returned None"):
        ask(lambda: None)
    with pytest.raises(InputError, match="Did you mean 'x_dot'"):
        Controller(lambda xdot: 0, NAMES)
    with pytest.raises(InputError, match="no names"):
        Controller(max, NAMES)
