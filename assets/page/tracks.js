// A slide's numbers, as export/pages/packing.py wrote them, and things that change with time.

const NOT_A_NUMBER = 2 ** 30; // steps

/** Give a function that unpacks any of the arrays in some compressed base64 `text`. */
async function openArrays(text) {
  const compressed = await fetch(`data:;base64,${text}`);
  const inflated = compressed.body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(inflated).arrayBuffer());
  return (packed) => unpack(bytes, packed);
}

function unpack(bytes, { offset, rows, columns, steps, differences }) {
  const count = rows * columns;
  const whole = new Int32Array(count);
  for (let plane = 0; plane < 4; plane++) {
    const first = offset + plane * count;
    for (let index = 0; index < count; index++) {
      whole[index] |= bytes[first + index] << (8 * plane);
    }
  }
  for (let index = 0; index < count; index++) {
    whole[index] = (whole[index] >>> 1) ^ -(whole[index] & 1); // the sign was in the lowest bit
  }
  for (let pass = 0; pass < differences; pass++) {
    for (let index = columns; index < count; index++) {
      whole[index] += whole[index - columns];
    }
  }
  const numbers = new Float32Array(whole.buffer);
  for (let index = 0; index < count; index++) {
    const step = steps[index % steps.length];
    numbers[index] = whole[index] === NOT_A_NUMBER ? NaN : whole[index] * step;
  }
  return numbers;
}

/** Find the last of some rising `numbers` that is at most a `limit`, or give -1. */
function lastAtMost(numbers, limit) {
  let low = -1;
  let high = numbers.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= limit) low = middle;
    else high = middle;
  }
  return low;
}

const mix = (first, second, fraction) => first + fraction * (second - first);
const rowOf = (numbers, row, length) => numbers.subarray(length * row, length * (row + 1));

/** A row of numbers for each of the samples in which something is there. */
class Track {
  constructor(packed, unpack) {
    this.samples = unpack(packed.samples);
    this.values = unpack(packed.values);
    this.rowCount = packed.values.rows; // 1 if it never changes
    this.row = new Float64Array(packed.values.columns);
  }

  /** Give the row at a `sample`, which need not be whole, or null if the thing is not there. */
  at(sample) {
    const whole = Math.floor(sample);
    const index = lastAtMost(this.samples, whole);
    if (this.samples[index] !== whole) return null;
    if (this.rowCount === 1) return this.values;
    const length = this.row.length;
    const first = index * length;
    const next = this.samples[index + 1] === whole + 1 ? first + length : first;
    for (let column = 0; column < length; column++) {
      const value = this.values[first + column];
      const later = this.values[next + column];
      this.row[column] = Number.isNaN(later) ? value : mix(value, later, sample - whole);
    }
    return this.row;
  }
}
