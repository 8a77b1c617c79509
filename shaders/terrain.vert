attribute vec3 a_position;
attribute vec3 a_normal;
attribute vec3 a_colour;
varying vec3 v_position;
varying vec3 v_colour;

// Lit here, not for each pixel: it fills the view, and its mesh is fine enough.
void main() {
    v_position = a_position;
    v_colour = lit(a_colour, a_normal, a_position, 0.12);
    gl_Position = in_tile(u_camera * vec4(a_position, 1.0));
}
