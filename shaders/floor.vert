attribute vec2 a_corner;
uniform vec4 u_disc;  // centre and radius
varying vec2 v_corner;

void main() {
    v_corner = a_corner;
    gl_Position = backmost(u_disc.xyz + vec3(a_corner * u_disc.w, 0.0));
}
