"""Periodic orbits followed over a parameter."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve
from scipy.special import ellipk, mathieu_a, mathieu_b

import pendula
from support.oscillators import DOUBLINGS, TAYLOR, first_order, spring


def listed(found, key="bifurcations"):
    """Give the kinds of a result's bifurcations, and their values."""
    return [point["kind"] for point in found[key]], [point["value"] for point in found[key]]


def crossing_by_scipy(derivatives, period, multiplier, guess, sign=1):
    """Find the parameter's value at which an oscillator has an orbit with that multiplier.

    `derivatives` gives x″, and its derivatives by x and by x′. A `sign` of -1 asks for an orbit that
    ends as its own mirror image.
    """

    def flow(t, state, value):
        x, v, a, b, c, d = state
        force, by_x, by_v = derivatives(t, x, v, value)
        return v, force, c, d, by_x * a + by_v * c, by_x * b + by_v * d

    def residuals(unknowns):
        *start, value = unknowns
        end = solve_ivp(
            flow,
            (0, period(value)),
            [*start, 1, 0, 0, 1],
            "DOP853",
            args=[value],
            rtol=1e-11,
            atol=1e-12,
        )
        return [
            *(sign * end.y[:2, -1] - start),
            np.linalg.det(end.y[2:, -1].reshape(2, 2) - multiplier * np.eye(2)),
        ]

    return fsolve(residuals, guess)[-1]


def guess_near(found, value):
    return [
        *min(found["branch"], key=lambda orbit: abs(orbit["value"] - value))["start"].values(),
        value,
    ]


def test_one_orbit_leads_to_the_driven_pendulums_whole_cascade():
    found = TAYLOR.set(gamma=0.9).orbit(1, "gamma=0.9:1.083")
    assert listed(found, "successors") == (
        ["period-doubling"] * 4,
        pytest.approx(DOUBLINGS, abs=1e-5),
    )

    def derivatives(t, x, v, gamma):
        square = (3 * math.pi) ** 2
        force = square * (gamma * math.cos(math.tau * t) - math.sin(x)) - 1.5 * math.pi * v
        return force, -square * math.cos(x), -1.5 * math.pi

    # After half a period, the orbit is its own mirror image.
    pitchfork = crossing_by_scipy(derivatives, lambda gamma: 0.5, 1, guess_near(found, 1.004), -1)
    assert listed(found) == (["branch"], pytest.approx([pitchfork], abs=1e-6))
    assert [orbit["stable"] for orbit in found["branch"]] == [
        orbit["value"] < pitchfork for orbit in found["branch"]
    ]


@pytest.mark.parametrize(
    ("periods", "over"),
    [(1, "1.06:1.07"), (2, "1.06:1.08"), (4, "1.08:1.0825"), (8, "1.0821:1.0827")],
)
def test_each_doubling_from_an_ordinary_start(periods, over):
    """The gallery's pendulum is Taylor's, with time slowed by 3π."""
    if periods != 2:
        found = pendula.load("driven-pendulum").orbit(periods * 9.4248, f"a={over}")
    else:  # it is born within this range, where its branch ends
        with pytest.warns(pendula.PendulaWarning, match="only to gamma = 1.06637.*shorter"):
            found = TAYLOR.orbit(periods, f"gamma={over}")
    kinds, values = listed(found)
    assert (kinds[-1], values[-1]) == (
        "period-doubling",
        pytest.approx(DOUBLINGS[periods.bit_length() - 1], abs=1e-5),
    )


@pytest.mark.parametrize("over", ["w=1:2", "w=2:1"])
def test_duffings_resonance_folds_twice(over):
    found = spring("cos(w*t)/2 - x_dot/5 - x^3", w=1.0).orbit(math.tau, over)

    def derivatives(t, x, v, w):
        return math.cos(w * t) / 2 - v / 5 - x - x**3, -1 - 3 * x**2, -0.2

    kinds, values = listed(found)
    rises = np.diff([orbit["value"] for orbit in found["branch"]]) > 0
    turns = [found["branch"][i + 1] for i in np.flatnonzero(rises[1:] != rises[:-1])]
    guesses = [[*orbit["start"].values(), orbit["value"]] for orbit in turns]
    expected = [
        crossing_by_scipy(derivatives, lambda w: math.tau / w, 1, guess) for guess in guesses
    ]
    assert (kinds, values) == (["fold", "fold"], pytest.approx(expected, abs=1e-8))
    assert (values[0] > values[1]) == (over == "w=1:2")


def test_mathieus_tongues_however_narrow():
    with pytest.warns(pendula.PendulaWarning, match="This is a rest"):
        found = spring("(1 - a + 0.4*cos(2*t))*x", a=1.0).orbit(math.pi, "a=-0.5:10")
    edges = [
        mathieu_a(0, 0.2),
        *(edge(order, 0.2) for order in (1, 2, 3) for edge in (mathieu_b, mathieu_a)),
    ]
    kinds = ["branch", *2 * ["period-doubling"], *2 * ["branch"], *2 * ["period-doubling"]]
    assert listed(found) == (kinds, pytest.approx(edges, abs=1e-7))


def test_a_torus_is_born_where_the_trace_vanishes():
    """z′ = (m + 1.3i - |z|²) z + 0.1 exp(it) has a circle of radius r, whose trace is 2m - 4r²."""
    parts = {
        "x": "(m - x^2 - y^2)*x - 1.3*y + 0.1*cos(t)",
        "y": "(m - x^2 - y^2)*y + 1.3*x + 0.1*sin(t)",
    }
    found = first_order(parts, m=-0.3).orbit(math.tau, "m=-0.3:0.4")
    (square,) = fsolve(lambda s: s * (s**2 + 0.09) - 0.01, 0.1, xtol=1e-13)
    assert listed(found) == (["torus"], pytest.approx([2 * square], abs=1e-8))


def test_a_limit_cycle_folds_and_then_shrinks_to_its_equilibrium():
    growth = "(m + 2*(x^2 + y^2) - (x^2 + y^2)^2)"
    with pytest.warns(
        pendula.PendulaWarning, match=r"at m = 0, .* shrinks to a rest \(a Hopf point\)"
    ):
        found = first_order({"x": f"{growth}*x - y", "y": f"{growth}*y + x"}, m=-0.5, x=1.5).orbit(
            6, "m=0.1:-2"
        )
    assert listed(found) == (["fold", "branch"], pytest.approx([-1, 0], abs=1e-9))
    assert found["branch"][-1]["value"] == pytest.approx(0, abs=1e-3)


def test_lorenzs_hopf_point():
    """In so narrow a range a multiplier comes within a millionth of 1, but it does not cross."""
    with pytest.warns(pendula.PendulaWarning, match=r"at rho = 24\.736842, .*Hopf"):
        found = pendula.load("lorenz", rho=24.73, x=8.2, y=8.3, z=23.73).orbit(
            0.7, "rho=24.73:24.75"
        )
    assert listed(found) == (["branch"], pytest.approx([470 / 19], abs=1e-8))
    assert found["bifurcations"][0]["period"] == pytest.approx(
        math.tau / math.sqrt(8 / 3 * (10 + 470 / 19)), rel=1e-9
    )


def test_a_side_branch_ends_where_its_parent_splits():
    """On the unit circle, z grows at the mean rate m."""
    parts = {
        "x": "x*(1 - x^2 - y^2) - y + z^2",
        "y": "y*(1 - x^2 - y^2) + x",
        "z": "z*(m - z^2 - z^4 + x)",
    }
    with pytest.warns(pendula.PendulaWarning, match="m = 0, .*more symmetric"):
        found = first_order(parts, m=0.5, x=1, z=0.6).orbit(6, "m=-3:0.5")
    assert found["bifurcations"] == [
        {"value": 0, "kind": "branch", "period": pytest.approx(math.tau, rel=1e-7)}
    ]


def test_lorenzs_homoclinic_orbit_is_no_branch():
    with pytest.warns(
        pendula.PendulaWarning, match=r"near rho = 13\.927, .* runs into an equilibrium"
    ) as said:
        found = pendula.load("lorenz").orbit(1.56, "rho=10:28")
    assert (found["bifurcations"], len(said)) == ([], 1)

    def derivatives(t, state, rho):
        x, y, z = state
        return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z

    # What leaves the origin returns on its own side below that value, and on the other above it.
    values = found["branch"][0]["value"] + np.array([-1e-4, 1e-4])
    ends = [
        solve_ivp(derivatives, (0, 8), [1e-8, 1e-8, 0], "DOP853", args=[x], rtol=1e-10, atol=1e-14)
        for x in values
    ]
    assert [np.sign(end.y[0, -1]) for end in ends] == [1, -1]


@pytest.mark.parametrize(
    ("start", "period", "over", "end"),
    [
        ({"theta1": 3}, 5, "theta1=3:4", math.pi),
        ({"theta1": 0, "theta1_dot": 8}, 1, "theta1_dot=1:8", 2 * math.sqrt(9.81)),
    ],
)
def test_a_pendulum_is_followed_to_its_separatrix(start, period, over, end):
    with pytest.warns(
        pendula.PendulaWarning, match=f"= {end:.5g}, where the orbit runs into an equilibrium"
    ) as said:
        found = pendula.load("chain", links=1, **start).orbit(period, over)
    assert [str(warning.message) for warning in said] == found["stopped"]
    assert not found["bifurcations"]
    assert all(orbit["stable"] for orbit in found["branch"])


def test_a_closed_branch_is_gone_round_once():
    growth = "(1 - m^2 - (x^2 + y^2 - 2)^2)/10"
    with pytest.warns(pendula.PendulaWarning, match="closed loop"):
        found = first_order({"x": f"{growth}*x - y", "y": f"{growth}*y + x"}, m=0.2, x=1.7).orbit(
            6, "m=-2:2"
        )
    assert listed(found) == (["fold", "fold"], pytest.approx([1, -1], abs=1e-9))


def test_a_start_value_sets_the_energy():
    found = pendula.load("chain", links=1, theta1=1).orbit(2, ("theta1", 0.5, 3))
    swings, periods = np.array([(orbit["value"], orbit["period"]) for orbit in found["branch"]]).T
    assert (swings[0], swings[-1], found["bifurcations"], found["stopped"]) == (0.5, 3, [], [])
    assert periods == pytest.approx(4 * ellipk(np.sin(swings / 2) ** 2) / math.sqrt(9.81), rel=1e-9)


def test_the_plain_output(cli):
    lines = cli(
        "orbit", "driven-pendulum", "--period", "2*pi/w", "--over", "a=1.05:1.07"
    ).stdout.splitlines()
    assert lines[:2] == ["at:            a = 1.05", "period:        9.424777961 s"]
    assert lines[-1].startswith("bifurcation:   period-doubling at a = 1.06637")


def test_the_plain_output_says_where_the_branch_turns(cli, tmp_path):
    """A ball keeps time with a table only if its top speed, 2πa, reaches g (1 - e)/(1 + e)/2."""
    path = tmp_path / "table.toml"
    path.write_text(
        '[system]\ncoordinates = ["z"]\nbodies = [{position = [0, 0, "z"]}]\n'
        'contacts = {floor = {gap = "z - a*sin(2*pi*t)", restitution = 0.5}}\n'
        "[values]\ng = 2\na = 0.06\nz = 0.05\nz_dot = -0.6\n",
        "utf-8",
    )
    output = cli("orbit", str(path), "--period", "1", "--over", "a=0.05:0.06").stdout
    assert f"from 0.06 down to {1 / (3 * math.tau):.7g} and up to 0.06, through" in output
