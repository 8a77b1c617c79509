"""Peer: many unit double pendulums by heyoka.py's batch-mode Taylor integrator (f64, one thread)."""

import heyoka as hy
import numpy as np
from peers.heyoka_batch import equations

ORDER = "theta1", "theta1_dot", "theta2", "theta2_dot"


def solver(tolerance, batch):
    """solve(theta1, theta2, times) gives the four columns of the state, of shape (runs, rows), from rest."""
    hy.set_nthreads(1)
    taylor = hy.taylor_adaptive_batch(
        equations()[0], np.zeros((4, batch)), tol=tolerance, fast_math=True, force_avx512=True
    )

    def solve(theta1, theta2, times):
        starts = np.array([theta1, 0 * theta1, theta2, 0 * theta2])
        grid, table = np.repeat(times[:, None], batch, axis=1), np.empty((len(theta1), len(times), 4))
        for first in range(0, len(theta1), batch):
            taylor.set_time(0.0)
            taylor.state[:] = starts[:, first : first + batch]
            table[first : first + batch] = taylor.propagate_grid(grid)[-1].transpose(2, 0, 1)
        return dict(zip(ORDER, table.transpose(2, 0, 1), strict=True))

    return solve
