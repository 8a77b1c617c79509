attribute vec2 a_corner;
uniform vec4 u_box;  // the lower left corner and the size, in the whole picture's clip space
varying vec2 v_place;

void main() {
    vec2 fraction = 0.5 + 0.5 * a_corner;
    v_place = vec2(fraction.x, 1.0 - fraction.y);
    gl_Position = in_tile(vec4(u_box.xy + fraction * u_box.zw, 0.0, 1.0));
}
