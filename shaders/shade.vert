attribute vec2 a_corner;
uniform vec4 u_square;  // the centre of the shade on the floor, and half its side
uniform vec2 u_reach;   // how much of that can hold any
varying vec2 v_place;

void main() {
    v_place = 0.5 + 0.5 * a_corner * u_reach / u_square.w;
    gl_Position = backmost(u_square.xyz + vec3(a_corner * u_reach, 0.0));
}
