// The phase map's compute passes, which maps/gpu.py submits: `begin` once, and then rounds of
// `gather` and `advance`.
//
// The generated half of the shader is appended to this one. It declares:
//   Real                           f32 or f64
//   StartInputs, StartConstants    the types that `start` reads
//   StepInputs, StepConstants      those that `quick`, `careful` and `result` read
//   start, quick, careful, result  the kernel's routines
//   assembled                      gives the inputs of `start`, from a place on the two axes
//   FIRST_STATUS, first_step       a pixel's status at its start, and the step that goes with it

alias Record = StepInputs;  // f0 is the status, and f1 the count of steps
const QUICK = 0.0;
const CAREFUL = 1.0;  // any higher status has stopped
const GROUP = 64u;    // threads
const TWO_TO_32 = 4294967296.0;

struct Job {
    pixels: u32,        // in the tile
    first_column: u32,  // of its first pixel
    width: u32,         // of the map
    parity: u32,        // 0 and 1 in alternate rounds
    goal: Real,         // the count of steps at which the round ends
}

struct Report {
    // How many pixels are listed, by parity and status. A round clears the next round's counts.
    listed: array<array<atomic<u32>, 2>, 2>,
    steps: array<atomic<u32>, 2>,  // that the stopped pixels took: the low word and the high
    stopped: atomic<u32>,          // pixels
    behind: atomic<u32>,           // running pixels that the last round left short of its goal
    groups: atomic<u32>,           // of threads, that have run
    @align(8) values: array<Real>,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<uniform> start_constants: StartConstants;
@group(0) @binding(2) var<uniform> step_constants: StepConstants;
// Every column's x, and then the y of the tile's rows.
@group(0) @binding(3) var<storage, read> axes: array<Real>;
@group(0) @binding(4) var<storage, read_write> records: array<Record>;
// The running pixels, as `list_index` lays them out.
@group(0) @binding(5) var<storage, read_write> list: array<u32>;
@group(0) @binding(6) var<storage, read_write> report: Report;

// What this thread has to add to the report's counts of the same names.
var<private> steps: vec2u;
var<private> stopped: u32;
var<private> behind: u32;

// Gives 1 if a + b overflows.
fn carry(a: u32, b: u32) -> u32 {
    return u32(a > ~b);
}

// Stores a pixel's record and its result, and counts it if it has stopped or is behind.
fn store_pixel(pixel: u32, x: Record, c: StepConstants, goal: Real) {
    records[pixel] = x;
    report.values[pixel] = result(x, c).f0;
    if (x.f0 > CAREFUL) {
        let high = u32(x.f1 * (1.0 / TWO_TO_32));
        let low = u32(x.f1 - Real(high) * TWO_TO_32);
        steps += vec2u(low, high + carry(steps.x, low));
        stopped++;
    } else {
        behind += u32(x.f1 != goal);
    }
}

// Adds this thread's counts to the report. Every pass ends with it.
fn add_to_report(thread: u32) {
    if (stopped > 0u) {
        atomicAdd(&report.stopped, stopped);
        let low_before = atomicAdd(&report.steps[0], steps.x);
        atomicAdd(&report.steps[1], steps.y + carry(low_before, steps.x));
    }
    if (behind > 0u) {
        atomicAdd(&report.behind, behind);
    }
    if (thread % GROUP == 0u) {
        atomicAdd(&report.groups, 1u);
    }
}

// Starts every pixel. On a software adapter a thread starts many, and takes each through the first
// round too, unless it needs another kind of step. On a card the goal is 0.
@compute @workgroup_size(GROUP)
fn begin(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let s = start_constants;
    let c = step_constants;
    let j = job;
    // Each group has a run of pixels, of which each of its threads takes one in every GROUP.
    let pixels_per_group = (j.pixels - 1u) / (groups.x * GROUP) * GROUP + GROUP;
    var pixel = id.x / GROUP * pixels_per_group + id.x % GROUP;
    let end = min(pixel + pixels_per_group, j.pixels);
    // Its column and row are carried along, which saves a division for each pixel.
    var place = vec2u((j.first_column + pixel) % j.width, (j.first_column + pixel) / j.width);
    let stride = vec2u(GROUP % j.width, GROUP / j.width);
    for (; pixel < end; pixel += GROUP) {
        var x = start(assembled(axes[place.x], axes[j.width + place.y], s), s);
        if (x.f0 == FIRST_STATUS && j.goal > 0.0) {
            loop {  // with the test at its top, Mesa would go round once more
                x = first_step(x, c);
                if (x.f0 != FIRST_STATUS || x.f1 >= j.goal) {
                    break;
                }
            }
        }
        store_pixel(pixel, x, c, j.goal);
        place += stride;
        if (place.x >= j.width) {
            place = vec2u(place.x - j.width, place.y + 1u);
        }
    }
    add_to_report(id.x);
}

// Quick pixels fill the list from its front, and careful ones from its back. So the threads of a
// group all take one kind of step.
fn list_index(status: u32, index: u32) -> u32 {
    return select(index, job.pixels - 1u - index, status == u32(CAREFUL));
}

// Lists the running pixels, so that stopped ones cost nothing.
@compute @workgroup_size(GROUP)
fn gather(@builtin(global_invocation_id) id: vec3u) {
    if (id.x == 0u) {
        atomicStore(&report.behind, 0u);
        atomicStore(&report.listed[1u - job.parity][0], 0u);
        atomicStore(&report.listed[1u - job.parity][1], 0u);
    }
    if (id.x < job.pixels) {
        let status = u32(records[id.x].f0);
        if (status <= u32(CAREFUL)) {
            let index = atomicAdd(&report.listed[job.parity][status], 1u);
            list[list_index(status, index)] = id.x;
        }
    }
    add_to_report(id.x);
}

// Takes each listed pixel to the round's goal. The first groups have the quick pixels.
@compute @workgroup_size(GROUP)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    let quick_pixels = atomicLoad(&report.listed[job.parity][0]);
    let quick_threads = (quick_pixels + GROUP - 1u) / GROUP * GROUP;
    let status = u32(id.x >= quick_threads);
    let index = id.x - status * quick_threads;
    if (index < atomicLoad(&report.listed[job.parity][status])) {
        let pixel = list[list_index(status, index)];
        let c = step_constants;
        let goal = job.goal;
        var x = records[pixel];
        while (x.f0 == QUICK && x.f1 < goal) {
            x = quick(x, c);
        }
        while (x.f0 == CAREFUL && x.f1 < goal) {
            x = careful(x, c);
        }
        store_pixel(pixel, x, c, goal);
    }
    add_to_report(id.x);
}
