// A solid that only hides the light behind it.
attribute vec3 a_position;
uniform mat4 u_model;

void main() {
    gl_Position = in_tile(u_camera * (u_model * vec4(a_position, 1.0)));
}
