// The phase map's compute pass: one thread, one pixel. The generated half, which is appended to this one,
// declares Record, Constants, load and store, and the routines start, quick and careful.
// A record's field f0 is its status and f1 its count of steps.

struct Job {
    pixels: u32,
    steps: u32,     // in this dispatch: few, or Windows resets the GPU and Mesa cuts the loop short
    status: f32,    // of the pixels to advance
    goal: f32,      // the count of steps at which they stop
}

struct Live {
    count: atomic<u32>,
    pixels: array<u32>,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<uniform> constants: Constants;
@group(0) @binding(2) var<storage, read_write> records: array<f32>;
@group(0) @binding(3) var<storage, read_write> live: Live;

// Fields f0 and f1 arrive holding the pixel's place on the two axes.
@compute @workgroup_size(64)
fn reset(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < job.pixels) {
        store(id.x, start(load(id.x), constants));
    }
}

// Lists the pixels that still have steps to take, so that finished ones cost nothing.
@compute @workgroup_size(64)
fn gather(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < job.pixels && records[id.x] == job.status && records[job.pixels + id.x] < job.goal) {
        live.pixels[atomicAdd(&live.count, 1u)] = id.x;
    }
}

@compute @workgroup_size(64)
fn advance_quick(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < atomicLoad(&live.count)) {
        let pixel = live.pixels[id.x];
        let c = constants;
        var x = load(pixel);
        for (var left = job.steps; left > 0u; left--) {
            x = quick(x, c);
        }
        store(pixel, x);
    }
}

@compute @workgroup_size(64)
fn advance_careful(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < atomicLoad(&live.count)) {
        let pixel = live.pixels[id.x];
        let c = constants;
        var x = load(pixel);
        for (var left = job.steps; left > 0u; left--) {
            x = careful(x, c);
        }
        store(pixel, x);
    }
}
