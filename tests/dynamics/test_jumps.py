"""Jumps and kinks in forces are events."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pendula
from pendula.algebra.graph import variable
from pendula.dynamics.flow import flow_of
from pendula.dynamics.tangents import Variations
from pendula.integrators.stepper import Stepper
from pendula.integrators.trajectory import TrajectoryKernel
from support.motion import assert_same_bits, read_csv
from support.paths import SYSTEMS

SPRING = "x_dot^2/2 - x^2/2"
FREE = "x_dot^2/2"
FRICTIONS = [
    {"forces": {"x": "-10*sign(x_dot)"}},
    {"forces": {"x": "-10*x_dot/abs(x_dot)"}},
    {"forces": {"x": "-abs(x_dot)*10/x_dot"}},
    {"forces": {"x": "-10*x_dot/sqrt(x_dot^2)"}},
    {"forces": {"x": "if(x_dot > 0, -10, 10)"}},
    {"forces": {"x": "if(x_dot > 0, -10, if(x_dot < 0, 10, 0))"}},
    {"forces": {"x": "10*(x_dot < 0) - 10*(x_dot >= 0)"}},
    {"forces": {"x": "10 - 20*Heaviside(x_dot)"}},
    {"dissipation": "10*abs(x_dot)"},
    {"dissipation": "10*max(x_dot, -x_dot)"},
]


@pytest.mark.parametrize("friction", FRICTIONS, ids=str)
def test_dry_friction_sticks_however_it_is_written(friction):
    path = pendula.build(["x"], {"x_dot": 5}, lagrangian=SPRING, **friction).run(1000, 500)
    assert path["x"][1:] == pytest.approx(math.sqrt(125) - 10, abs=1e-11)
    assert not path["x_dot"][1:].any()
    assert path.energy_drift < 1e-10


@pytest.mark.parametrize("integrator", ["dop853", "rk4", "gauss"])
def test_each_swing_loses_the_same_until_it_sticks(integrator, tmp_path):
    lab = pendula.build(["x"], {"x": 2}, lagrangian=SPRING, dissipation="0.3*abs(x_dot)")
    path = lab.run("5*pi", "pi", integrator=integrator)
    assert path["x"] == pytest.approx([2, -1.4, 0.8, -0.2, -0.2, -0.2], abs=1e-9)
    lab.run(4, integrator=integrator).end.save(tmp_path / "paused.toml")
    assert_same_bits(
        lab.run(12, 1, integrator=integrator), pendula.load(tmp_path / "paused.toml").run(12, 1)
    )


def test_stacked_blocks_slip_one_after_the_other():
    """The lower holds until t = 2.5, with the upper one's grip on the wall. They then share a growing push."""
    friction = "2*abs(a_dot) + abs(a_dot - b_dot) + 0.5*abs(b_dot)"
    lab = pendula.build(
        ["a", "b"], {}, lagrangian="(a_dot^2 + b_dot^2)/2", forces={"a": "t"}, dissipation=friction
    )
    path = lab.run(6, 0.5)
    t = np.arange(13) / 2
    together = np.clip(t - 2.5, 0, 1) ** 2 / 4
    apart = np.maximum(t - 3.5, 0)
    assert path["a_dot"] == pytest.approx(together + apart / 2 + apart**2 / 2, abs=1e-9)
    assert path["b_dot"] == pytest.approx(together + apart / 2, abs=1e-9)


def test_a_belt_that_starts_takes_a_stuck_block_along():
    lab = pendula.build(["x"], {}, lagrangian=FREE, forces={"x": "-2*sign(x_dot - (t > 1))"})
    assert lab.run(2, 0.25)["x_dot"] == pytest.approx([0, 0, 0, 0, 0, 0.5, 1, 1, 1], abs=1e-12)


def test_friction_in_a_plane_stops_a_puck():
    forces = {q: f"-5*{q}_dot/hypot(x_dot, y_dot)" for q in "xy"}
    lab = pendula.build(
        ["x", "y"], {"x_dot": 3, "y_dot": 4}, lagrangian="(x_dot^2 + y_dot^2)/2", forces=forces
    )
    assert [lab.run(3, 3)[q][-1] for q in "xy"] == pytest.approx([1.5, 2], abs=1e-7)


def test_a_damped_ball_comes_to_rest_in_a_sharp_well():
    path = pendula.build(
        ["x"], {"x": 1}, lagrangian=f"{FREE} - abs(x)", dissipation="x_dot^2/4"
    ).run(500, 500)
    assert (path["x"][-1], path["x_dot"][-1]) == pytest.approx((0, 0), abs=1e-12)


PULSES = {
    "1000*(t > 5)*(t < 5.001)": 1,
    "1000*(abs(t - 5) < 0.0005)": 1,
    "1000*((t - 5)^2 < 0.0005^2)": 1,
    "1000*(mod(t, 3) < 0.001)": 4,
    "1000*(sin(t/3) > cos(0.0005/3))": 1,
    "1000*(Heaviside(t - 5) - Heaviside(t - 5.001))": 1,
    "(t - 1)*(t - 2)*(t - 3)*(t - 4) < 0": 2,
    "floor(t)": 45,
    "500*(tanh((t - 5)/1e-5) - tanh((t - 5.001)/1e-5))": 1,
    "exp(-((sin(t) - 0.9)/1e-6)^2)/1e-6": 4 * math.sqrt(math.pi / 0.19),
    "exp(-((t - 5)/0.001)^2)/0.001": math.sqrt(math.pi),
}


@pytest.mark.parametrize("force", PULSES)
def test_a_pulse_is_never_missed(force):
    lab = pendula.build(["x"], {}, lagrangian=FREE, forces={"x": force})
    assert lab.run(10, 10)["x_dot"][-1] == pytest.approx(PULSES[force], abs=1e-8)


@pytest.mark.parametrize(
    ("name", "time", "column", "expected"),
    [
        ("kicks", 30, "x_dot", math.sqrt(math.pi) * (1 + 0.25e-6)),
        ("pulse", 2, "x_dot", math.exp(-2) * (1 + 20 * (math.exp(1.05) - math.e))),
        ("hertz", 2, "x", 0.97466079),  # by SciPy, stopping at each touch
    ],
)
def test_kicks_and_soft_contacts(name, time, column, expected):
    assert pendula.load(SYSTEMS / f"{name}.toml").run(time)[column][-1] == pytest.approx(
        expected, abs=1e-8
    )


def test_a_narrow_barrier_far_away_turns_a_free_particle_back():
    lab = pendula.build(["x"], {"x_dot": 1}, lagrangian=f"{FREE} - exp(-((x - 100)/0.001)^2)")
    assert lab.run(300, 300)["x_dot"][-1] == pytest.approx(-1)


def test_a_spring_that_is_switched_in_does_work():
    path = pendula.build(["x"], {"x": 1}, lagrangian=f"{FREE} - (1 + 3*(t > pi))*x^2/2").run(6, 6)
    assert path["x"][-1] == pytest.approx(-math.cos(2 * (6 - math.pi)), abs=1e-11)
    assert path.energy_drift < 1e-11


def test_a_step_in_a_potential_stops_the_run():
    with pytest.raises(pendula.Diverged, match=r"t = 1 s.*may jump"):
        pendula.build(["x"], {"x_dot": 1}, lagrangian=f"{FREE} - (x > 1)").run(3)


def test_what_would_need_an_unknown_impulse_is_never_passed_over():
    leaping = pendula.build(
        ["a"], {"g": 1}, bodies=[{"position": ["sin(a) + (t > 1)", 0, "-cos(a)"]}]
    )
    field = pendula.build(
        ["x", "y"], {"x_dot": 1}, lagrangian="(x_dot^2 + y_dot^2)/2 + (x > 1)*y_dot"
    )
    for lab in (leaping, field):
        with pytest.raises(pendula.Diverged, match="t = 1 s"):
            lab.run(3)
    step = pendula.build(["x"], {}, lagrangian=f"{FREE} - (x > 1)")
    result = step.map(size=2, time=3, x="x=-1:1", y="x_dot=-2:2", verify=True)
    assert result.trusted.tolist() == [[True, True], [False, False]]
    with pytest.raises(pendula.InputError, match="may jump"):
        pendula.build(["x"], {}, lagrangian=FREE, define={"u": "t > 1"}, forces={"x": "u_dot"})


def test_a_jump_in_time_keeps_the_momenta():
    heavier = pendula.build(["x"], {"x_dot": 1}, lagrangian=f"(1 + (t > 1))*{FREE}")
    assert heavier.run(2, 2)["x"][-1] == pytest.approx(1.5)
    for steps in ({}, {"tolerance": 1e-8}):
        result = heavier.map(size=2, time=2, measure="value:x_dot", **steps)
        assert result.values[:, 0] == pytest.approx(result.y / 2)
    induced = "(x_dot^2 + y_dot^2)/2 + Heaviside(t - 1)*(x*y_dot - y*x_dot)/2"
    path = pendula.build(["x", "y"], {"x": 1}, lagrangian=induced).run(1 + 1e-9, 2)
    assert path["y_dot"][-1] == pytest.approx(-0.5)
    hauled = [{"position": ["l*cos(a)", "l*sin(a)", 0]}]
    lab = pendula.build(["a"], {"a_dot": 1}, bodies=hauled, define={"l": "if(t < 1, 2, 1)"})
    assert lab.run(2, 2)["a_dot"][-1] == pytest.approx(4)


def test_thousands_of_jumps_with_straight_lines_between_them():
    stairs = pendula.build(["x"], {}, derivatives={"x": "mod(t, 1) < 0.3"})
    assert stairs.run(1000, 1000)["x"][-1] == pytest.approx(300)
    well = pendula.build(["x"], {"x": 1}, lagrangian=f"{FREE} - abs(x)")
    assert well.run("2000*sqrt(2)", 5000)["x"][-1] == pytest.approx(1)
    found = well.lyapunov(500)
    assert (np.abs(found["exponents"]) < found["uncertainty"]).all()


@pytest.mark.parametrize("integrator", ["dop853", "rk4"])
@pytest.mark.parametrize("surface", ["x + x_dot*abs(x_dot)/2", "x + x_dot*abs(x_dot)"])
def test_bang_bang_control_is_not_thrown_out_of_the_origin(surface, integrator):
    try:
        path = pendula.build(
            ["x"], {"x": 1}, lagrangian=FREE, forces={"x": f"-sign({surface})"}
        ).run(5, integrator=integrator)
    except pendula.Diverged as stop:  # the switchings come ever faster there
        path = stop.trajectory
    assert path["t"][-1] > 1.98
    assert abs(path["x"][-1]) < 1e-3
    assert np.abs(np.diff(path["x_dot"])).max() < 0.01001


@pytest.mark.parametrize(
    ("force", "speed"),
    [
        ("if(x > 1 or x < -1, -1, 0)", 0.5),
        ("-(abs(x) > 1)*(t > 1.25)", 0.75),
        ("if(1 < abs(x) < 1.18, -1, 0)", 0.8),
    ],
)
def test_conditions_that_are_joined_or_nested(force, speed):
    lab = pendula.build(["x"], {"x_dot": 1}, lagrangian=FREE, forces={"x": force})
    assert lab.run(1.5, 2)["x_dot"][-1] == pytest.approx(speed)


def test_a_square_wave_is_a_periodic_drive():
    for period in (1, 2):
        lab = pendula.build(["x"], {"T": period}, derivatives={"x": "(mod(t, T) < 0.25*T) - x"})
        assert lab.section(5)["t"] == pytest.approx(np.arange(period, 5.1, period))
        assert lab.linearize()["equilibrium"] == pytest.approx([0.25])


def test_a_jump_enters_the_exponents():
    lab = pendula.load(SYSTEMS / "kink.toml")
    found = lab.lyapunov(3000)["exponents"]
    assert found[0] == pytest.approx(0.06, abs=0.015)  # as with sqrt(x^2 + 1e-8) for abs(x)
    assert found.sum() == pytest.approx(-lab.values["b"], abs=1e-7)


def test_tangents_in_starts_and_parameters_pass_through_a_jump():
    """A ball falls from x through a level where gravity changes from g to k. Its speed is then closed form."""

    def speed(x, v, g, k):
        arrival = math.sqrt(v * v + 2 * g * x)
        return -arrival - k * (3 - (v + arrival) / g)

    values = {"x": 1.0, "x_dot": 0.5, "g": 2.0, "k": 5.0}
    experiment = pendula.build(
        ["x"], values, lagrangian=FREE, forces={"x": "-if(x > 0, g, k)"}
    )._experiment
    flow = flow_of(experiment.system)
    kernel = TrajectoryKernel(flow, {"t": variable("t")}, Variations(flow, ["g", "k"]), 4)
    stepper = Stepper(kernel, experiment.parameters, experiment.scales, "dop853", 1e-13, None)
    row = np.empty((1, 17))
    stepper.start(0)
    stepper.set_tangents(np.eye(4))
    stepper.advance(np.array([3.0]), row, 1000)
    at = np.array([*values.values()])
    expected = [(speed(*at + step) - speed(*at - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert row[0, 1:].reshape(4, 4)[1] == pytest.approx(expected, abs=1e-8)


def test_quadratic_drag_at_rest_has_poles_and_exponents():
    lab = pendula.load(SYSTEMS / "drag.toml")
    assert lab.linearize()["frequencies"] == pytest.approx([1, 2])

    def rhs(t, y):
        divergence = -0.3 * abs(y[1])
        return y[1], -y[0] - 0.1 * y[1] * abs(y[1]), divergence

    shrinking = solve_ivp(rhs, (0, 20), [1, 0, 0], rtol=1e-10, atol=1e-12).y[2, -1] / 20
    assert lab.lyapunov(20)["exponents"].sum() == pytest.approx(shrinking, abs=1e-6)


@pytest.mark.parametrize("integrator", ["dop853", "rk4", "gauss"])
@pytest.mark.parametrize(
    ("until", "end"),
    [
        ("x < 0", math.pi),
        ("x > 1 - 1e-6", math.asin(1 - 1e-6)),
        ("t > 1", 1),
        ("t >= 1", 1),
        ("x_dot < 0 and abs(x) < 0.001", math.pi - math.asin(0.001)),
        ("energy > 0.1", 0),
    ],
)
def test_until_ends_a_run_at_that_moment(until, end, integrator):
    path = pendula.build(["x"], {"x_dot": 1}, lagrangian=SPRING).run(
        9, 0.5, until=until, integrator=integrator
    )
    assert path["t"] == pytest.approx([*np.arange(0, end - 1e-6, 0.5), end], abs=1e-8)
    assert path.end.run(9, 9)["x"][-1] == pytest.approx(math.sin(9), abs=1e-9)


def test_until_from_the_command_line(cli):
    source = SYSTEMS / "dry-friction.toml"
    stopped = cli("run", source, "--time", 2, "--until", "x_dot <= 0")
    assert read_csv(stopped.stdout)["t"][-1] == pytest.approx(math.atan(0.5), abs=1e-12)
    never = cli("run", source, "--time", 2, "--until", "x > 5")
    assert (never.code, read_csv(never.stdout)["t"][-1]) == (0, 2)
    assert "not met" in never.stderr
    assert cli("run", source, "--time", 2, "--until", "x").code == 2
