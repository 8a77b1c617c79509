"""Small systems with events, which several files of tests share, so that each is compiled once."""

import numpy as np

import pendula


def ball(**values):
    """It is dropped from z = 1 with g = 2. So it first lands at t = 1, and bounces next after 2e, 2e², ..."""
    bounce = {"name": "bounce", "when": "z < floor", "set": {"z_dot": "-e*z_dot", "n": "n + 1"}}
    first = {"g": 2, "e": 0.5, "floor": 0, "n": 0, "z": 1}
    lab = pendula.build(["z"], first, bodies=[{"position": [0, 0, "z"]}], events=[bounce])

    return lab.set(**values)


def ball_height(time, e, drop=1.0):
    """Follow that ball from bounce to bounce."""
    landing = drop**0.5
    if time < landing:
        return drop - time**2
    flight = 2 * e * landing
    while time > landing + flight:
        landing += flight
        flight *= e
    return (time - landing) * (landing + flight - time)


def rotor(**values):
    """Chirikov's kicked rotor. The state just before each kick follows the standard map."""
    kick = {"when": "mod(t, T) == 0", "set": {"p": "p + K*sin(theta)"}}
    first = {"K": 0.7, "T": 1, "theta": 1, "p": 0.3}
    lab = pendula.build(
        ["theta"], first, angles=["theta"], hamiltonian="p^2/2", momenta=["p"], events=[kick]
    )

    return lab.set(**values)


def standard_map(theta, p, strength, count):
    for _ in range(count):
        p = p + strength * np.sin(theta)
        theta = theta + p
    return theta, p


def thermostat(**values):
    """The room tends to `heat`, which is `power` or 0."""
    events = [
        {"name": "off", "when": "x > high", "set": {"heat": 0}},
        {"name": "on", "when": "x < low", "set": {"heat": "power"}},
    ]
    first = {"high": 2, "low": 1, "power": 3, "heat": 3, "x": 1.5}
    lab = pendula.build(["x"], first, derivatives={"x": "heat - x"}, events=events)

    return lab.set(**values)


def parachute(**values):
    """A fall from z = 1 with no drag. Below z = 0 a cord is pulled, and that in turn opens the canopy."""
    events = [
        {"name": "cord", "when": "z < 0", "set": {"pulled": 1}, "once": True},
        {"name": "canopy", "when": "pulled == 1", "set": {"b": "b + drag", "m": "m/2"}},
    ]
    first = {"g": 2, "m": 2, "b": 0, "drag": 4, "pulled": 0, "z": 1}
    bodies = [{"position": [0, 0, "z"], "mass": "m"}]
    lab = pendula.build(["z"], first, bodies=bodies, dissipation="b*z_dot^2/2", events=events)

    return lab.set(**values)


def parachute_speed(time, drop=1.0, m=2.0, drag=4.0):
    """Its downward speed after the canopy has opened."""
    terminal = m / drag
    opening = drop**0.5
    return terminal + (2 * opening - terminal) * np.exp(-2 * drag / m * (time - opening))
