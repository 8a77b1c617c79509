attribute vec3 a_position;
attribute vec3 a_normal;
attribute vec4 a_colour;  // its red and green are the vertex's place in the map
uniform vec3 u_key;
varying vec3 v_texel;     // that place, and the light on it

void main() {
    // Level ground keeps the palette's exact colour.
    v_texel = vec3(a_colour.xy, 1.0 + 0.45 * (dot(a_normal, u_key) - u_key.z));
    gl_Position = in_tile(u_camera * vec4(a_position, 1.0));
}
