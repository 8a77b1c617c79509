uniform sampler2D u_shade;
uniform float u_darkness;
varying vec2 v_place;

void main() {
    vec4 shade = texture2D(u_shade, v_place);
    float still = max(0.7 * shade.r - shade.a, 0.3 * shade.r);
    // The shadow of what moves above scenery falls on that, and not on the floor.
    float is_above = step(shade.a * shade.g, shade.b * shade.r);
    float moving = (shade.g - 0.6 * shade.b) * (1.0 - min(1.0, 1.6 * shade.r) * is_above);
    gl_FragColor = vec4(0.0, 0.0, 0.0, u_darkness * deepened(max(still, moving)));
}
