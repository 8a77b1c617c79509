// The floor, as an octagon that holds all of its disc that has not faded away.
attribute vec2 a_rim;   // a corner of the octagon, in radii
uniform vec4 u_disc;    // the floor's centre and radius
varying vec2 v_on_disc;  // in radii from the centre
varying vec4 v_clip;

void main() {
    v_on_disc = a_rim;
    vec3 position = u_disc.xyz + vec3(a_rim * u_disc.w, 0.0);
    v_clip = u_camera * vec4(position, 1.0);
    gl_Position = backmost(position);
}
