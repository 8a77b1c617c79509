// A slide's own camera, and its framing for the shape of the reader's screen.
//
// The viewer's controls orbit the origin, with y up. So the world is moved to suit them: its z
// becomes y, the framing's centre goes to the origin, and the unit is the eye's distance at zoom 1.

const RADIANS_PER_DEGREE = Math.PI / 180;
const FIT_LENGTH = 7; // numbers: the centre, the radius, the distance and the shift

class Lens {
  constructor(viewer, optics, slide, unpack) {
    Object.assign(this, { viewer, optics, slide });
    this.cameras = new Track(slide.cameras, unpack);
    this.carriers = new Track(slide.carriers, unpack);
    this.fits = slide.fits.map(unpack);
    this.framings = unpack(slide.framings);
  }

  /** Give where the eye must be for the framing to fill the view, as in views/camera.py. */
  fitAt(sample) {
    // A framing may widen at every sample, and must do so as smoothly as the bodies move.
    const before = this.storedFit(Math.floor(sample));
    const after = this.storedFit(Math.min(Math.ceil(sample), this.framings.length / 3 - 1));
    const row = before.map((value, column) => mix(value, after[column], sample % 1));
    return { centre: row.subarray(0, 3), radius: row[3], distance: row[4], shift: row.subarray(5) };
  }

  /** Give the numbers of the fit at a whole sample, for the shape of the screen. */
  storedFit(sample) {
    const { canvas } = this.viewer;
    const [least, most] = this.optics.aspects;
    const aspect = canvas.clientWidth / canvas.clientHeight;
    const along = Math.min(1, Math.max(0, Math.log(aspect / least) / Math.log(most / least)));
    const [present, earlier, glide] = rowOf(this.framings, sample, 3);
    const [fit, earlierFit] = [present, earlier].map((index) => {
      const table = this.fits[index];
      const place = along * (table.length / FIT_LENGTH - 1);
      const below = rowOf(table, Math.floor(place), FIT_LENGTH);
      const above = rowOf(table, Math.ceil(place), FIT_LENGTH);
      return below.map((value, column) => mix(value, above[column], place % 1));
    });
    return fit.map((value, column) => mix(value, earlierFit[column], glide));
  }

  /** Put the controls where the slide's own camera is at a sample, at once or in a glide. */
  aim(sample, glides) {
    const { controls } = this.viewer;
    const [azimuth, elevation, logZoom, ...pan] = this.cameras.at(sample);
    const fit = this.fitAt(sample);
    const [x, y, z] = pan.map((radii) => (radii * fit.radius) / fit.distance);
    const polarAngle = (90 - elevation) * RADIANS_PER_DEGREE;
    const lowest = this.slide.has_floor ? Math.PI / 2 : Math.PI;
    controls.maxPolarAngle = Math.max(lowest, polarAngle);
    // By the shorter way round.
    const turns = Math.round((controls.azimuthAngle / RADIANS_PER_DEGREE - azimuth) / 360);
    controls.rotateTo((azimuth + 360 * turns) * RADIANS_PER_DEGREE, polarAngle, glides);
    const distance = Math.exp(-logZoom);
    const [leastZoom, mostZoom] = this.optics.zooms;
    this.viewer.limitDistance(Math.min(distance, 1 / mostZoom), Math.max(distance, 1 / leastZoom));
    controls.dollyTo(distance, glides);
    controls.moveTo(x, z, -y, glides);
  }

  /** Frame a sample, by setting the matrix of the `world`. Give its fit, and its centre there. */
  frame(sample, world) {
    const { three } = this.viewer;
    const fit = this.fitAt(sample);
    const carrier = setPose(three, new three.Matrix4(), this.carriers.at(sample));
    this.placeWorld(fit, carrier, world);
    this.setProjection(fit);
    return { fit, centre: new three.Vector3(...fit.centre).applyMatrix4(carrier) };
  }

  placeWorld(fit, carrier, world) {
    const { Matrix4, Vector3 } = this.viewer.three;
    const toOrigin = new Matrix4().makeTranslation(new Vector3(...fit.centre).negate());
    world.makeRotationX(-Math.PI / 2);
    world.scale(new Vector3().setScalar(1 / fit.distance));
    world.multiply(toOrigin).multiply(carrier.clone().invert());
  }

  /** Give the viewer's camera our field of view, and shift its picture as a shift lens does. */
  setProjection(fit) {
    const { camera, canvas, controls } = this.viewer;
    const width = canvas.clientWidth;
    const height = canvas.clientHeight;
    camera.fov = (2 * Math.atan(1 / this.optics.focal_length)) / RADIANS_PER_DEGREE;
    camera.near = 0.05 * controls.distance;
    camera.far = controls.distance + (12 * fit.radius) / fit.distance;
    const left = (-fit.shift[0] * width) / 2;
    const top = (fit.shift[1] * height) / 2;
    camera.setViewOffset(width, height, left, top, width, height);
  }
}
