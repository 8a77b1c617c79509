attribute vec3 a_position;
attribute vec4 a_local;  // along and across the capsule in its radii, its length, and its darkness
varying vec4 v_local;

void main() {
    v_local = a_local;
    gl_Position = backmost(a_position);
}
