"""A function as the controller. Files are tested with the cart-pole."""

import math
from functools import partial

import numpy as np
import pytest

import pendula
from pendula import InputError, PendulaError
from pendula.control.bridge import Transcript
from pendula.control.python import Controller

NAMES = ["x", "x_dot"]


def answer(function, inputs=("u",), **memory):
    return Controller(function, NAMES, inputs).fresh()(
        {"t": 1, "x": 2, "x_dot": 3, "memory": memory}, math.inf
    )


def ask(function):
    (command,) = answer(function).commands
    return command


class Gain:
    def __call__(self, x):
        return 4 * x


@pytest.mark.parametrize(
    "function",
    [
        lambda x_dot, t, k=5: x_dot + k * t,
        lambda **known: 4 * known["x"],
        partial(lambda k, x: k * x, 4),
        Gain(),
    ],
)
def test_any_callable_gets_its_arguments_by_name(function):
    assert ask(function) == 8
    assert Controller(function, NAMES, ["u"]).source is function


def test_it_has_a_memory():
    def count(memory):
        memory["n"] = memory.get("n", 0) + 1
        return memory["n"]

    assert [answer(count), answer(count, n=1)] == [([1], {"n": 1}), ([2], {"n": 2})]


@pytest.mark.parametrize(
    "returned", [(0, 5), [0, 5], np.array([0, 5]), np.array([[0], [5]]), {"v": 5}]
)
def test_several_inputs_are_given_in_order_or_by_name(returned):
    assert answer(lambda: returned, ["u", "v"]).commands == [0, 5]


@pytest.mark.parametrize(
    ("returned", "words"), [(1, "each of u and v"), ([1, 2, 3], "each of"), ({"w": 1}, "input 'w'")]
)
def test_too_few_or_too_many_commands_are_refused(returned, words):
    with pytest.raises(PendulaError, match=words):
        answer(lambda: returned, ["u", "v"])


def test_its_faults_are_named():
    def law(x):
        return 1 / (x - 2)

    with pytest.raises(
        PendulaError, match=r"law, line \d+: return 1 / \(x - 2\)  raised ZeroDivisionError"
    ):
        ask(law)
    with pytest.raises(PendulaError, match="<lambda>: control returned None"):
        ask(lambda: None)
    with pytest.raises(InputError, match="Did you mean 'x_dot'"):
        Controller(lambda xdot: 0, NAMES, ["u"])
    with pytest.raises(InputError, match="no names"):
        Controller(max, NAMES, ["u"])


@pytest.mark.parametrize("value", [[1.0], np.ones(1), "3", None, 2**60, math.inf])
def test_what_memory_cannot_keep_is_refused_by_name(value):
    with pytest.raises(PendulaError, match=r"memory\['kept'\]"):
        answer(lambda memory: memory.update(kept=value) or 0)


def test_memory_keeps_its_types_through_a_run_a_file_and_a_rewind(tmp_path):
    def cycle(memory):
        count = memory["count"] = memory.get("count", np.int64(0)) + 1
        memory[count % 2] = not memory.get(count % 2, False)
        assert type(memory[count % 2]) is bool
        return [0, 1, -1][count % 3] + memory.get(0, False)

    lab = pendula.load("cart-pole").controlled_by(cycle)
    whole = lab.run(0.5)
    lab.run(0.25).end.save(tmp_path / "a.toml")
    assert (
        pendula.load(tmp_path / "a.toml").controlled_by(cycle).run(0.5)["x"][-1] == whole["x"][-1]
    )
    transcript = Transcript(Controller(cycle, NAMES, ["u"]))
    first, again = (transcript({"t": 0, "memory": {}}, math.inf).memory for _ in range(2))
    assert repr(first) == repr(again) == "{'count': 1, 1: True}"
