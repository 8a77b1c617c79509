// One slide in the viewer: its items and its light.

const ADDERS = {
  solid: addSolid,
  terrain: addTerrain,
  sheet: addSheet,
  floor: addFloor,
  stroke: addStroke,
  trail: addTrail,
  ribbons: addRibbons,
  dots: addDots,
  sprite: addSprite,
};
// The order of drawing. The floor is behind everything, so here it comes first.
const LAYERS = ["FLOOR", "GROUND", "SOLID", "GLASS", "LINE", "LIGHT", "FRONT"];
const SHADOW_MAP_SIDE = 1024;
const SHADOW_REACH = 1.5; // radii of the framing
const UPRIGHT_KEY_SCALE = 1.3;
const MIN_POINT = 0.75; // CSS pixels. A phone would else have lettering too small to read.

class Stage {
  constructor(viewer, optics, slide, unpack, lettering) {
    Object.assign(this, { viewer, optics, slide, unpack, lettering });
    const three = viewer.three;
    this.three = three;
    this.clock = new Track(slide.clock, unpack);
    this.lens = new Lens(viewer, optics, slide, unpack);
    this.recess = new three.Matrix4();
    this.world = new three.Object3D();
    this.world.matrixAutoUpdate = false;
    this.light = this.addLight();
    this.uniforms = this.sharedUniforms();
    this.disposables = [this.light];
    this.updaters = slide.items.map((item) => ADDERS[item.kind](this, item));
    viewer.scene.add(this.world);
  }

  /** Take everything out of the viewer, and free its memory on the card. */
  close() {
    this.world.removeFromParent();
    this.lettering.replaceChildren();
    for (const thing of this.disposables) thing.dispose();
  }

  /** Add the key light. Only its shadow map is used, since our shaders do the lighting. */
  addLight() {
    const light = new this.three.DirectionalLight();
    light.castShadow = true;
    light.shadow.mapSize.set(SHADOW_MAP_SIDE, SHADOW_MAP_SIDE);
    light.layers.set(OUR_LAYER);
    this.world.add(light, light.target);
    return light;
  }

  /** Make the uniforms of shaders/common.glsl, light.glsl and page_shadow.glsl. */
  sharedUniforms() {
    const { three, light } = this;
    const toShadowMap = new three.Matrix4();
    const world = this.world.matrix;
    return {
      ...asUniforms(this.slide.uniforms),
      ...asUniforms({
        u_camera: new three.Matrix4(),
        u_tile: [1, 1, 0, 0],
        u_pixel: new three.Vector3(),
        u_eye: new three.Vector3(),
        u_fill: new three.Vector3(),
        u_clearance: 0,
      }),
      // These two are ready only once the frame's shadows have been cast.
      u_shadow_map: {
        get value() {
          return light.shadow.map?.depthTexture;
        },
      },
      u_light: {
        get value() {
          return toShadowMap.multiplyMatrices(light.shadow.matrix, world);
        },
      },
    };
  }

  /** Add a mesh that is drawn by one of the page's shaders, in one of the `LAYERS`. */
  add(geometry, shader, layer, uniforms, side = DOUBLE_SIDE) {
    const addsLight = layer === "LIGHT" && !this.slide.is_light; // none can be added to white
    const material = new this.three.ShaderMaterial({
      ...this.optics.shaders[shader],
      ...(addsLight ? SCREEN_BLENDING : OVER_BLENDING),
      uniforms: { ...this.uniforms, ...asUniforms(uniforms) },
      depthTest: layer !== "FLOOR" && layer !== "FRONT",
      depthWrite: layer === "GROUND" || layer === "SOLID",
      side,
      shadowSide: DOUBLE_SIDE,
    });
    const mesh = new this.three.Mesh(geometry, material);
    mesh.renderOrder = LAYERS.indexOf(layer) + this.world.children.length / 1e6;
    mesh.frustumCulled = false;
    mesh.matrixAutoUpdate = false;
    mesh.layers.set(OUR_LAYER);
    this.world.add(mesh);
    this.disposables.push(geometry, material);
    return mesh;
  }

  /** Bring everything to a sample, just before the `renderer` draws it. */
  prepare(sample, renderer) {
    const { fit, centre } = this.lens.frame(sample, this.world.matrix);
    this.placeLight(fit, centre);
    this.setViewUniforms(centre);
    for (const update of this.updaters) update(sample);
    uncrowd(this.lettering);
    this.world.updateMatrixWorld(true);
    renderer.setClearColor(this.slide.colours.sky, 1);
  }

  placeLight(fit, centre) {
    const reach = SHADOW_REACH * fit.radius;
    const towardsLight = new this.three.Vector3(...this.slide.uniforms.u_key);
    this.light.target.position.copy(centre);
    this.light.position.copy(centre).addScaledVector(towardsLight, 2 * reach);
    const half = reach / fit.distance;
    const box = { left: -half, right: half, bottom: -half, top: half, near: 0, far: 4 * half };
    Object.assign(this.light.shadow.camera, box).updateProjectionMatrix();
    this.uniforms.u_clearance.value = (8 * reach) / SHADOW_MAP_SIDE;
  }

  /** Set what depends on the view, as render/painter.py does. */
  setViewUniforms(centre) {
    const { Vector3 } = this.three;
    const { camera, canvas } = this.viewer;
    const toEye = camera.matrixWorldInverse.clone().multiply(this.world.matrix);
    const fromEye = toEye.clone().invert();
    const eye = this.uniforms.u_eye.value.setFromMatrixPosition(fromEye);
    const metresPerUnit = fromEye.getMaxScaleOnAxis();
    // Scaled so that w is in metres, as the shaders expect.
    const matrix = this.uniforms.u_camera.value.multiplyMatrices(camera.projectionMatrix, toEye);
    matrix.multiplyScalar(metresPerUnit);
    const tinyDepth = 1e-3 * eye.distanceTo(centre);
    this.uniforms.u_pixel.value.set(2 / canvas.width, 2 / canvas.height, tinyDepth);
    this.uniforms.u_fill.value.set(...this.optics.fill_light).transformDirection(fromEye);

    // Scaled about the eye, a solid is further off but covers the same pixels.
    const { recess } = this.optics;
    this.recess.makeTranslation(eye.clone().multiplyScalar(-recess));
    this.recess.scale(new Vector3().setScalar(1 + recess));

    const exact = Math.min(canvas.clientWidth, canvas.clientHeight) / this.optics.picture_points;
    const point = Math.max(exact, MIN_POINT);
    this.pixelsPerPoint = (point * canvas.width) / canvas.clientWidth;
    this.lettering.style.setProperty("--point", `${point}px`);
    // A map's key must fit its margin, which is beside the map or, on an upright screen, below.
    const isUpright = canvas.clientWidth < this.optics.upright_aspect * canvas.clientHeight;
    const mapKeyPoint = isUpright ? UPRIGHT_KEY_SCALE * exact : exact;
    this.lettering.style.setProperty("--key-point", `${this.slide.is_map ? mapKeyPoint : point}px`);
    this.lettering.classList.toggle("key-below", this.slide.is_map && isUpright);
  }

  /** Find where a point of the world is, as two fractions of the picture, unless it is behind. */
  project(place) {
    const point = new this.three.Vector3(...place);
    const matrix = this.uniforms.u_camera.value;
    const [, , , x, , , , y, , , , z, , , , w] = matrix.elements;
    const depth = x * point.x + y * point.y + z * point.z + w;
    if (!(depth > 0)) return null;
    point.applyMatrix4(matrix);
    return [0.5 + 0.5 * point.x, 0.5 + 0.5 * point.y];
  }
}

function asUniforms(values) {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }]));
}
