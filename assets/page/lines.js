// Lines, trails, a fan's ribbons, and dots. As in surfaces.js, each function adds one item.

const TRIANGLE_ROUND_UNIT_CIRCLE = [-1.74, -1, 1.74, -1, 0, 2];

/** Lines for shaders/stroke.vert, which are drawn anew for each frame, point by point. */
class Pen {
  constructor(stage, item, capacity) {
    const attributes = {
      a_position: [6 * capacity, 3],
      a_along: [8 * capacity, 4],
      a_colour: [8 * capacity, 4],
    };
    this.geometry = geometryOf(stage.three, attributes, 6 * capacity);
    this.positions = this.geometry.attributes.a_position.array;
    this.directions = this.geometry.attributes.a_along.array;
    this.colours = this.geometry.attributes.a_colour.array;
    this.faces = this.geometry.index.array;
    this.meshes = [stage.add(this.geometry, "stroke", item.layer, { u_width: 1, u_spread: 1 })];
    if (item.glows) {
      const uniforms = { u_width: 1, u_spread: stage.optics.glow_width };
      this.meshes.push(stage.add(this.geometry, "glow", "LIGHT", uniforms));
    }
    this.width = () => item.width * stage.pixelsPerPoint;
  }

  clear() {
    this.vertexCount = 0;
    this.indexCount = 0;
    this.lift();
  }

  /** Break the line. */
  lift() {
    this.isDown = false;
  }

  /** Go on to the point at `place` in `points`, with the colour at `hue` in `colours`. */
  lineTo(points, place, colours, hue, opacity, taper) {
    if (Number.isNaN(points[place] + points[place + 1] + points[place + 2])) {
      this.lift();
      return;
    }
    const { positions, directions } = this;
    const first = this.vertexCount;
    for (let side = 0; side < 2; side++) {
      const vertex = first + side;
      for (let axis = 0; axis < 3; axis++) {
        positions[3 * vertex + axis] = points[place + axis];
        this.colours[4 * vertex + axis] = colours[hue + axis];
        directions[4 * vertex + axis] = 0;
        if (!this.isDown) continue;
        // A point's direction is the sum of the segments on either side of it.
        const segment = points[place + axis] - positions[3 * (vertex - 2) + axis];
        directions[4 * vertex + axis] = segment;
        directions[4 * (vertex - 2) + axis] += segment;
      }
      directions[4 * vertex + 3] = side ? taper : -taper;
      this.colours[4 * vertex + 3] = opacity;
    }
    if (this.isDown) {
      this.faces.set([first - 2, first - 1, first, first, first - 1, first + 1], this.indexCount);
      this.indexCount += 6;
    }
    this.vertexCount += 2;
    this.isDown = true;
  }

  /** Show what has been drawn since `clear`. */
  show() {
    for (const mesh of this.meshes) {
      mesh.visible = this.indexCount > 0;
      mesh.material.uniforms.u_width.value = this.width();
    }
    if (this.indexCount === 0) return;
    this.geometry.setDrawRange(0, this.indexCount);
    for (const buffer of [...Object.values(this.geometry.attributes), this.geometry.index]) {
      buffer.needsUpdate = true;
    }
  }
}

/** Add lines whose points move. Each line has the same `length`, and a NaN breaks it. */
function addStroke(stage, item) {
  const track = new Track(item.points, stage.unpack);
  const colours = stage.unpack(item.colours);
  const tapers = stage.unpack(item.tapers);
  const pen = new Pen(stage, item, tapers.length);
  return (sample) => {
    const points = track.at(sample);
    pen.clear();
    for (let point = 0; points && point < tapers.length; point++) {
      if (point % item.length === 0) pen.lift();
      pen.lineTo(points, 3 * point, colours, 4 * point, colours[4 * point + 3], tapers[point]);
    }
    pen.show();
  };
}

/** Add a whole path, of which the part that was lately travelled is drawn. */
function addTrail(stage, item) {
  const points = stage.unpack(item.points);
  const colours = stage.unpack(item.colours);
  const times = stage.unpack(item.times);
  const opacities = stage.unpack(item.opacities);
  const tapers = stage.unpack(item.tapers);
  const oldestAt = (time) => Math.max(0, lastAtMost(times, time - item.lifetime));
  const longest = times.reduce((most, time, last) => Math.max(most, last - oldestAt(time)), 0);
  const pen = new Pen(stage, item, longest + 2);

  function draw(now) {
    const first = oldestAt(now);
    const last = lastAtMost(times, now);
    for (let point = first; point <= last; point++) {
      const recency = (times[point] - times[first]) / (now - times[first] || 1);
      const fade = Math.round(recency * (opacities.length - 1));
      pen.lineTo(points, 3 * point, colours, 3 * point, opacities[fade], tapers[fade]);
    }
    if (last < 0 || last + 1 === times.length) return;
    const fraction = (now - times[last]) / (times[last + 1] - times[last]);
    const next = rowOf(points, last + 1, 3);
    const head = rowOf(points, last, 3).map((value, axis) => mix(value, next[axis], fraction));
    pen.lineTo(head, 0, colours, 3 * last, 1, 1);
  }

  return (sample) => {
    pen.clear();
    const [firstSample, lastSample] = item.samples;
    if (firstSample <= sample && sample <= lastSample) draw(stage.clock.at(sample)[0]);
    pen.show();
  };
}

/** Add a ribbon behind each of many moving points, through where it has lately been. */
function addRibbons(stage, item) {
  const heads = new Track(item.heads, stage.unpack);
  const earlier = new Track(item.earlier, stage.unpack); // from before the first sample
  const colours = stage.unpack(item.colours);
  const count = colours.length / 3;
  const length = item.opacities.length;
  const pen = new Pen(stage, item, count * length);
  const past = new Float32Array(3 * count * length);
  return (sample) => {
    const [now] = stage.clock.at(sample);
    let then = sample;
    past.fill(NaN);
    for (let age = 0; age < length; age++) {
      const time = now - age * item.interval;
      if (age > 0 && time >= 0) then = lastSampleAt(stage.clock.values, time, then);
      const earlierSample = earlier.samples.at(-1) + time / item.interval;
      const row = age > 0 && time < 0 ? earlier.at(earlierSample) : heads.at(then);
      past.set(row ?? [], 3 * count * (length - 1 - age));
    }
    pen.clear();
    for (let line = 0; line < count; line++) {
      pen.lift();
      for (let point = 0; point < length; point++) {
        const place = 3 * (count * point + line);
        pen.lineTo(past, place, colours, 3 * line, item.opacities[point], item.tapers[point]);
      }
    }
    pen.show();
  };
}

/** Find where the `clocks` of the samples last rose through a time, up to the sample `latest`. */
function lastSampleAt(clocks, time, latest) {
  for (let sample = Math.min(Math.floor(latest), clocks.length - 2); sample >= 0; sample--) {
    const fraction = (time - clocks[sample]) / (clocks[sample + 1] - clocks[sample]);
    if (clocks[sample] <= time && time < clocks[sample + 1]) return sample + fraction;
  }
  return -1;
}

function addDots(stage, item) {
  const track = new Track(item.points, stage.unpack);
  const colours = stage.unpack(item.colours);
  const corners = Array.from({ length: (3 * colours.length) / 4 }, (_, corner) => corner);
  const dotOf = (corner) => Math.floor(corner / 3);
  const attributes = {
    a_position: [3 * corners.length, 3],
    a_offset: [corners.flatMap((corner) => (corner % 3 ? [] : TRIANGLE_ROUND_UNIT_CIRCLE)), 2],
    a_colour: [corners.flatMap((corner) => [...rowOf(colours, dotOf(corner), 4)]), 4],
  };
  const geometry = geometryOf(stage.three, attributes, corners);
  const mesh = stage.add(geometry, "dots", item.layer, { u_width: 1 });
  const positions = geometry.attributes.a_position;
  return (sample) => {
    const points = track.at(sample);
    mesh.visible = points !== null;
    if (!points) return;
    mesh.material.uniforms.u_width.value = item.width * stage.pixelsPerPoint;
    for (const corner of corners) positions.array.set(rowOf(points, dotOf(corner), 3), 3 * corner);
    positions.needsUpdate = true;
  };
}
