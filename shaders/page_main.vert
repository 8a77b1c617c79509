// Placed after each vertex shader of a web page, whose own `main` has been renamed. A browser may
// interpolate wrongly if w is huge, as it is in metres for a planet's orbit.
#undef main

void main() {
    place_vertex();
    gl_Position /= u_pixel.z;
}
