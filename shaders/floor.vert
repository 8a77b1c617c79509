attribute vec2 a_rim;  // round an octagon that holds all of it that can be seen
uniform vec4 u_disc;  // centre and radius
varying vec2 v_corner;
varying vec4 v_clip;

void main() {
    v_corner = a_rim;
    vec3 position = u_disc.xyz + vec3(a_rim * u_disc.w, 0.0);
    v_clip = u_camera * vec4(position, 1.0);
    gl_Position = backmost(position);
}
