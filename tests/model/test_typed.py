"""Systems typed as a [system] table, or built from SymPy."""

import codecs
import math
import re
import tomllib

import numpy as np
import pytest
import sympy as sp
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import pendula
from pendula.algebra.latex import aligned
from pendula.dynamics.latex import equation_lines, lagrangian_lines, quick_to_typeset
from pendula.dynamics.typed_scene import label_of
from pendula.experiment.document import dump, parse
from pendula.experiment.editing import error_span, rewritten
from pendula.experiment.experiment import Experiment
from pendula.experiment.file_contents import decode
from support.motion import assert_same_bits, read_csv
from support.paths import DATA
from support.scalar_maps import agreement, both_backends

SPRING = (DATA / "formats" / "1-system.toml").read_text("utf-8")
TWO_ARMS = {
    "angles": ["theta1", "theta2"],
    "bodies": [
        {"mass": "m1", "position": ["l1*sin(theta1)", 0, "-l1*cos(theta1)"]},
        {
            "mass": "m2",
            "position": ["l1*sin(theta1) + l2*sin(theta2)", 0, "-l1*cos(theta1) - l2*cos(theta2)"],
        },
    ],
}


def load(tmp_path, text):
    (tmp_path / "a.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return pendula.load(tmp_path / "a.toml")


def test_the_format_sample_obeys_its_textbook_equations(tmp_path):
    def right_hand_side(t, state):
        r, theta, speed, spin = state
        radial = r * spin**2 + 9.81 * math.cos(theta) - 40 * (r - 1) - 0.1 * speed
        return (
            speed,
            spin,
            radial,
            (0.5 * math.cos(3 * t) / r - 2 * speed * spin - 9.81 * math.sin(theta)) / r,
        )

    path = load(tmp_path, SPRING).run(5, 1)
    expected = solve_ivp(
        right_hand_side,
        (0, 5),
        (1.2, math.pi / 6, 0, 0),
        "DOP853",
        path["t"],
        rtol=1e-12,
        atol=1e-12,
    ).y
    assert np.array([path[name] for name in ("r", "theta", "r_dot", "theta_dot")]) == pytest.approx(
        expected, abs=1e-8
    )
    assert list(path) == ["t", "r", "theta", "r_dot", "theta_dot", "energy"]
    assert path.energy_drift < 1e-10  # the work of the drive and the friction is accounted for


@pytest.mark.parametrize("integrator", ["dop853", "gauss"])
def test_a_charge_circles_in_a_magnetic_field(integrator):
    lab = pendula.build(
        ["x", "y"], {"B": 2, "x_dot": 1}, lagrangian="(x_dot^2 + y_dot^2)/2 + B*x*y_dot"
    )
    path = lab.run(3, integrator=integrator)
    assert path["x"] + 1j * path["y"] == pytest.approx(
        0.5j * (np.exp(-2j * path["t"]) - 1), abs=1e-10
    )


def test_a_lagrangian_need_not_be_quadratic():
    path = pendula.build(["x"], {"F": 2}, lagrangian="-sqrt(1 - x_dot^2) + F*x").run(2)
    hyperbolic_motion = (np.hypot(1, 2 * path["t"]) - 1) / 2
    assert path["x"] == pytest.approx(hyperbolic_motion, abs=1e-10)


def test_sympy_functions_of_time_and_awkward_names_survive_saving(tmp_path):
    t, stiffness, inertia = sp.symbols("t lambda I")
    angle = sp.Function("θ")(t)
    lagrangian = inertia * angle.diff(t) ** 2 / 2 - stiffness * sp.E * sp.Float(0.1) * angle**2 / 2
    lab = pendula.build(
        [angle], {stiffness: sp.Rational(1, 3), inertia: 2, angle: sp.pi / 8}, lagrangian=lagrangian
    )
    path = lab.run(4)
    assert path["θ"] == pytest.approx(
        math.pi / 8 * np.cos(math.sqrt(0.1 * math.e / 6) * path["t"]), abs=1e-11
    )
    lab.run(2).end.save(tmp_path / "a.toml")
    assert_same_bits(path, pendula.load(tmp_path / "a.toml").run(4))


@both_backends
def test_a_typed_double_pendulum_maps_like_the_built_in_one(engine):
    values = {"m1": 2, "m2": 1, "l1": 1, "l2": 0.7, "g": 9.81}
    typed = pendula.build(TWO_ARMS["angles"], values, **TWO_ARMS).map(size=40, time=4, **engine)
    built_in = pendula.load("double-pendulum", **values).map(size=40, time=4, precision="f64")
    assert agreement(typed.values, built_in.values) > 0.995


MISTAKES = [
    ("l0)^2", "l00)^2", "Did you mean 'l0'", "l00"),
    ("k*(r", "k*((r", "never closed", "("),
    ("a*cos(w*t)", "a*cos(wt)", "write w*t", "wt"),
    ('["r", "theta"]', '["r", "theta", "phi"]', "'phi' is unused", "phi"),
    ('["r", "theta"]', '["r", "theta", "k"]', "'k' has no kinetic energy", "k"),
    ('["r", "theta"]', '["r", "theta", "r"]', "twice", "r"),
    ('["r", "theta"]', '["r", "t"]', "it is time", "t"),
    ('["r", "theta"]', str([f"q{i}" for i in range(65)]), "limit is 64", "coordinates"),
    ('angles = ["theta"]', 'angles = ["thet"]', "Did you mean 'theta'", "thet"),
    ("potential", "potental", "Did you mean 'potential'", "potental"),
    (
        "potential =",
        'lagrangian = "r_dot^2 + theta_dot^2"\npotential =',
        "whole of it",
        "potential",
    ),
    ('"spring"', '"sprig"', "Did you mean 'spring'", "sprig"),
    ('"0", ', "", "three formulas", "position"),
    ('"0", ', '"r_dot", ', "cannot depend on the rate", "r_dot"),
    ("{ theta =", "{ phi =", "Unknown name in forces", "phi"),
    ("[[system.bodies]]", "[system.bodies]", "double brackets", "bodies"),
    ("m = 1", "m = 0", "greater than 0", "m"),
    ('theta = "30deg"', 'thetta = "30deg"', "Did you mean 'theta'", "thetta"),
    ('"30deg"', "30deg", "Not valid TOML", "deg"),
    ("title =", 'scene = "chain"\ntitle =', "both", "scene"),
]


@pytest.mark.parametrize(("old", "new", "words", "marked"), MISTAKES)
def test_a_mistake_is_named_and_can_be_pointed_at(old, new, words, marked):
    text = SPRING.replace(old, new, 1)
    with pytest.raises(pendula.InputError) as raised:
        parse(text)
    span = error_span(text, raised.value)
    assert words in str(raised.value)
    assert text[span.start : span.stop] == marked


@pytest.mark.parametrize(
    "work", [lambda lab: lab.run(1), lambda lab: lab.map(size=4), lambda lab: lab.linearize()]
)
def test_a_singular_mass_matrix_is_refused_by_every_command(work):
    with pytest.raises(pendula.InputError, match="mass matrix is singular"):
        work(pendula.build(["x", "y"], {}, lagrangian="(x_dot + 0.3*y_dot)^2 - x^2"))


def test_a_start_at_a_pole_is_refused_but_not_the_system():
    lab = pendula.build(["r", "a"], {}, lagrangian="r_dot^2 + r^2*a_dot^2")
    with pytest.raises(pendula.InputError, match="singular at the start"):
        lab.run(1)
    assert lab.set(r=1, a_dot=1).run(1)["r"][-1] == pytest.approx(math.sqrt(2))


def test_a_derivation_that_would_take_too_long_is_refused_unstarted():
    names = [f"q{i}" for i in range(16)]
    tangle = "+".join(f"sin({k}*({'+'.join(names)}))^3" for k in range(2, 55))
    bodies = [
        {"position": [tangle.replace("sin", f), name, 0]}
        for f, name in zip(("sin", "cos", "tanh") * 6, names, strict=False)
    ]
    with pytest.raises(pendula.InputError, match="too long to derive"):
        pendula.build(names, {}, bodies=bodies)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("30deg", "30°").replace("^2", "²").encode("cp1252"),
    ],
)
def test_windows_editors_change_nothing(tmp_path, saved):
    assert_same_bits(load(tmp_path, saved(SPRING)).run(1), load(tmp_path, SPRING).run(1))


KEYS = st.sampled_from(["r", "mass", "position"])
JUNK = st.recursive(
    st.sampled_from(["", "r", "theta", "m", "0", "1/0", "r_dot", "t", "sin(", "θ", "9^9^9"])
    | st.integers(-2, 2)
    | st.floats()
    | st.booleans()
    | st.dates()
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)
PLACES = [
    ("system", key)
    for key in [
        "coordinates",
        "angles",
        "bodies",
        "lagrangian",
        "potential",
        "forces",
        "units",
        "about",
        "try",
    ]
]
PLACES += [("values", key) for key in ("m", "r", "e", "", "x y")] + [
    ("view", "section"),
    ("sliders", "k"),
]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.sampled_from(PLACES), JUNK)
def test_any_file_is_either_refused_plainly_or_survives_saving(place, junk):
    document = tomllib.loads(SPRING)
    document.setdefault(place[0], {})[place[1]] = junk
    text = tomlkit.dumps(document)
    try:
        experiment = parse(text)
    except pendula.InputError as error:
        assert error_span(text, error).stop <= len(text)
    else:
        again = parse(decode(dump(experiment).encode()))
        assert (again.values, again.map, again.scene.spec) == (
            experiment.values,
            experiment.map,
            experiment.scene.spec,
        )


def test_saving_changes_only_the_lines_that_differ():
    changed = rewritten(parse(SPRING).changed({"k": 55}), SPRING)
    assert changed == SPRING.replace("k = 40", "k = 55.0").replace("format = 1", "format = 2")
    assert parse(rewritten(parse('scene = "chain"'), SPRING)).name == "chain"


def test_the_equations_are_written_as_a_textbook_has_them():
    system = pendula.build(
        TWO_ARMS["angles"], dict.fromkeys(("m1", "m2", "l1", "l2", "g"), 1), **TWO_ARMS
    )._experiment.system
    lower = aligned(equation_lines(system)[1])
    assert r"l_{2}^{2} m_{2} \ddot{\theta}_{2}" in lower
    assert (
        r"- l_{1} l_{2} m_{2} \dot{\theta}_{1}^{2} \sin{\left(\theta_{1} - \theta_{2} \right)}"
        in lower
    )
    assert r"\cos{\left(\theta_{1} - \theta_{2} \right)}" in "".join(lagrangian_lines(system, 40))


def test_a_springs_length_is_written_once_and_has_no_case_for_zero():
    bob = {"name": "bob", "moves": "xz", "position": [0, 0, -1]}
    spring = {"from": [1, 0, 2], "to": "bob", "stiffness": "k", "length": "d"}
    system = Experiment.typed({"bodies": [bob], "springs": [spring]}, {"k": 1, "d": 1}).system
    *motion, (length,) = equation_lines(system)
    assert length.startswith(r"\mathcal{R}_{1} =  \sqrt")
    for equation in map(aligned, motion):
        assert r"\mathcal{R}_{1}" in equation
        assert "sqrt" not in equation
        assert "otherwise" not in equation


def test_drag_is_written_without_the_term_that_keeps_its_root_finite():
    across, _ = equation_lines(Experiment.of("projectile").system)
    assert aligned(across).count(r"c \sqrt{\dot{ball}_{x}^{2} + \dot{ball}_{z}^{2}}") == 1
    assert "typical" not in aligned(across)


def test_a_line_is_not_typeset_if_it_is_long_or_deeply_nested():
    nested = 20 * r"\sqrt{" + "x" + 20 * "}"
    assert quick_to_typeset(["a = b", nested, "c = d"]) == ["a = b"]
    assert quick_to_typeset(["a = b", 600 * "x + "]) == ["a = b"]
    assert quick_to_typeset(["a = b", 100 * "x + "]) == ["a = b", 100 * "x + "]


def test_long_equations_name_the_parts_that_they_share():
    lines = equation_lines(Experiment.of("double-spherical-pendulum").system)
    names = [equation[0].partition(" =")[0] for equation in lines]
    assert names[:4] == ["0"] * 4
    assert (
        set(re.findall(r"\\mathcal{S}_{\d+}", "".join(map(aligned, lines))))
        == set(names[4:])
        != set()
    )


def test_names_read_as_physics():
    assert [label_of(name) for name in ("theta1", "Omega", "lambda", "l_0", "mass")] == [
        "θ₁",
        "Ω",
        "λ",
        "l₀",
        "mass",
    ]
    assert [label_of(name) for name in ("p_theta1", "p_x", "p_1")] == ["p_θ₁", "p_x", "p₁"]
    assert [label_of(name) for name in ("mu_s", "mu_k", "mu_oil")] == ["μₛ", "μₖ", "μ_oil"]


def test_a_brief_push_is_not_stepped_over():
    lab = pendula.build(
        ["x"], {}, lagrangian="x_dot^2/2", forces={"x": "100*max(0, 1 - 100*abs(t - 5))"}
    )
    assert lab.run(10)["x_dot"][-1] == pytest.approx(1)


def test_a_thin_barrier_needs_a_limit_on_the_step_and_the_drift_tells(cli, tmp_path):
    lab = pendula.build(["x"], {"x": -5.16, "x_dot": 1}, lagrangian="x_dot^2/2 - exp(-(x/0.002)^2)")
    path = lab.run(10)
    assert path.energy_drift >= np.abs(path["energy"] - 0.5).max() - 1e-12
    lab.save(tmp_path / "a.toml")
    limited = read_csv(cli("run", tmp_path / "a.toml", "--time", 10, "--dt", 0.002).stdout)
    assert limited["x_dot"][-1] == pytest.approx(-1)


def test_quadratic_drag_starts_from_rest_and_dry_friction_sticks():
    falling = pendula.build(
        ["x", "y"],
        {},
        lagrangian="(x_dot^2 + y_dot^2)/2 + y",
        dissipation="sqrt(x_dot^2 + y_dot^2)^3/3",
    )
    assert falling.run(2)["y_dot"][-1] == pytest.approx(math.tanh(2))
    sliding = pendula.build(
        ["x"], {"x": 1}, lagrangian="(x_dot^2 - x^2)/2", dissipation="0.3*abs(x_dot)"
    )
    # It turns at 1, then -0.4, and stops at -0.2, where friction can hold it.
    assert sliding.run(8)["x"][-1] == pytest.approx(-0.2, abs=1e-4)


def test_greek_keys_need_no_quotes():
    text = SPRING.replace("theta", "θ")
    assert parse(text).values["θ"] == pytest.approx(math.pi / 6)
    assert "# friction" in rewritten(parse(text).changed({"θ": 1}), text)


def test_what_sympy_makes_of_a_tangent_is_known():
    x, rate = sp.symbols("x x_dot")
    lab = pendula.build(
        [x], {}, lagrangian=rate**2 - sp.tan(sp.pi / 2 - x) - sp.sech(x), dissipation=None
    )
    assert lab.set(x=sp.pi / 3).run(0)["energy"] == pytest.approx(
        [3**-0.5 + 1 / math.cosh(math.pi / 3)]
    )
