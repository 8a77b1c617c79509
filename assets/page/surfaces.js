// Solids, terrains, maps and the floor. Each function puts one of a slide's items on the stage,
// and gives a function that brings it to a sample.

const POSE_LENGTH = 10; // numbers

/** Make a geometry from arrays, each under its attribute's name with the length of its rows. */
function geometryOf(three, attributes, faces) {
  const geometry = new three.BufferGeometry();
  for (const [name, [values, length]] of Object.entries(attributes)) {
    geometry.setAttribute(name, new three.BufferAttribute(new Float32Array(values), length));
  }
  geometry.setIndex(new three.BufferAttribute(new Uint32Array(faces), 1));
  // three.js sorts by this, and casts shadows from it.
  geometry.setAttribute("position", geometry.attributes.a_position);
  return geometry;
}

function meshGeometry(stage, number) {
  const mesh = stage.slide.meshes[number];
  const attributes = {
    a_position: [stage.unpack(mesh.vertices), 3],
    a_normal: [stage.unpack(mesh.normals), 3],
    a_colour: [stage.unpack(mesh.colours), 4],
  };
  return geometryOf(stage.three, attributes, stage.unpack(mesh.faces));
}

/** Set a `matrix` from a row that begins with a translation, a quaternion and a scale. */
function setPose(three, matrix, row) {
  const translation = new three.Vector3().fromArray(row, 0);
  const rotation = new three.Quaternion().fromArray(row, 3).normalize();
  const scale = new three.Vector3().fromArray(row, 7);
  return matrix.compose(translation, rotation, scale);
}

/** Add a mesh that a track of poses moves and bends, and give the function that does that. */
function addPosed(stage, item, shader, layer, uniforms, side = FRONT_SIDE) {
  const { three } = stage;
  const poses = new Track(item.poses, stage.unpack);
  const model = new three.Matrix4();
  const normals = new three.Matrix3();
  const allUniforms = { ...uniforms, u_model: model, u_normals: normals };
  const geometry = meshGeometry(stage, item.mesh);
  const bend = item.morphs.length ? benderOf(stage, geometry, item.morphs) : null;
  const mesh = stage.add(geometry, shader, layer, allUniforms, side);
  mesh.castShadow = item.casts_shadow;

  function place(sample) {
    const row = poses.at(sample);
    mesh.visible = row !== null;
    if (!row) return;
    model.copy(setPose(three, mesh.matrix, row));
    // Divided by its size, so that no square overflows in the shader.
    const size = model.getMaxScaleOnAxis();
    normals.getNormalMatrix(model).multiplyScalar(size);
    if (item.is_behind) model.premultiply(stage.recess);
    bend?.(row.subarray(POSE_LENGTH));
  }
  return place;
}

function addSolid(stage, item) {
  const uniforms = { u_tint: item.tint, u_opacity: item.opacity };
  return addPosed(stage, item, "solid", item.layer, uniforms);
}

function addTerrain(stage, item) {
  const marks = new Track(item.marks, stage.unpack);
  const shader = item.bound_colour ? "bounded_terrain" : "terrain";
  const uniforms = { u_contours: item.contours, u_ball: [], u_bound: [] };
  const top = { ...uniforms, u_opacity: 1 };
  const underside = { ...uniforms, u_opacity: item.underside_opacity };
  const placeTop = addPosed(stage, item, shader, "GROUND", top);
  const placeUnderside = addPosed(stage, item, shader, "GLASS", underside, BACK_SIDE);
  return (sample) => {
    placeTop(sample);
    placeUnderside(sample);
    const row = marks.at(sample);
    if (!row) return;
    uniforms.u_ball.splice(0, 4, ...row.subarray(0, 4));
    if (item.bound_colour) uniforms.u_bound.splice(0, 4, ...item.bound_colour, row[4]);
  };
}

/** Give a function that bends a geometry by the weights of its morphs. */
function benderOf(stage, geometry, morphs) {
  const { a_position: vertices, a_normal: normals } = geometry.attributes;
  const parts = Object.entries({ vertices, normals }).map(([name, attribute]) => {
    const changes = morphs.map((morph) => stage.unpack(morph[name]));
    return { attribute, unbent: attribute.array.slice(), changes };
  });
  return (weights) => {
    for (const { attribute, unbent, changes } of parts) {
      const bent = attribute.array;
      bent.set(unbent);
      changes.forEach((change, morph) => {
        for (let index = 0; index < bent.length; index++) {
          bent[index] += weights[morph] * change[index];
        }
      });
      attribute.needsUpdate = true;
    }
  };
}

function addSheet(stage, item) {
  const uniforms = { u_progress: 1 };
  for (const [name, address] of Object.entries(item.images)) {
    const texture = new stage.three.Texture(new Image());
    Object.assign(texture, { flipY: false, anisotropy: 4 });
    texture.image.onload = () => {
      texture.needsUpdate = true;
      stage.viewer.requestFrame();
    };
    texture.image.src = address;
    stage.disposables.push(texture);
    uniforms[name] = texture;
  }
  const mesh = stage.add(meshGeometry(stage, item.mesh), "sheet", "GROUND", uniforms);
  return (sample) => {
    const lastSample = stage.slide.samples - 1;
    mesh.material.uniforms.u_progress.value = lastSample ? sample / lastSample : 1;
  };
}

function addFloor(stage, item) {
  const discs = new Track(item.discs, stage.unpack);
  const attributes = {
    a_position: [new Array(12).fill(0), 3],
    a_rim: [[-1, -1, 1, -1, -1, 1, 1, 1], 2],
  };
  const square = geometryOf(stage.three, attributes, [0, 1, 2, 2, 1, 3]);
  const uniforms = { ...item.uniforms, u_disc: [], u_grid: [] };
  const meshes = ["floor", "shade"].map((shader) => stage.add(square, shader, "FLOOR", uniforms));
  return (sample) => {
    const disc = discs.at(sample);
    for (const mesh of meshes) {
      mesh.visible = disc !== null && stage.uniforms.u_eye.value.z >= disc[2];
    }
    if (!disc) return;
    // The grid is fixed in the world, so that it slides past when the floor travels.
    const [x, y, , radius] = [...disc].map((length) => length / item.cell);
    uniforms.u_disc.splice(0, 4, ...disc);
    uniforms.u_grid.splice(0, 3, x - Math.floor(x), y - Math.floor(y), radius);
  };
}
