"""Peer: double-pendulum flip map with heyoka.py's batch-mode Taylor integrator (f64, one thread).

Usage: python heyoka_batch.py N T OUT.npy [TOL [BATCH]]
OUT[row, col]: time of the lower arm's first flip, NaN if none by T.
Rows are theta2 ascending, columns theta1 ascending, at pixel centres of [-pi, pi]^2.
The flip is a terminal event, so times are continuous, not multiples of 0.005 s.
A lane that has flipped or reached T is refilled with the next pixel.
The default TOL gives about the error of RK4 at dt = 0.005 s.
"""

import json
import sys
import time

import heyoka as hy
import numpy as np

M1 = M2 = L1 = L2 = 1.0
G = 9.81
TOL, BATCH = 1e-6, 16


def equations():
    t1, w1, t2, w2 = hy.make_vars("t1", "w1", "t2", "w2")
    d = t1 - t2
    den = 2 * M1 + M2 - M2 * hy.cos(2.0 * d)
    a1 = (
        -G * (2 * M1 + M2) * hy.sin(t1)
        - M2 * G * hy.sin(t1 - 2.0 * t2)
        - 2 * M2 * hy.sin(d) * (w2**2 * L2 + w1**2 * L1 * hy.cos(d))
    ) / (L1 * den)
    a2 = (
        2.0
        * hy.sin(d)
        * (w1**2 * (L1 * (M1 + M2)) + G * (M1 + M2) * hy.cos(t1) + w2**2 * (L2 * M2) * hy.cos(d))
        / (L2 * den)
    )
    return [(t1, w1), (w1, a1), (t2, w2), (w2, a2)], t2**2 - np.pi**2


def flip_map(ta, n, t_end):
    axis = ((np.arange(n) + 0.5) * (2 * np.pi / n) - np.pi).tolist()
    out = np.full(n * n, np.nan)
    state, pixel = ta.state, [-1] * ta.batch_size
    waiting = iter(range(n * n))
    clock = [t_end] * ta.batch_size
    while True:
        for lane, now in enumerate(clock):
            if now >= t_end:
                pixel[lane] = p = next(waiting, -1)
                if p >= 0:
                    state[:, lane] = axis[p % n], 0.0, axis[p // n], 0.0
                    clock[lane] = 0.0
                else:
                    state[:, lane] = 0.1
        if max(pixel) < 0:
            return out.reshape(n, n)
        ta.set_time(clock)
        ta.reset_cooldowns()
        ta.propagate_until(t_end)
        clock = ta.time.tolist()
        for lane, result in enumerate(ta.propagate_res):
            if int(result[0]) == -1:  # stopped by terminal event 0
                out[pixel[lane]], clock[lane] = clock[lane], t_end
            elif result[0] == hy.taylor_outcome.err_nf_state:
                raise FloatingPointError(f"pixel {pixel[lane]} diverged")


def main():
    n, t_end, path = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
    tol = float(sys.argv[4]) if len(sys.argv) > 4 else TOL
    batch = int(sys.argv[5]) if len(sys.argv) > 5 else BATCH
    hy.set_nthreads(1)
    if hasattr(hy.llvm_state, "set_diskcache_enabled"):
        hy.llvm_state.set_diskcache_enabled(False)  # so that compile_s is a cold compile
    start = time.perf_counter()
    system, over_the_top = equations()
    ta = hy.taylor_adaptive_batch(
        system,
        np.zeros((4, batch)),
        tol=tol,
        fast_math=True,
        force_avx512=True,
        t_events=[hy.t_event_batch(over_the_top)],
    )
    compile_s = time.perf_counter() - start
    wall, cpu = time.perf_counter(), time.process_time()
    out = flip_map(ta, n, t_end)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    np.save(path, out)
    print(
        json.dumps(
            {"compile_s": compile_s, "wall_s": wall, "cpu_s": cpu, "tol": tol, "batch": batch}
        )
    )


if __name__ == "__main__":
    main()
