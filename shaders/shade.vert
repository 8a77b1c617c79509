attribute vec2 a_corner;
uniform vec4 u_square;  // the centre of the shade on the floor, and half its side
uniform vec4 u_box;     // the two corners of the part that holds any, from -1 to 1
varying vec2 v_place;

void main() {
    vec2 place = mix(u_box.xy, u_box.zw, 0.5 + 0.5 * a_corner);
    v_place = 0.5 + 0.5 * place;
    gl_Position = backmost(u_square.xyz + vec3(place * u_square.w, 0.0));
}
