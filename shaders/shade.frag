#include edge.glsl
uniform sampler2D u_shade;  // see caster.frag
uniform float u_darkness;
varying vec4 v_place;

void main() {
    vec4 shade = texture2D(u_shade, v_place.xy);
    float cover = max(shade.r, shade.g);
    float fade = clamp(1.6 - 1.6 * dot(v_place.zw, v_place.zw), 0.0, 1.0) * clear_of_edge();
    // Partial cover is darkened, so that the blurred shadow of a thin wire still shows.
    gl_FragColor = vec4(0.0, 0.0, 0.0, u_darkness * fade * cover * (1.5 - 0.5 * cover));
}
