"""Peer: many unit double pendulums by heyoka.py's batch-mode Taylor integrator (f64, one thread)."""

import heyoka as hy
import numpy as np

NAMES, G = ("theta1", "theta2", "theta1_dot", "theta2_dot"), 9.81
BATCHES = hy.recommended_simd_size(), 2 * hy.recommended_simd_size()


def equations():
    """With as few sines and products as they allow, which is what a Taylor method's time depends on."""
    a, b, u, v = hy.make_vars(*NAMES)
    sin, cos = hy.sin(a - b), hy.cos(a - b)
    upper, lower, d = -sin * v**2 - 2 * G * hy.sin(a), sin * u**2 - G * hy.sin(b), 2 - cos**2
    first = (upper - cos * lower) / d
    return [(a, u), (b, v), (u, first), (v, lower - cos * first)]


def solver(tolerance, batch):
    """solve(theta1, theta2, times) gives the four columns of the state, of shape (runs, rows), from rest."""
    hy.set_nthreads(1)
    taylor = hy.taylor_adaptive_batch(
        equations(), np.zeros((4, batch)), tol=tolerance, fast_math=True, force_avx512=True
    )

    def solve(theta1, theta2, times):
        starts = np.array([theta1, theta2, 0 * theta1, 0 * theta2])
        grid, table = (
            np.repeat(times[:, None], batch, axis=1),
            np.empty((len(theta1), len(times), 4)),
        )
        for first in range(0, len(theta1), batch):
            taylor.set_time(0.0)
            taylor.state[:] = starts[:, first : first + batch]
            table[first : first + batch] = taylor.propagate_grid(grid)[-1].transpose(2, 0, 1)
        return dict(zip(NAMES, table.transpose(2, 0, 1), strict=True))

    return solve


def reference(theta1, theta2, end):
    """The last theta2 of each run, in extended precision."""
    real = np.longdouble
    taylor, found = (
        hy.taylor_adaptive(equations(), np.zeros(4, real), fp_type=real, compact_mode=True),
        [],
    )
    for start in zip(theta1, theta2, strict=True):
        taylor.time, taylor.state[:] = real(0), (*start, 0, 0)
        taylor.propagate_until(real(end))
        found.append(taylor.state[1])
    return np.array(found)
