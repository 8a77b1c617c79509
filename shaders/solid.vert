attribute vec3 a_position;
attribute vec3 a_normal;
attribute vec3 a_colour;
uniform mat4 u_model;
uniform mat3 u_normals;
varying vec3 v_position;
varying vec3 v_normal;
varying vec3 v_colour;

void main() {
    vec4 position = u_model * vec4(a_position, 1.0);
    v_position = position.xyz;
    v_normal = normalize(u_normals * a_normal);
    v_colour = a_colour;
    gl_Position = in_tile(u_camera * position);
}
