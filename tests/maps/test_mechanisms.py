"""Maps of systems with constraints, contacts and free bodies.

The truth is a closed form, or the same system in minimal coordinates.
"""

import math
import time
import warnings

import numpy as np
import pytest
from scipy.optimize import brentq

from pendula import InputError, PendulaWarning
from pendula.experiment.document import dump, parse
from pendula.files.sources import open_source
from pendula.integrators.state import size_name
from pendula.maps.adaptive import OWN_TIME
from pendula.maps.compute import compute
from pendula.maps.live import LiveMap
from pendula.maps.pixel import pixel_path
from pendula.maps.plan import MapPlan
from support.little_mechanisms import BALL, BRICK, DOUBLE, ROD, ROUND, WHEEL, G, experiment
from support.paths import DATA
from support.scalar_maps import F32, F64, GPU, GPU64, by_pixel, every_engine, plan_of, said, solved

f64_and_f32_on_wgpu = pytest.mark.parametrize("engine", [F64, GPU])

# A crank of 1 and a coupler of b, from the origin, meet a rocker of c from (d, 0).
FOUR_BAR = """
[system]
coordinates = ["crank", "coupler", "rocker"]
angles = ["crank", "coupler", "rocker"]
lagrangian = "(crank_dot^2 + coupler_dot^2 + rocker_dot^2)/2"
[system.constraints]
across = "cos(crank) + b*cos(coupler) - c*cos(rocker) - d"
up = "sin(crank) + b*sin(coupler) - c*sin(rocker)"
[values]
b = 3
c = 2
d = 3
crank = 1
coupler = 0.4
rocker = 1.4
"""


def planned(text, engine=F64.values[0], values=None, **settings):
    return MapPlan(experiment(text, values, map=settings), **engine)


def check(plan, expected, in_f64, in_f32=1e-4):
    result = compute(plan)
    allowed = in_f64 if plan.precision == "f64" else in_f32
    np.testing.assert_allclose(result, by_pixel(result, expected), rtol=0, atol=allowed)
    return result


def swung(x, x_dot, time):
    """The angle and its rate, for a unit pendulum that starts below its pivot."""
    return solved(
        lambda a, w: (w, -G * math.sin(a)), [math.asin(x), x_dot / math.sqrt(1 - x * x)], time
    )


ON_THE_ROD = {
    "size": (6, 2),
    "x": "x=-1.5:1.5",
    "y": "x_dot=-4:4",
    "time": 1,
    "measure": "value:lambda_rod + x",
}


def tension_and_place(x, x_dot):
    if abs(x) > 1:
        return math.inf
    angle, rate = swung(x, x_dot, 1)
    return -2 * (rate**2 + G * math.cos(angle)) + math.sin(angle)


@every_engine
def test_a_pendulum_by_constraint_is_the_one_by_its_angle(engine):
    with pytest.warns(
        PendulaWarning, match="33% of the pixels have no value: each cannot be reached"
    ):
        result = check(planned(ROD, engine, **ON_THE_ROD), tension_and_place, 1e-5, 1e-3)
    assert result.stats["diverged"] == 0


def test_verify_and_a_pixels_experiment_and_path_share_its_start():
    plan = planned(ROD, verify=True, **ON_THE_ROD)
    assert compute(plan).trusted.all()
    opened = plan.pixel_experiment(1, 4)
    z = -math.sqrt(1 - 0.75**2)
    assert opened.start == pytest.approx(
        {"x": 0.75, "z": z, "x_dot": 2, "z_dot": -1.5 / z}, abs=1e-12
    )
    assert not opened.notices
    end = list(pixel_path(plan, 1, 4, plan.steps, plan.steps))[-1]
    assert end["lambda_rod"][-1] + end["x"][-1] == pytest.approx(
        tension_and_place(0.75, 2), abs=1e-5
    )
    with pytest.raises(InputError, match="cannot be reached"):
        plan.pixel_experiment(0, 0)


def test_long_steps_do_not_drift_off_a_constraint():
    plan = planned(
        ROD, **ON_THE_ROD | {"x": "x=-1:1", "time": 200, "dt": 0.02, "measure": "value:x^2 + z^2"}
    )
    check(plan, lambda x, x_dot: 1, 1e-10)


def test_the_live_map_follows_the_branch_of_the_start():
    below, above = (planned(ROD, values={"z": z}, **ON_THE_ROD) for z in (-0.8, 0.8))
    assert not below.is_same_map(above)
    assert above.pixel_experiment(0, 2).start["z"] == pytest.approx(math.sqrt(1 - 0.25**2))
    live = LiveMap(below, below.steps)
    deadline = time.perf_counter() + 60
    while not (live.caught_up and below.notices) and time.perf_counter() < deadline:
        time.sleep(0.01)
    live.stop()
    np.testing.assert_allclose(live.picture.values, by_pixel(below, tension_and_place), atol=1e-5)
    assert "33% of the pixels have no value" in below.notices[0]


@f64_and_f32_on_wgpu
def test_the_exponent_counts_only_neighbours_that_keep_the_constraint(engine):
    plan = planned(ROD, engine, size=2, x="x=-1:1", y="x_dot=-2:2", time=3, measure="lyapunov")

    # A tangent's length is measured in these.
    sizes = np.array([plan.values[size_name(name)] for name in ("x", "z", "x_dot", "z_dot")])

    def exponent(x, x_dot):
        def state(angle, rate):
            sin = math.sin(angle)
            cos = math.cos(angle)
            return np.array([sin, -cos, rate * cos, rate * sin])

        def derivatives(a, w):
            return w, -G * math.sin(a)

        # The map's own direction, less what is across the rod in its positions and velocities.
        angle, rate = swung(x, x_dot, 1e-12)
        first = sizes * np.arange(1, 5) ** -0.5
        along = np.array([math.cos(angle), math.sin(angle)])
        start = np.array([angle, rate])
        nudge = 1e-5 * np.array([first[:2] @ along, first[2:] @ along])
        ends = [state(*solved(derivatives, start + shift, 3)) for shift in (nudge, -nudge)]
        gaps = np.subtract(*ends), state(*start + nudge) - state(*start - nudge)
        return math.log(np.linalg.norm(gaps[0] / sizes) / np.linalg.norm(gaps[1] / sizes)) / 3

    check(plan, exponent, 1e-5)


def rocker_of(crank, d, fold):
    to_pin = complex(math.cos(crank) - d, math.sin(crank))
    cos = (2**2 + abs(to_pin) ** 2 - 3**2) / (2 * 2 * abs(to_pin))
    return np.angle(to_pin) % math.tau - fold * math.acos(cos) if abs(cos) < 1 else math.inf


@pytest.mark.parametrize("engine", [F32, GPU64])
@pytest.mark.parametrize("fold", [1, -1])
def test_a_linkage_stays_folded_as_it_starts(engine, fold):
    values = {} if fold > 0 else {"coupler": -1.1, "rocker": 4.5}
    plan = planned(
        FOUR_BAR,
        engine,
        values,
        size=(24, 5),
        x="crank=-9:9",
        y="d=2.1:3.9",
        time=0,
        measure="value:rocker",
    )
    check(plan, lambda crank, d: rocker_of(crank, d, fold), 1e-11)


@pytest.mark.parametrize(
    ("text", "x", "y", "words"),
    [
        (
            ROD,
            "x",
            "z",
            "x and z cannot both be axes: they are tied to each other by the constraint 'rod'",
        ),
        (
            FOUR_BAR,
            "crank_dot",
            "rocker_dot",
            "crank_dot and rocker_dot cannot both be axes.*'across' and 'up'",
        ),
        (WHEEL, "x_dot", "phi_dot", "tied to each other by the constraint 'rolling'"),
        (
            ROD.replace("- l", '- l", pin = "x - 0.6'),
            "m",
            "x",
            "x cannot be an axis: it is decided by",
        ),
    ],
    ids=["places", "rates", "rolling", "fixed"],
)
def test_axes_that_are_not_free_are_refused(text, x, y, words):
    with pytest.raises(InputError, match=words):
        planned(text, x=f"{x}=0.1:1", y=f"{y}=0.1:1", measure="value:t")


def test_an_axis_may_start_at_the_end_of_its_travel():
    plan = planned(ROD, values={"x": 0, "z": -1}, size=(4, 1), x="z=-1:1", y="z_dot=0:2")
    starts = [plan.pixel_experiment(0, column).start for column in range(4)]
    assert [start["z"] for start in starts] == pytest.approx([-0.75, -0.25, 0.25, 0.75])
    assert [start["x"] for start in starts] == pytest.approx(np.sqrt(1 - plan.x**2))
    assert [start["z_dot"] for start in starts] == pytest.approx([1] * 4)


def test_what_is_dependent_moves_first():
    text = DOUBLE.replace("[values]", 'dependent = ["z1", "z2"]\n[values]')
    start = planned(text, size=1, x="x1=0.8:0.9", y="g=1:2").pixel_experiment(0, 0).start
    assert (start["x1"], start["x2"]) == pytest.approx((0.85, 2 * math.sin(2)))


@f64_and_f32_on_wgpu
def test_a_free_body_over_a_part_of_its_quaternion(engine):
    settings = {
        "size": (4, 2),
        "x": "b_qx=-1.6:1.6",
        "y": "b_wy=-4:4",
        "time": 1,
        "measure": "value:b_qw + 2*b_qz",
    }
    inertia = np.array([5, 10, 13])

    def expected(qx, wy):
        def derivatives(*state):
            (w, *v) = state[:4]
            spin = np.array(state[4:])
            turning = [-np.dot(v, spin), *(w * spin + np.cross(v, spin))]
            return [*np.divide(turning, 2), *np.cross(inertia * spin, spin) / inertia]

        if abs(qx) > 1:
            return math.inf
        end = solved(derivatives, [math.sqrt(1 - qx * qx), qx, 0, 0, 1, wy, 0], 1)
        return end[0] + 2 * end[3]

    check(planned(BRICK, engine, {"b_wx": 1}, **settings), expected, 1e-8)


def test_a_mirror_image_of_a_rolling_wheel_is_right():
    plan = planned(WHEEL, size=(2, 3), x="x=-1:1", y="x_dot=-1:1", time=1, measure="value:phi")
    frequency = math.sqrt(4 / 1.5)
    check(
        plan,
        lambda x, v: (x * math.cos(frequency) + v / frequency * math.sin(frequency) - x) / 0.5,
        1e-8,
    )
    assert plan.mirror


def height(z, e, time=2.0):
    if z < 0.1:
        return math.inf
    speed = math.sqrt(2 * G * (z - 0.1))
    time += speed / G
    while time > 2 * speed / G and speed > 1e-12:
        time = time - 2 * speed / G
        speed = e * speed
    return 0.1 + max(0, speed * time - G * time**2 / 2)


DROPS = {"size": (5, 4), "x": "z=-0.5:2", "y": "e=0:1", "time": 2, "measure": "value:z"}


@every_engine
def test_a_ball_bounces_and_comes_to_rest(engine, recwarn):
    tolerance = 1e-9 if engine["precision"] == "f64" else 1e-5
    result = check(planned(BALL, engine, tolerance=tolerance, **DROPS), height, 1e-6, 3e-4)
    assert said(recwarn) == "20% of the pixels have no value: each would start inside a contact."
    assert result.stats["steps"] < 500 * result.values.size


def test_fixed_steps_say_that_they_blur_impacts():
    drops = DROPS | {"x": "z=1:2"}
    with pytest.warns(PendulaWarning, match="blur this system's impacts"):
        check(planned(BALL, **drops | {"dt": 1e-5}), height, 1e-3)
    with warnings.catch_warnings(action="error"):
        check(planned(BALL, **drops), height, 1e-9)


def test_the_exponent_of_a_bouncing_ball_counts_its_impacts():
    plan = planned(BALL, size=2, x="z=1:2", y="e=0.7:1", time=1, tolerance=1e-9, measure="lyapunov")
    units = 1 / np.array([1, 1, *[plan.values[OWN_TIME.name]] * 2])

    def exponent(z, e):
        def end(nudge):
            x, up, x_dot, up_dot = nudge * units * np.arange(1, 5) ** -0.5 + [0, z - 0.1, 0, 0]
            speed = math.sqrt(up_dot**2 + 2 * G * up)
            since = 1 - (up_dot + speed) / G
            return np.array(
                [x + x_dot, e * speed * since - G * since**2 / 2, x_dot, e * speed - G * since]
            )

        return math.log(
            np.linalg.norm((end(1e-6) - end(-1e-6)) / units)
            / 2e-6
            / np.linalg.norm(np.arange(1, 5) ** -0.5)
        )

    check(plan, exponent, 1e-6)


@f64_and_f32_on_wgpu
def test_a_bead_leaves_a_dome_when_its_force_is_spent(engine):
    def expected(speed, g):
        def angle(time):
            return solved(lambda a, w: (w, g * math.sin(a)), [0, speed], time)[0]

        return brentq(lambda time: angle(time) - math.acos((2 + speed**2 / g) / 3), 1e-3, 1.2)

    tolerance = 1e-9 if engine["precision"] == "f64" else 1e-5
    settings = {"size": 2, "x": "x_dot=0.2:2", "y": "g=5:15", "measure": "when:lambda_round < 1e-9"}
    check(planned(ROUND, engine, time=2, tolerance=tolerance, **settings), expected, 1e-6, 2e-4)


def test_a_ball_at_rest_has_forgotten_its_start():
    settings = {
        "size": 2,
        "x": "z=1:2",
        "y": "e=0:0.4",
        "time": 2,
        "tolerance": 1e-9,
        "measure": "lyapunov",
    }
    check(
        planned(BALL.replace('["x", "z"]', '["z"]').replace('["x", 0', "[0, 0"), **settings),
        lambda z, e: -18,
        1e-12,
    )


def test_the_balls_of_a_cradle_swing_as_if_through_each_other():
    def swing(angle):
        return solved(lambda a, w: (w, -G / 0.2 * math.sin(a)), [angle, 0], 6)[0]

    settings = {
        "size": (4, 3),
        "x": "theta1=-1.4:0",
        "y": "theta5=0:1.3",
        "time": 6,
        "measure": "value:theta5",
    }
    plan = plan_of("newtons-cradle", tolerance=1e-5, precision="f32", **settings)
    check(plan, lambda first, last: max(0, swing(first), swing(last)), 0, 2e-3)


def test_f32_is_not_trusted_with_a_light_body_between_heavy_ones():
    knot = open_source(DATA / "mechanisms/knot.toml").changed({"m": 1e-4}, map={"time": 1})
    assert [MapPlan(case, "cpu").precision for case in (experiment(ROD), knot)] == ["f32", "f64"]


def test_a_wire_is_followed_over_many_waves():
    text = ROD.replace("sqrt((x - u*t)^2 + z^2) - l", "z - sin(9*x)")
    start = planned(text, size=1, x="x=0:200", y="x_dot=0:2").pixel_experiment(0, 0).start
    assert (start["z"], start["z_dot"]) == pytest.approx((math.sin(900), 9 * math.cos(900)))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (ROD, ["x", "x_dot"]),
        (BALL.replace('["x", "z"]', '["z", "x"]').replace("1.1", "0.3"), ["z", "x"]),
        (
            FOUR_BAR.replace('["crank", "coupler", "rocker"]', '["rocker", "coupler", "crank"]'),
            ["rocker", "rocker_dot"],
        ),
        (WHEEL.replace('rolling = "x_dot - r*phi_dot"', 'driven = "x - t"'), ["phi", "phi_dot"]),
    ],
    ids=["rod", "ball", "rocker", "driven"],
)
def test_guessed_axes_have_a_start_at_every_pixel(text, names):
    plan = planned(text, size=(5, 1))
    assert [span.name for span in plan.spans] == names
    for column in range(5):
        assert plan.pixel_experiment(0, column).start[names[0]] == pytest.approx(plan.x[column])


def test_a_file_keeps_fixed_steps_where_its_scene_has_a_tolerance():
    saved = dump(parse('scene = "bouncing-ball"').changed(map={"tolerance": "none"}))
    assert parse(saved).map.tolerance is None
