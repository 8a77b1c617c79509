// A solid as the key light sees it.
attribute vec3 a_position;
uniform mat4 u_model;  // to the space of the shadows, in which the place and the height run from 0 to 1
varying float v_height;

void main() {
    vec4 position = u_model * vec4(a_position, 1.0);
    v_height = position.z;
    gl_Position = vec4(2.0 * position.xy - 1.0, 0.99 - 1.98 * position.z, 1.0);  // what has sunk is clipped
}
