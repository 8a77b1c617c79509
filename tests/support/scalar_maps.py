"""References for phase maps, from textbook equations that share no code with Pendula."""

import math
from functools import cache

import numpy as np
import pytest
from numba import njit
from scipy.integrate import solve_ivp
from scipy.linalg import solve_continuous_are

from pendula.codegen.gpu import find_gpu
from pendula.experiment.experiment import Experiment
from pendula.maps.plan import MapPlan

G, DT = 9.81, 0.005

needs_adapter = pytest.mark.skipif(find_gpu() is None, reason="There is no wgpu adapter.")
F32 = pytest.param({"backend": "cpu", "precision": "f32"}, id="f32")
F64 = pytest.param({"backend": "cpu", "precision": "f64"}, id="f64")
GPU = pytest.param({"backend": "gpu", "precision": "f32"}, id="wgpu", marks=needs_adapter)
needs_f64 = pytest.mark.skipif(
    not (find_gpu() and find_gpu().has_f64), reason="There is no wgpu adapter with f64."
)
GPU64 = pytest.param({"backend": "gpu", "precision": "f64"}, id="wgpu f64", marks=needs_f64)
every_engine = pytest.mark.parametrize("engine", [F32, F64, GPU, GPU64])
both_backends = pytest.mark.parametrize("engine", [F32, GPU])
f64_and_wgpu = pytest.mark.parametrize("engine", [F64, GPU, GPU64])
on_wgpu = pytest.mark.parametrize("engine", [GPU, GPU64])


def plan_of(scene="phase-map", values=None, backend="cpu", precision="auto", **settings):
    return MapPlan(Experiment.of(scene, values, map=settings), backend, precision)


def said(recwarn):
    return " ".join(str(each.message) for each in recwarn)


def by_pixel(result, reference):
    return np.array([[reference(x, y) for x in result.x] for y in result.y])


def agreement(values, reference, dt=DT, before=math.inf):
    """The share of the reference's flips that are matched within two steps."""
    flips = reference < before
    assert flips.sum() >= 20
    return np.mean(np.abs(values[flips] - reference[flips]) <= 2.001 * dt)


def arms(
    g=G, m1=1, m2=1, l1=1, l2=1, com1=1, com2=1, inertia1=0, inertia2=0, friction1=0, friction2=0
):
    """A, B, C, U, V in L = A ω₁²/2 + B ω₂²/2 + C ω₁ω₂ cos(θ₁ − θ₂) + U cos θ₁ + V cos θ₂, and the frictions."""
    inertias = (
        inertia1 + (m1 * com1**2 + m2) * l1**2,
        inertia2 + m2 * (com2 * l2) ** 2,
        m2 * l1 * l2 * com2,
    )
    return tuple(
        map(float, (*inertias, g * l1 * (m1 * com1 + m2), g * l2 * m2 * com2, friction1, friction2))
    )


def energy(state, arms):
    (q1, q2, w1, w2), (a, b, c, u, v, _, _) = state, arms
    return (
        a * w1**2 / 2
        + b * w2**2 / 2
        + c * w1 * w2 * np.cos(q1 - q2)
        - u * np.cos(q1)
        - v * np.cos(q2)
    )


@njit
def _slopes(state, arms):
    (q1, q2, w1, w2), (a, b, c, u, v, friction1, friction2) = state, arms
    coupling, swing, joint = c * math.cos(q1 - q2), c * math.sin(q1 - q2), friction2 * (w2 - w1)
    upper = -swing * w2 * w2 - u * math.sin(q1) - friction1 * w1 + joint
    lower = swing * w1 * w1 - v * math.sin(q2) - joint
    determinant = a * b - coupling * coupling
    return (
        w1,
        w2,
        (b * upper - coupling * lower) / determinant,
        (a * lower - coupling * upper) / determinant,
    )


@njit
def _moved(x, h, k):
    return x[0] + h * k[0], x[1] + h * k[1], x[2] + h * k[2], x[3] + h * k[3]


@njit
def _step(x, arms, h):
    k1 = _slopes(x, arms)
    k2 = _slopes(_moved(x, h / 2, k1), arms)
    k3 = _slopes(_moved(x, h / 2, k2), arms)
    k4 = _slopes(_moved(x, h, k3), arms)
    return _moved(_moved(_moved(_moved(x, h / 6, k1), h / 3, k2), h / 3, k3), h / 6, k4)


def state_after(start, arms, steps, dt=DT):
    state = tuple(map(float, start))
    for _ in range(steps):
        state = _step(state, arms, dt)
    return np.array(state)


@njit
def flip_time(state, arms, steps, dt, angle):
    turn = np.floor(state[angle] / math.tau + 0.5)
    for step in range(1, steps + 1):
        before = state
        state = _step(state, arms, dt)
        if not abs(state[angle]) < 1e15:
            break
        if np.floor(state[angle] / math.tau + 0.5) != turn:
            # Bisection finds the shorter step that just reaches the top.
            short, long = 0.0, dt
            for _ in range(30):
                middle = (short + long) / 2
                if np.floor(_step(before, arms, middle)[angle] / math.tau + 0.5) != turn:
                    long = middle
                else:
                    short = middle
            return (step - 1) * dt + long
    return math.nan


_known_flip_time = cache(flip_time)  # every engine is judged by the same pixels


def flip_map(result, arms, time, dt=DT, rates=(0.0, 0.0), angle=1):
    steps = int(time / dt + 1e-6)
    return by_pixel(result, lambda x, y: _known_flip_time((x, y, *rates), arms, steps, dt, angle))


def time_of_event(start, arms, guard, time):
    """When SciPy finds that a guard of the double pendulum's state first rises through zero."""

    def event(t, state):
        return guard(t, *state)

    event.terminal = True
    event.direction = 1
    solution = solve_ivp(
        lambda t, state: _slopes(tuple(state), arms),
        (0, time),
        start,
        "DOP853",
        events=event,
        rtol=1e-11,
        atol=1e-12,
        max_step=0.05,
    )
    return solution.t_events[0][0]


def solved(slopes, start, time):
    return solve_ivp(lambda t, y: slopes(*y), (0, time), start, "DOP853", rtol=1e-10, atol=1e-12).y[
        :, -1
    ]


def gaussian(seed, tick):
    """Box and Muller's transform of two lowbias32 hashes."""

    def uniform(stream):
        state = 1
        for word in (*divmod(seed, 65536), tick, stream):
            state ^= word
            state = (state ^ state >> 16) * 0x7FEB352D % 2**32
            state = (state ^ state >> 15) * 0x846CA68B % 2**32
            state ^= state >> 16
        return ((state >> 9) + 0.5) / 2**23

    return math.sqrt(-2 * math.log(uniform(0))) * math.cos(math.tau * uniform(1))


def cart_pole(
    start,
    steps,
    controller="lqr",
    noise=0.05,
    seed=0,
    delay=0.0,
    rail=2.4,
    restitution=0.3,
    force=0.0,
):
    """(x, φ, ẋ, φ̇) by RK4. Samples fall on every second step, and an end stop acts at a step's end."""
    m1, m2, l = 1.0, 0.1, 0.5
    a = np.array(
        [[0, 0, 1, 0], [0, 0, 0, 1], [0, m2 * G / m1, 0, 0], [0, (m1 + m2) * G / (l * m1), 0, 0]]
    )
    b = np.array([[0], [0], [1 / m1], [1 / (l * m1)]])
    gain = (b.T @ solve_continuous_are(a, b, np.diag([10, 100, 1, 1]), [[1]]))[0] * (
        controller == "lqr"
    )

    def slopes(state, push, torque):
        _, phi, v, w = state
        sin, cos = math.sin(phi), math.cos(phi)
        d = m1 + m2 * sin**2
        cart = (push - torque * cos / l + m2 * sin * (G * cos + l * w**2)) / d
        pole = ((m1 + m2) * (torque / (m2 * l) - G * sin) - cos * (push + m2 * l * w**2 * sin)) / (
            l * d
        )
        return np.array([v, w, cart, pole])

    state, commands, control = np.array(start, float), {}, 0.0
    for step in range(steps):
        if step % 2 == 0:
            commands[step + round(delay / DT)] = np.clip(
                -gain @ (state - [0, math.pi, 0, 0]), -10, 10
            )
        control = commands.get(step, control)
        inputs = force + control, noise * gaussian(seed, step // 2)
        k1 = slopes(state, *inputs)
        k2 = slopes(state + DT / 2 * k1, *inputs)
        k3 = slopes(state + DT / 2 * k2, *inputs)
        state = state + DT / 6 * (k1 + 2 * k2 + 2 * k3 + slopes(state + DT * k3, *inputs))
        if abs(state[0]) > rail:  # the impulse leaves the momentum of φ as it was
            change = -(1 + restitution) * state[2]
            state += [
                math.copysign(rail, state[0]) - state[0],
                0,
                change,
                -change * math.cos(state[1]) / l,
            ]
    return state
