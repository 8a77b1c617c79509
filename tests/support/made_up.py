"""Made-up recordings with known true values. The motions come from SciPy and textbook equations, not from Pendula."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import cos, pi, sin
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import pendula
from support import closed_forms

G = 9.81


class Record(NamedTuple):
    lab: pendula.Lab
    data: dict
    match: dict
    truth: dict  # of the free names
    own: tuple = ()  # those of them that get no guess

    def fitted(self, random):
        """From guesses that are each 30% too high or too low, and the scene's own start."""
        guesses = {
            name: each * random.choice([0.7, 1.3])
            for name, each in self.truth.items()
            if name not in self.own
        }
        return self.lab.set(**guesses).fit(self.data, self.match, list(self.truth))


def solved(slopes, start, time, rate):
    t = np.arange(round(time * rate)) / rate
    return t, solve_ivp(slopes, (0, t[-1]), start, "DOP853", t, rtol=1e-11, atol=1e-11).y


def noisy(random, values, deviation, memory=0.0):
    """`memory` is the correlation of neighbouring points."""
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=len(values) + 200))[
        200:
    ]
    return values + deviation * noise


def wrapped(angles):
    return (angles + pi) % (2 * pi) - pi


def swing(l, b, start, time, rate):
    return solved(lambda t, y: [y[1], -G / l * sin(y[0]) - b * y[1]], start, time, rate)


def some_swing(random, time=20, rate=30):
    truth = {"l": random.uniform(0.2, 1.5), "b": random.uniform(0.03, 0.2)}
    return truth, *swing(
        **truth, start=[random.uniform(0.3, 2), random.uniform(-1, 1)], time=time, rate=rate
    )


def angle(random):
    """A pendulum's angle, with 2% of the points wild"""
    truth, t, (theta, _) = some_swing(random)
    theta = noisy(random, theta, 0.02) + (random.random(len(t)) < 0.02) * random.uniform(
        -2, 2, len(t)
    )
    return Record(
        pendula.load("pendulum"), {"t": t, "angle (rad)": theta}, {"angle": "theta"}, truth
    )


def gyroscope(random):
    """Its rate, with an offset and correlated noise"""
    truth, t, (_, rate) = some_swing(random, rate=100)
    truth["bias"] = random.uniform(-0.1, 0.1)
    data = {"t": t, "w (rad/s)": noisy(random, rate + truth["bias"], 0.05, memory=0.9)}
    return Record(pendula.load("pendulum"), data, {"w": "theta_dot + bias"}, truth, ("bias",))


def on_a_rod(random):
    """The same in x and z, with the rod as a constraint"""
    truth, t, (theta, _) = some_swing(random)
    lab = pendula.build(
        ["x", "z"],
        {"l": 1, "b": 0.1, "g": G, "x": 0.1, "z": -1},
        lagrangian="(x_dot^2 + z_dot^2)/2 - g*z",
        dissipation="b*(x_dot^2 + z_dot^2)/2",
        constraints={"rod": "x^2 + z^2 - l^2"},
    )
    x, z = (noisy(random, truth["l"] * each, 0.01) for each in (sin(theta), -cos(theta)))
    return Record(lab, {"t": t, "x": x, "z": z}, {"x": "x", "z": "z"}, truth)


def tumble(random, time=15, rate=60):
    """A double pendulum let go from high enough to be chaotic."""
    truth = {
        "l1": random.uniform(0.5, 1),
        "l2": random.uniform(0.5, 1),
        "m2": random.uniform(0.5, 1.5),
    }

    def slopes(t, y):
        return [*y[2:], *closed_forms.double_pendulum(*y, m1=1, g=G, **truth)]

    return truth, *solved(slopes, [*random.uniform(1.9, 2.8, 2), 0, 0], time, rate)


def chaotic_angles(random):
    """A chaotic double pendulum's angles, wrapped"""
    truth, t, y = tumble(random)
    data = {
        "t": t,
        "a (rad)": wrapped(noisy(random, y[0], 0.02)),
        "b (rad)": wrapped(noisy(random, y[1], 0.02)),
    }
    return Record(pendula.load("double-pendulum"), data, {"a": "theta1", "b": "theta2"}, truth)


def chaotic_tip(random):
    """Only its tip, in pixels of unknown origin and scale"""
    truth, t, y = tumble(random)
    own = {
        "x0": random.uniform(500, 700),
        "y0": random.uniform(300, 400),
        "s": random.uniform(100, 200),
    }
    x, z = (
        truth["l1"] * wave(y[0]) + truth["l2"] * wave(y[1]) for wave in (sin, lambda a: -cos(a))
    )
    data = {
        "t": t,
        "x": noisy(random, own["x0"] + own["s"] * x, 2),
        "y": noisy(random, own["y0"] - own["s"] * z, 2),
    }
    return Record(
        pendula.load("double-pendulum"),
        data,
        {"x": "x0 + s*x2", "y": "y0 - s*z2"},
        truth | own,
        (*own,),
    )


def chaotic_gyroscope(random):
    """Only its lower arm's rate"""
    truth, t, y = tumble(random)
    data = {"t": t, "w (rad/s)": noisy(random, y[3], 0.1)}
    return Record(pendula.load("double-pendulum"), data, {"w": "theta2_dot"}, truth)


def driven(random):
    """A chaotic driven pendulum's angle, with correlated noise"""
    truth = {"a": random.uniform(1.48, 1.52), "b": 0.5, "g": 1.0}

    def slopes(t, y):
        return [y[1], truth["a"] * cos(2 * t / 3) - truth["b"] * y[1] - sin(y[0])]

    t, y = solved(slopes, random.uniform(-2, 2, 2), 200, 5)
    data = {"t": t, "angle (rad)": noisy(random, y[0], 0.05, memory=0.7)}
    return Record(pendula.load("driven-pendulum"), data, {"angle": "theta"}, truth)


def forced(random):
    """A forced spring, with the drive's frequency and phase unknown"""
    truth = {"k": 4, "b": random.uniform(0.08, 0.4), "w": 2 * 3 ** random.uniform(-1, 1)}
    w, b, phase = truth["w"], truth["b"], random.uniform(-pi, pi)
    t, y = solved(lambda t, y: [y[1], cos(w * t + phase) - b * y[1] - 4 * y[0]], [0.5, 0], 60, 20)
    lab = pendula.build(
        ["x"],
        {"k": 1, "b": 1, "w": 1, "p": 0, "q": 1},
        lagrangian="x_dot^2/2 - k*x^2/2",
        dissipation="b*x_dot^2/2",
        forces={"x": "p*cos(w*t) + q*sin(w*t)"},
    )
    truth |= {"p": cos(phase), "q": -sin(phase)}
    return Record(lab, {"t": t, "x": noisy(random, y[0], 0.01)}, {"x": "x"}, truth, ("p", "q"))


def lorenz(random):
    """Only x of Lorenz's attractor"""
    truth = {"sigma": 10, "rho": random.uniform(27, 35), "beta": 8 / 3}

    def slopes(t, y):
        return [10 * (y[1] - y[0]), y[0] * (truth["rho"] - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]]

    t, y = solved(slopes, random.uniform([-10, -10, 15], [10, 10, 30]), 20, 50)
    return Record(
        pendula.load("lorenz"), {"t": t, "x": noisy(random, y[0], 0.3)}, {"x": "x"}, truth
    )


def bounces(random):
    """A bouncing ball's height"""
    truth, height = {"g": G, "e": random.uniform(0.7, 0.76)}, random.uniform(0.5, 1.5)
    speeds = np.sqrt(2 * G * height) * truth["e"] ** np.arange(60)
    begins = np.cumsum(np.append(-speeds[0] / G, 2 * speeds / G))
    t = np.arange(0, begins[6], 0.01)
    flight = np.searchsorted(begins, t) - 1
    z = (t - begins[flight]) * (speeds[flight] - G * (t - begins[flight]) / 2)
    lab = pendula.load("bouncing-ball", x=0, x_dot=0)
    return Record(lab, {"t": t, "z": noisy(random, z, 0.005)}, {"z": "z"}, truth)


KINDS: list[Callable[..., Record]] = [
    angle, gyroscope, on_a_rod, bounces, chaotic_angles, chaotic_tip, chaotic_gyroscope, driven, lorenz, forced,
]  # fmt: skip


def scores(kind, seed):
    """By how many of its own deviations each fitted value misses the truth, or None if the fit gave no result."""
    random = np.random.default_rng([seed, KINDS.index(kind)])
    record = kind(random)
    try:
        found = record.fitted(random)
    except pendula.PendulaError:
        return None
    if found["undetermined"]:
        return None
    return np.array(
        [
            (found["values"][name] - each) / found["uncertainty"][name]
            for name, each in record.truth.items()
        ]
    )
