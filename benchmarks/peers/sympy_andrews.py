"""Andrews' squeezer as SymPy's mechanics package derives it, for SciPy to integrate."""

import numpy as np
import sympy as sp
from scipy.integrate import solve_ivp
from sympy.physics.mechanics import LagrangesMethod, dynamicsymbols

NAMES = ("beta", "Theta", "gamma", "Phi", "delta", "Omega", "epsilon")


def turned(angle, x, y):
    return sp.Matrix([x * sp.cos(angle) - y * sp.sin(angle), x * sp.sin(angle) + y * sp.cos(angle)])


def equations():
    """One function of the angles and rates, which gives the matrix and right side for accelerations and multipliers."""
    t, q = dynamicsymbols._t, dynamicsymbols(NAMES)
    beta, theta, gamma, phi, delta, omega, epsilon = q
    a, b, c = (
        sp.Matrix([-0.06934, -0.00227]),
        sp.Matrix([-0.03635, 0.03273]),
        sp.Matrix([0.014, 0.072]),
    )
    f, g, h = turned(beta, 0.007, 0), a + turned(delta, 0.04, 0), a + turned(epsilon, 0, -0.04)
    spring, e = b + turned(gamma, 0.02, -0.018) - c, f + turned(beta + theta, -0.028, 0)
    bodies = [  # mass, inertia, angle, hinge, and the centre from there
        (0.04325, 2.194e-6, beta, sp.zeros(2, 1), (0.00092, 0)),
        (0.00365, 4.410e-7, beta + theta, f, (-0.0115, 0)),
        (0.02373, 5.255e-6, gamma, b, (0.01043, -0.01874)),
        (0.00706, 5.667e-7, phi + delta, g, (0, -0.00579)),
        (0.07050, 1.169e-5, delta, a, (0.02308, 0.00916)),
        (0.00706, 5.667e-7, omega + epsilon, h, (0.00579, 0)),
        (0.05498, 1.912e-5, epsilon, a, (-0.00449, -0.01228)),
    ]
    lagrangian = 0.033 * beta - 4530 / 2 * (sp.sqrt(spring.dot(spring)) - 0.07785) ** 2
    for mass, inertia, angle, hinge, centre in bodies:
        velocity = (hinge + turned(angle, *centre)).diff(t)
        lagrangian += (mass * velocity.dot(velocity) + inertia * angle.diff(t) ** 2) / 2
    ends = (
        b + turned(gamma, 0, -0.035),
        g + turned(phi + delta, 0, -0.02),
        h + turned(omega + epsilon, 0.02, 0),
    )
    method = LagrangesMethod(lagrangian, q, hol_coneqs=[part for end in ends for part in e - end])
    method.form_lagranges_equations()
    both = method.mass_matrix_full[7:, 7:].row_join(method.forcing_full[7:, :])
    return sp.lambdify([*q, *(each.diff(t) for each in q)], list(both), "math", cse=True)


def runner(start, end):
    """run(tolerance) gives the angles at the end, by name."""
    system = equations()

    def slopes(t, state):
        both = np.array(system(*state.tolist())).reshape(13, 14)
        return np.concatenate([state[7:], np.linalg.solve(both[:, :-1], both[:, -1])[:7]])

    def run(tolerance):
        state = [*(start[name] for name in NAMES), *[0] * 7]
        found = solve_ivp(slopes, (0, end), state, "DOP853", rtol=tolerance, atol=tolerance)
        return dict(zip(NAMES, found.y[:7, -1], strict=True))

    return run
