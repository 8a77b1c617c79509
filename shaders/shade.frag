uniform sampler2D u_shade;
uniform float u_darkness;
varying vec2 v_place;

void main() {
    vec3 shade = texture2D(u_shade, v_place).rgb;
    gl_FragColor = vec4(0.0, 0.0, 0.0, u_darkness * deepened(max(0.7 * shade.r, shade.g - 0.6 * shade.b)));
}
