import re

import numpy as np
import pytest

import pendula
from support.motion import period


def load(surface, **values):
    return pendula.load("landscape", surface=surface, **values)


def test_on_a_plane_the_acceleration_is_g_sin_alpha():
    path = load("-tan(alpha)*x", alpha=0.5, m=2, x=0).run(3)
    assert np.hypot(path["x"], path["z"]) == pytest.approx(9.81 * np.sin(0.5) * path["t"] ** 2 / 2)
    assert path["normal_force"] == pytest.approx(2 * 9.81 * np.cos(0.5))


def test_drag_acts_on_the_whole_velocity():
    path = load("-tan(alpha)*x", alpha=0.5, m=2, friction=3).run(3)
    terminal = 2 * 9.81 * np.sin(0.5) / 3
    assert path["x_dot"] / np.cos(0.5) == pytest.approx(terminal * (1 - np.exp(-3 / 2 * path["t"])))


def test_small_swings_in_the_bowl():
    assert period(load("z = (x² + y²)/2", x=1e-4, y=0).run(10), "x") == pytest.approx(
        2 * np.pi / np.sqrt(9.81)
    )


def test_the_particle_stays_on_the_surface_and_keeps_its_energy():
    path = pendula.load("landscape").run(100, 0.05)
    x, y = path["x"], path["y"]
    assert path["z"] == pytest.approx(
        0.2 * (x**2 + y**2) + 0.3 * np.sin(2 * x) * np.cos(2 * y), abs=1e-13
    )
    assert path["energy"] == pytest.approx(9.81 * path["z"][0], abs=1e-8)
    assert path["normal_force"].min() < 0 < path["normal_force"].max()


@pytest.mark.parametrize("surface", ["abs(x)", "hypot(x, y)", "sqrt(x^2 + y^2)"])
def test_a_crease_or_a_tip_is_crossed_without_loss(surface):
    path = load(surface, x=1, y=0).run(10)
    assert period(path, "x") == pytest.approx(8 / np.sqrt(9.81), rel=1e-4)
    assert path["energy"] == pytest.approx(9.81, abs=1e-6)


@pytest.mark.parametrize("surface", ["abs(x)^1.5 + y^2", "(x^2 + y^2)^1.5", "x^n + y^n"])
def test_powers_that_are_smooth_at_zero_can_start_there(surface):
    path = load(surface, x=0, y=0, x_dot=1).run(0.5)
    assert path["energy"] == pytest.approx(path["energy"][0], abs=1e-6)


def test_a_flat_surface():
    assert load(0, x=0, x_dot=2).run(1)["x"][-1] == pytest.approx(2)


def test_other_names_become_parameters_that_start_at_one():
    values = load("lambda*x + θ + E*y + e", E=3).values
    assert [values[name] for name in ("lambda", "θ", "E")] == [1, 1, 3]
    assert "e" not in values


@pytest.mark.parametrize("name", ["\N{MICRO SIGN}", "k₁"])
def test_a_parameter_is_set_as_it_was_typed(name):
    assert load(f"{name}*x", x=3, **{name: 2}).run(0)["z"].tolist() == [6]


def test_a_new_surface_does_not_inherit_the_default_surfaces_parameters():
    values = load("a*x + b*y").values
    assert (values["a"], values["b"]) == (1, 1)


@pytest.mark.parametrize(
    ("surface", "meant"), [("xy", "x*y"), ("ax + y", "a*x"), ("sinx", "sin(x)"), ("x2", "x^2")]
)
def test_a_likely_slip_is_refused_unless_it_is_given_a_value(surface, meant):
    with pytest.raises(pendula.InputError, match=re.escape(meant)):
        load(surface)
    name = surface.split()[0]
    assert load(surface, **{name: 2}).values[name] == 2


@pytest.mark.parametrize("integrator", ["rk4", "gauss", "dop853"])
def test_leaving_the_domain_stops_at_the_last_good_state(integrator):
    with pytest.raises(pendula.Diverged) as stop:
        load("0.001*sqrt(x)^3", g=0, x=1, x_dot=-1).run(5, integrator=integrator)
    assert stop.value.time == pytest.approx(1, abs=0.01)
    assert stop.value.trajectory["t"][-1] == pytest.approx(1, abs=0.011)
    assert np.isfinite(list(stop.value.trajectory.values())).all()
