// A solid as seen from under the floor, for its shade.
attribute vec3 a_position;
uniform mat4 u_model;  // to the shade's own space, in which x and y run from -1 to 1, and the height from 0 to 1
varying float v_height;

void main() {
    vec4 position = u_model * vec4(a_position, 1.0);
    v_height = clamp(position.z, 0.0, 1.0);
    gl_Position = vec4(position.xy, 1.9 * min(position.z, 1.0) - 0.95, 1.0);  // what has sunk is clipped
}
