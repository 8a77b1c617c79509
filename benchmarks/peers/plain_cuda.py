"""Baseline for an NVIDIA card: the flip map as one would write it in CUDA, a thread a pixel, stopping at its flip.

Usage: python plain_cuda.py N T OUT.npy [f32|fast|f64] [flip|value]      (needs CuPy)
`fast` is f32 with --use_fast_math. `value` runs every pixel to T and gives theta2. OUT is as in plain_wgsl.py.
wall_s is the least of three runs, and includes the copy of the result to the host.
"""

import json
import sys
import time

import cupy
import numpy as np

DT = 0.005
GROUP = 128  # threads

SOURCE = r"""
struct State { real a1, a2, w1, w2; };

__device__ State slope(State s, real m1, real m2, real l1, real l2, real g) {
    real s1, c1, s2, c2;
    SINCOS(s.a1, &s1, &c1);
    SINCOS(s.a2, &s2, &c2);
    real sd = s1 * c2 - c1 * s2, cd = c1 * c2 + s1 * s2, m = m1 + m2;
    real f1 = -m2 * l2 * s.w2 * s.w2 * sd - m * g * s1, f2 = l1 * s.w1 * s.w1 * sd - g * s2;
    real k = 1 / (l1 * l2 * (m - m2 * cd * cd));
    return {s.w1, s.w2, l2 * k * (f1 - m2 * cd * f2), l1 * k * (m * f2 - cd * f1)};
}

__device__ State along(State s, real h, State k) {
    return {s.a1 + h * k.a1, s.a2 + h * k.a2, s.w1 + h * k.w1, s.w2 + h * k.w2};
}

extern "C" __global__ void map(real* out, int n, int steps, real dt, real m1, real m2, real l1, real l2, real g) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= (long long)n * n) return;
    const double pi = 3.141592653589793;
    State s = {real((i % n + 0.5) * 2 * pi / n - pi), real((i / n + 0.5) * 2 * pi / n - pi), 0, 0};
    for (int step = 1; step <= steps; step++) {
        State k1 = slope(s, m1, m2, l1, l2, g);
        State k2 = slope(along(s, dt / 2, k1), m1, m2, l1, l2, g);
        State k3 = slope(along(s, dt / 2, k2), m1, m2, l1, l2, g);
        State k4 = slope(along(s, dt, k3), m1, m2, l1, l2, g);
        s = along(along(along(along(s, dt / 6, k1), dt / 3, k2), dt / 3, k3), dt / 6, k4);
        if (FLIP && fabs(s.a2) > real(pi)) { out[i] = step * dt; return; }
    }
    out[i] = FLIP ? nanf("") : s.a2;
}
"""


def flip_map(n, duration, mode="f32", measure="flip"):
    real, name, sincos = (
        (np.float64, "double", "sincos") if mode == "f64" else (np.float32, "float", "sincosf")
    )
    head = f"typedef {name} real;\n#define SINCOS {sincos}\n#define FLIP {int(measure == 'flip')}\n"
    kernel = cupy.RawKernel(
        head + SOURCE, "map", options=("--use_fast_math",) if mode == "fast" else ()
    )
    out, times = cupy.empty((n, n), real), []
    arguments = (
        out,
        np.int32(n),
        np.int32(round(duration / DT)),
        *map(real, (DT, 1, 1, 1, 1, 9.81)),
    )
    for _ in range(4):  # the first one compiles
        start = time.perf_counter()
        kernel((-(-n * n // GROUP),), (GROUP,), arguments)
        result = out.get()
        times.append(time.perf_counter() - start)
    return result, min(times[1:])


if __name__ == "__main__":
    result, wall = flip_map(int(sys.argv[1]), float(sys.argv[2]), *sys.argv[4:])
    np.save(sys.argv[3], result.astype(np.float64))
    print(json.dumps({"wall_s": wall}))
