// The phase map's compute passes. The generated half, which is appended to this one, declares
// Real, the types of the programs Start and Step, the routines start, quick, careful and result, `assembled`,
// which gives what `start` reads, and `first`, which is the step of a pixel whose status is FIRST, as at its start.

alias Record = StepInputs;  // f0 is the status, and f1 the count of steps
const QUICK = 0.0;
const CAREFUL = 1.0;
const GROUP = 64u;

struct Job {
    pixels: u32,
    column: u32,    // of the first pixel
    width: u32,
    turn: u32,      // 0 and 1 in alternate rounds of `gather` and `advance`
    goal: Real,     // the count of steps at which the round ends
}

struct Report {
    listed: array<array<atomic<u32>, 2>, 2>,    // pixels, by turn and status
    steps: array<atomic<u32>, 2>,               // that the stopped pixels took: the low word and the high
    stopped: atomic<u32>,                       // pixels
    behind: atomic<u32>,                        // running pixels that the last round left short of its goal
    groups: atomic<u32>,                        // of threads, that have run
    @align(8) values: array<Real>,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<uniform> start_constants: StartConstants;
@group(0) @binding(2) var<uniform> step_constants: StepConstants;
@group(0) @binding(3) var<storage, read> axes: array<Real>;     // every column's x, then the y of the tile's rows
@group(0) @binding(4) var<storage, read_write> records: array<Record>;
@group(0) @binding(5) var<storage, read_write> list: array<u32>;
@group(0) @binding(6) var<storage, read_write> report: Report;

// What a thread has to add to the report.
var<private> steps: vec2u;
var<private> stopped: u32;
var<private> behind: u32;

fn put(pixel: u32, x: Record, c: StepConstants, goal: Real) {
    records[pixel] = x;
    report.values[pixel] = result(x, c).f0;
    if (x.f0 > CAREFUL) {
        let high = u32(x.f1 * (1.0 / 4294967296.0));
        let low = u32(x.f1 - Real(high) * 4294967296.0);
        steps += vec2u(low, high + u32(steps.x > ~low));
        stopped++;
    } else {
        behind += u32(x.f1 != goal);
    }
}

fn sign_off(thread: u32) {
    if (stopped > 0u) {
        atomicAdd(&report.stopped, stopped);
        atomicAdd(&report.steps[1], steps.y + u32(atomicAdd(&report.steps[0], steps.x) > ~steps.x));
    }
    if (behind > 0u) {
        atomicAdd(&report.behind, behind);
    }
    if (thread % GROUP == 0u) {
        atomicAdd(&report.groups, 1u);
    }
}

// Starts every pixel. On a software adapter a thread starts many, and takes each through the first round too,
// unless it needs another kind of step. On a card the goal is 0.
@compute @workgroup_size(GROUP)
fn begin(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let s = start_constants;
    let c = step_constants;
    let j = job;
    let share = (j.pixels - 1u) / (groups.x * GROUP) * GROUP + GROUP;  // of each group
    let stride = vec2u(GROUP % j.width, GROUP / j.width);
    var pixel = id.x / GROUP * share + id.x % GROUP;
    var place = vec2u((j.column + pixel) % j.width, (j.column + pixel) / j.width);
    for (let end = min(pixel + share, j.pixels); pixel < end; pixel += GROUP) {
        var x = start(assembled(axes[place.x], axes[j.width + place.y], s), s);
        if (x.f0 == FIRST && j.goal > 0.0) {
            loop {  // with the test at its top, Mesa would go round once more
                x = first(x, c);
                if (x.f0 != FIRST || x.f1 >= j.goal) {
                    break;
                }
            }
        }
        put(pixel, x, c, j.goal);
        place += stride;
        if (place.x >= j.width) {
            place = vec2u(place.x - j.width, place.y + 1u);
        }
    }
    sign_off(id.x);
}

// Quick pixels fill the list from its front and careful ones from its back, so that a group takes one kind of step.
fn on_list(status: u32, index: u32) -> u32 {
    return select(index, job.pixels - 1u - index, status == 1u);
}

// Lists the running pixels, so that stopped ones cost nothing.
@compute @workgroup_size(GROUP)
fn gather(@builtin(global_invocation_id) id: vec3u) {
    if (id.x == 0u) {
        atomicStore(&report.behind, 0u);
        atomicStore(&report.listed[1u - job.turn][0], 0u);
        atomicStore(&report.listed[1u - job.turn][1], 0u);
    }
    if (id.x < job.pixels) {
        let status = u32(records[id.x].f0);
        if (status <= 1u) {
            list[on_list(status, atomicAdd(&report.listed[job.turn][status], 1u))] = id.x;
        }
    }
    sign_off(id.x);
}

@compute @workgroup_size(GROUP)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    let for_quick = (atomicLoad(&report.listed[job.turn][0]) + GROUP - 1u) / GROUP * GROUP;
    let status = u32(id.x >= for_quick);
    let index = id.x - status * for_quick;
    if (index < atomicLoad(&report.listed[job.turn][status])) {
        let pixel = list[on_list(status, index)];
        let c = step_constants;
        let goal = job.goal;
        var x = records[pixel];
        while (x.f0 == QUICK && x.f1 < goal) {
            x = quick(x, c);
        }
        while (x.f0 == CAREFUL && x.f1 < goal) {
            x = careful(x, c);
        }
        put(pixel, x, c, goal);
    }
    sign_off(id.x);
}
