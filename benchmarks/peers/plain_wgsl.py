"""Baseline: the flip map as a plain WGSL shader (8 f32 per pendulum, workgroup 256, builtin sin/cos).

Usage: python plain_wgsl.py N T OUT.npy
OUT[row, col]: time of the lower arm's first flip, NaN if none by T.
Rows are theta2 ascending, columns theta1 ascending, at pixel centres of [-pi, pi]^2.
Every pendulum is integrated to T. On lavapipe it uses one thread unless
LP_NUM_THREADS is set. compile_s covers the pipeline and its first dispatch, not the device.
"""

import json
import os
import sys
import time

os.environ.setdefault("LP_NUM_THREADS", "1")

import numpy as np
import wgpu

DT = 0.005
STEPS_PER_DISPATCH = 500

SHADER = """
struct Pendulum { t1: f32, w1: f32, t2: f32, w2: f32, flip: f32, elapsed: f32, pad0: f32, pad1: f32 }
struct Params { m1: f32, m2: f32, l1: f32, l2: f32, g: f32, dt: f32, steps: u32, first: u32 }
@group(0) @binding(0) var<storage, read_write> pendulums: array<Pendulum>;
@group(0) @binding(1) var<uniform> p: Params;

fn f(s: vec4f) -> vec4f {
    let d = s.x - s.z;
    let den = 2.0 * p.m1 + p.m2 - p.m2 * cos(2.0 * d);
    let a1 = (-p.g * (2.0 * p.m1 + p.m2) * sin(s.x) - p.m2 * p.g * sin(s.x - 2.0 * s.z)
              - 2.0 * sin(d) * p.m2 * (s.w * s.w * p.l2 + s.y * s.y * p.l1 * cos(d))) / (p.l1 * den);
    let a2 = 2.0 * sin(d) * (s.y * s.y * p.l1 * (p.m1 + p.m2) + p.g * (p.m1 + p.m2) * cos(s.x)
              + s.w * s.w * p.l2 * p.m2 * cos(d)) / (p.l2 * den);
    return vec4f(s.y, a1, s.w, a2);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= arrayLength(&pendulums)) { return; }
    let q = pendulums[id.x];
    var s = vec4f(q.t1, q.w1, q.t2, q.w2);
    var flip = q.flip;
    var before = sin(s.z);
    for (var k = 0u; k < p.steps; k++) {
        let k1 = f(s);
        let k2 = f(s + 0.5 * p.dt * k1);
        let k3 = f(s + 0.5 * p.dt * k2);
        let k4 = f(s + p.dt * k3);
        s += p.dt / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4);
        let after = sin(s.z);
        if (flip < 0.0 && before * after < 0.0 && cos(s.z) < 0.0) {
            flip = f32(p.first + k + 1u) * p.dt;
        }
        before = after;
    }
    pendulums[id.x] = Pendulum(s.x, s.y, s.z, s.w, flip, f32(p.first + p.steps) * p.dt, 0.0, 0.0);
}
"""


def main():
    n, steps, path = int(sys.argv[1]), round(float(sys.argv[2]) / DT), sys.argv[3]
    axis = (np.arange(n) + 0.5) * (2 * np.pi / n) - np.pi
    state = np.zeros((n, n, 8), np.float32)
    state[..., 0], state[..., 2], state[..., 4] = axis[None, :], axis[:, None], -1.0
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    device = adapter.request_device_sync()
    use = wgpu.BufferUsage
    pendulums = device.create_buffer_with_data(data=state, usage=use.STORAGE | use.COPY_SRC)
    params = device.create_buffer(size=32, usage=use.UNIFORM | use.COPY_DST)

    start = time.perf_counter()
    module = device.create_shader_module(code=SHADER)
    pipeline = device.create_compute_pipeline(
        layout="auto", compute={"module": module, "entry_point": "main"}
    )
    group = device.create_bind_group(
        layout=pipeline.get_bind_group_layout(0),
        entries=[
            {"binding": i, "resource": {"buffer": b, "offset": 0, "size": b.size}}
            for i, b in enumerate((pendulums, params))
        ],
    )

    def dispatch(first, count):
        device.queue.write_buffer(
            params,
            0,
            np.float32([1, 1, 1, 1, 9.81, DT]).tobytes() + np.uint32([count, first]).tobytes(),
        )
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(-(-n * n // 256))
        compute.end()
        device.queue.submit([encoder.finish()])

    dispatch(0, 0)
    device.queue.read_buffer(pendulums, 0, 32)
    compile_s = time.perf_counter() - start

    wall, cpu = time.perf_counter(), time.process_time()
    for first in range(0, steps, STEPS_PER_DISPATCH):
        dispatch(first, min(STEPS_PER_DISPATCH, steps - first))
    flip = np.frombuffer(device.queue.read_buffer(pendulums), np.float32).reshape(n, n, 8)[..., 4]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    np.save(path, np.where(flip < 0, np.nan, flip.astype(np.float64)))
    print(
        json.dumps(
            {
                "compile_s": compile_s,
                "wall_s": wall,
                "cpu_s": cpu,
                "steps": n * n * steps,
                "adapter": adapter.info["device"],
            }
        )
    )


if __name__ == "__main__":
    main()
