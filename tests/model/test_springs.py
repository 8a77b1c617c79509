"""Springs against closed forms, and against energies that are written out by hand."""

import math

import numpy as np
import pytest

import pendula
from pendula import InputError, Lab
from pendula.algebra.graph import stacked, walk
from pendula.dynamics.derivation import derive
from pendula.dynamics.flow import flow_of
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span
from pendula.experiment.experiment import Experiment

CART = """
[[system.bodies]]
name = "cart"
slider = "x"
position = [1, 0, 0]
mass = "m"

[[system.springs]]
name = "tie"
from = ["a*sin(w*t)", 0, 0]
to = "cart"
stiffness = "k"
damping = "c"

[values]
m = 2
k = 18
c = 0
a = 0
w = 2
x = 0.25
"""
BOB = {"name": "bob", "moves": "xz", "position": [0, 0, -2]}
TO_BOB = {"from": [0, 0, 0], "to": "bob", "stiffness": "k"}


def accelerations(table, values):
    experiment = Experiment.typed(table, values)
    equations = derive(experiment.system)
    return stacked([equations.rhs[v] for v in equations.v], {**experiment.numbers, "t": 0})


def test_a_damped_spring_rings_down_and_its_energy_is_accounted_for():
    path = Lab(parse(CART)).set(c=1.2).run(5, 0.1)
    t = path["t"]
    omega = math.sqrt(9 - 0.3**2)
    x = 0.25 * np.exp(-0.3 * t) * (np.cos(omega * t) + 0.3 / omega * np.sin(omega * t))
    v = -0.25 * 9 / omega * np.exp(-0.3 * t) * np.sin(omega * t)
    assert path["tie_stretch"] == pytest.approx(x, abs=1e-9)
    assert path["tie_force"] == pytest.approx(18 * x + 1.2 * v, abs=1e-8)
    assert path["energy"] == pytest.approx(v**2 + 9 * x**2, abs=1e-9)
    assert path.energy_drift < 1e-9


def test_a_moving_end_drives_through_the_spring_and_the_damper():
    path = Lab(parse(CART)).set(c=6, a=0.1).run(20, 0.1)
    transmitted = 0.1 * (18 + 12j) / (18 - 8 + 12j) * np.exp(2j * path["t"])
    assert path["x"][-20:] == pytest.approx(transmitted.imag[-20:], abs=1e-9)
    assert path.energy_drift < 1e-9


def test_its_values_and_columns_have_units_and_sliders_that_stay_possible():
    experiment = parse(CART)
    units = experiment.scene.units
    assert [units[name] for name in ("k", "c", "tie_force")] == ["N/m", "N·s/m", "N"]
    assert experiment.declared["c"].slider[0] == 0


@pytest.mark.parametrize(("keys", "length"), [({}, 2), ({"length": "l"}, 1.5), ({"length": 1}, 1)])
def test_in_a_plane_it_pulls_and_damps_along_itself(keys, length):
    table = {"bodies": [BOB], "springs": [{**TO_BOB, "damping": 0.5, **keys}]}
    values = {"k": 7, "l": 1.5, "bob_x": 3, "bob_z": -4, "bob_x_dot": 1, "bob_z_dot": 2}
    along = np.array([0.6, -0.8])
    tension = 7 * (5 - length) + 0.5 * (along @ [1, 2])
    assert accelerations(table, values) == pytest.approx(-tension * along)


@pytest.mark.parametrize("length", [0, "l"])
def test_with_no_natural_length_it_is_an_oscillator_even_where_its_ends_meet(length):
    springs = [{**TO_BOB, "length": length}]
    lab = pendula.build([], {"k": 9, "l": 0, "bob_z": 0}, bodies=[BOB], springs=springs)
    assert lab.linearize()["frequencies"] == pytest.approx([3, 3])


def test_a_stiffness_that_is_written_with_g_is_not_taken_for_weight():
    table = {"bodies": [BOB], "springs": [{**TO_BOB, "stiffness": "g/0.5"}]}
    assert accelerations(table, {"g": 9.81, "bob_z": -2.5}) == pytest.approx([0, 0], abs=1e-12)


@pytest.mark.parametrize("spacing", [0.5, -0.5])
@pytest.mark.parametrize("keys", [{}, {"length": 0.5}])
def test_a_nonlinear_chain_is_the_books_and_has_no_roots_or_events(spacing, keys):
    bodies = [
        {"name": f"b{i}", "slider": f"x{i}", "position": [f"{i}*a", 0, 0]} for i in range(1, 4)
    ]
    ends = [[0, 0, 0], "b1", "b2", "b3", ["4*a", 0, 0]]
    law = {"stiffness": "k", "potential": "alpha*stretch^3/3", **keys}
    springs = [{"from": ends[i], "to": ends[i + 1], **law} for i in range(4)]
    table = {"bodies": bodies, "springs": springs}
    values = {"a": spacing, "k": 2, "alpha": 0.7, "x1": 0.1, "x2": -0.2, "x3": 0.15}
    side = np.sign(spacing)
    stretches = side * np.diff([0, 0.1, -0.2, 0.15, 0])
    tensions = 2 * stretches + 0.7 * stretches**2
    assert accelerations(table, values) == pytest.approx(side * np.diff(tensions))
    flow = flow_of(Experiment.typed(table, values).system)
    assert not flow.guards
    assert "sqrt" not in {part.op for part in walk(flow.rhs.values())}


@pytest.mark.parametrize("z", [-1.5, 1.5])
def test_ends_that_are_built_together_may_start_on_either_side(z):
    bodies = [{"name": "bob", "slider": "z", "axis": "z"}]
    table = {"bodies": bodies, "springs": [{**TO_BOB, "length": 1}]}
    assert accelerations(table, {"k": 4, "z": z}) == pytest.approx([-2 * np.sign(z)])


def test_formulas_can_use_its_names():
    table = {
        "bodies": [BOB],
        "springs": [{**TO_BOB, "name": "s"}],
        "define": {"area": "s_length^2"},
        "forces": {"bob_x": "s_force + area_dot"},
    }
    found = accelerations(table, {"k": 4, "bob_z": -3, "bob_z_dot": -0.5})
    assert found == pytest.approx([4 + 3, 4])


@pytest.mark.parametrize(
    ("old", "new", "words", "marked"),
    [
        ('to = "cart"', 'to = "kart"', "to: Unknown body or point 'kart'", "kart"),
        ('to = "cart"', "to = [2, 0]", "to: it must be the name of a body", "to"),
        ('to = "cart"', "to = [2, 0, 0]", "it would do nothing", None),
        ('to = "cart"', "", "it needs the key 'to'", None),
        ('stiffness = "k"\ndamping = "c"', "", "it needs a stiffness", None),
        ('"k"', '"-k"', "stiffness: it is -18, and must be 0 or more", "stiffness"),
        ('"c"', '"c*x_dot"', "damping: it cannot depend on the rate 'x_dot'", "x_dot"),
        ('damping = "c"', "length = -1", "length: it is -1", "length"),
        ('damping = "c"', 'potential = "x^4"', "must be written in 'stretch'", "potential"),
        ("[values]", '[[system.bodies]]\nslider = "tie"\n[values]', "a coordinate already", "tie"),
        ('damping = "c"', "size = 0", "size: it is 0", "size"),
        ('damping = "c"', "via = 1", "Unknown key 'via'", "via"),
    ],
)
def test_a_mistake_is_named_and_marked(old, new, words, marked):
    text = CART.replace(old, new)
    with pytest.raises(InputError, match=r"^spring 1 \(tie\): ") as raised:
        parse(text)
    span = error_span(text, raised.value)
    assert words in str(raised.value)
    assert span.start >= text.index("[[system.springs]]")
    assert marked in (None, text[span.start : span.stop])


def test_a_start_with_its_ends_crossed_is_refused_only_if_that_has_two_readings():
    assert parse(CART).changed({"x": -2}).start["x"] == -2
    with pytest.raises(InputError, match="not clear which way it pushes"):
        parse(CART.replace('damping = "c"', "length = 1")).changed({"x": -2})


@pytest.mark.parametrize(
    "form", ['lagrangian = "x_dot^2"', 'hamiltonian = "p_x^2"', 'derivatives = { x = "x" }']
)
def test_it_is_refused_where_the_motion_is_given_outright(form):
    with pytest.raises(InputError, match=r"spring 1 \(tie\): it cannot act"):
        parse(f"[system]\n{form}\n{CART}")


def test_too_many_are_refused():
    with pytest.raises(InputError, match="springs: there are 257, and the limit is 256"):
        Experiment.typed({"bodies": [BOB], "springs": [TO_BOB] * 257}, {"k": 1})
