attribute vec3 a_position;
attribute vec4 a_colour;  // the vertex's place in the map, and its light, which is 1 on level ground
varying vec3 v_texel;     // the same

void main() {
    v_texel = a_colour.xyz;
    gl_Position = in_tile(u_camera * vec4(a_position, 1.0));
}
