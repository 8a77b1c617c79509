// The one file that reaches inside viser's client, which offers a page no interface of its own.
// A page holds the client that it was made with, so a later viser cannot break an old page.

// Only things in this layer are drawn, which leaves out viser's own lights and gizmos.
const OUR_LAYER = 1;

const parentClass = (someClass) => Object.getPrototypeOf(someClass);

/** Wait for viser's first frame, and give its scene, camera and controls, with three.js's classes. */
async function openViewer() {
  let light;
  while (!(light = lightOfFirstFrame())) {
    await new Promise(requestAnimationFrame);
  }
  const client = window.__viserMutable;
  client.camera.layers.set(OUR_LAYER);
  return {
    scene: client.scene,
    camera: client.camera,
    controls: client.cameraControl,
    canvas: client.canvas,
    requestFrame: () => client.requestRender(),
    limitDistance(least, most) {
      client.cameraControl.minDistance = least;
      client.configuredMaxOrbitDistance = most; // which viser gives its controls in every frame
      client.cameraControl.maxDistance = most;
    },
    // Without this, viser blurs the view on a slow machine, even once it is paused.
    setPixelRatio: (ratio) => window.__viserTestpoints.devSettings.set({ fixedDpr: ratio }),
    three: threeClasses(client, light),
  };
}

/** Find one of viser's lights, once it has cast a shadow and the controls are there. */
function lightOfFirstFrame() {
  const client = window.__viserMutable;
  if (!client?.cameraControl) return undefined;
  return client.scene.children.find((child) => child.shadow?.map);
}

/** The client exports nothing, so the classes are taken from things that it has made. */
function threeClasses(client, light) {
  const backdrop = client.scene.children.find((child) => {
    return child.material === client.backgroundMaterial;
  });
  return {
    BufferAttribute: parentClass(backdrop.geometry.attributes.position.constructor),
    BufferGeometry: parentClass(backdrop.geometry.constructor),
    DirectionalLight: light.constructor,
    Matrix3: backdrop.normalMatrix.constructor,
    Matrix4: backdrop.matrix.constructor,
    Mesh: backdrop.constructor,
    Object3D: parentClass(backdrop.constructor),
    Quaternion: backdrop.quaternion.constructor,
    ShaderMaterial: backdrop.material.constructor,
    Texture: light.shadow.map.texture.constructor,
    Vector3: backdrop.position.constructor,
  };
}

// three.js's constants, which the client's build has replaced by their numbers.
const FRONT_SIDE = 0;
const BACK_SIDE = 1;
const DOUBLE_SIDE = 2;
const OVER_BLENDING = { blending: 5, blendSrc: 201, blendDst: 205 }; // one, 1 − source alpha
const SCREEN_BLENDING = { blending: 5, blendSrc: 201, blendDst: 203 }; // one, 1 − source colour
