#include edge.glsl
uniform vec4 u_disc;
uniform vec3 u_grid;  // where the centre falls within a cell, and the cells in a radius
uniform vec3 u_ground;
uniform vec3 u_lines;
varying vec2 v_on_disc;

void main() {
    vec2 cell = u_grid.xy + v_on_disc * u_grid.z;
    vec2 cells_per_pixel = fwidth(cell);
    float half_width = max(0.5, 0.0014 / u_pixel.y);  // of a line, in pixels
    vec2 pixels_to_line = abs(fract(cell + 0.5) - 0.5) / cells_per_pixel;
    vec2 line = clamp(half_width + 0.5 - pixels_to_line, 0.0, 1.0);
    // Lines fade where they crowd together in the distance.
    line *= clamp(1.0 - 3.0 * cells_per_pixel * half_width, 0.0, 1.0);
    float fade = max(1.0 - dot(v_on_disc, v_on_disc), 0.0);
    fade *= fade * clear_of_edge();
    gl_FragColor = vec4(mix(u_ground, u_lines, max(line.x, line.y)) * fade, fade);
}
