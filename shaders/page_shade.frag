// The shadows on the floor of a web page, after floor.vert.
#include edge.glsl
#include page_shadow.glsl
uniform vec4 u_disc;
uniform mat4 u_light;
uniform float u_darkness;
varying vec2 v_on_disc;

void main() {
    vec3 position = u_disc.xyz + vec3(v_on_disc * u_disc.w, 0.0);
    float cover = 1.0 - sunlit_at((u_light * vec4(position, 1.0)).xyz, 0.003);
    float fade = clamp(1.6 - 1.6 * dot(v_on_disc, v_on_disc), 0.0, 1.0) * clear_of_edge();
    gl_FragColor = vec4(0.0, 0.0, 0.0, u_darkness * fade * cover * (1.5 - 0.5 * cover));
}
