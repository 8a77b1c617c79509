"""Baseline: double-pendulum flip map, plain scalar numba (f64, math.sin, one thread).

Usage: python plain_numba.py N T OUT.npy [--no-exit]
OUT[row, col]: time of the lower arm's first flip, NaN if none by T.
Rows are theta2 ascending, columns theta1 ascending, at pixel centres of [-pi, pi]^2.
A pixel stops at its flip; --no-exit integrates on to T, as plain_wgsl.py does.
"""

import json
import math
import sys
import time

import numpy as np
from numba import njit

M1 = M2 = L1 = L2 = 1.0
G, DT = 9.81, 0.005


@njit
def accel(t1, w1, t2, w2):
    d = t1 - t2
    den = 2 * M1 + M2 - M2 * math.cos(2 * d)
    a1 = (
        -G * (2 * M1 + M2) * math.sin(t1)
        - M2 * G * math.sin(t1 - 2 * t2)
        - 2 * math.sin(d) * M2 * (w2 * w2 * L2 + w1 * w1 * L1 * math.cos(d))
    ) / (L1 * den)
    a2 = (
        2
        * math.sin(d)
        * (
            w1 * w1 * L1 * (M1 + M2)
            + G * (M1 + M2) * math.cos(t1)
            + w2 * w2 * L2 * M2 * math.cos(d)
        )
        / (L2 * den)
    )
    return a1, a2


@njit
def rk4(t1, w1, t2, w2, h):
    a1, b1 = accel(t1, w1, t2, w2)
    u2, v2 = w1 + h / 2 * a1, w2 + h / 2 * b1
    a2, b2 = accel(t1 + h / 2 * w1, u2, t2 + h / 2 * w2, v2)
    u3, v3 = w1 + h / 2 * a2, w2 + h / 2 * b2
    a3, b3 = accel(t1 + h / 2 * u2, u3, t2 + h / 2 * v2, v3)
    u4, v4 = w1 + h * a3, w2 + h * b3
    a4, b4 = accel(t1 + h * u3, u4, t2 + h * v3, v4)
    return (
        t1 + h / 6 * (w1 + 2 * u2 + 2 * u3 + u4),
        w1 + h / 6 * (a1 + 2 * a2 + 2 * a3 + a4),
        t2 + h / 6 * (w2 + 2 * v2 + 2 * v3 + v4),
        w2 + h / 6 * (b1 + 2 * b2 + 2 * b3 + b4),
    )


@njit
def flip_map(axis, steps, stop_at_flip):
    out = np.full((axis.size, axis.size), np.nan)
    done = 0
    for row in range(axis.size):
        for col in range(axis.size):
            t1, w1, t2, w2 = axis[col], 0.0, axis[row], 0.0
            before = math.sin(t2)
            for k in range(steps):
                t1, w1, t2, w2 = rk4(t1, w1, t2, w2, DT)
                done += 1
                after = math.sin(t2)
                if before * after < 0 and math.cos(t2) < 0 and math.isnan(out[row, col]):
                    out[row, col] = (k + 1) * DT
                    if stop_at_flip:
                        break
                before = after
    return out, done


def main():
    n, steps, path = int(sys.argv[1]), round(float(sys.argv[2]) / DT), sys.argv[3]
    stop = "--no-exit" not in sys.argv[4:]
    axis = (np.arange(n) + 0.5) * (2 * np.pi / n) - np.pi
    start = time.perf_counter()
    flip_map(axis[:1], 1, stop)
    compile_s = time.perf_counter() - start
    wall, cpu = time.perf_counter(), time.process_time()
    out, done = flip_map(axis, steps, stop)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    np.save(path, out)
    print(json.dumps({"compile_s": compile_s, "wall_s": wall, "cpu_s": cpu, "steps": done}))


if __name__ == "__main__":
    main()
