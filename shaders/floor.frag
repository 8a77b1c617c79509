#include edge.glsl
uniform vec4 u_disc;
uniform vec3 u_grid;  // where the centre falls within a cell, and the cells in a radius
uniform vec3 u_ground;
uniform vec3 u_lines;
varying vec2 v_corner;

void main() {
    vec2 cell = u_grid.xy + v_corner * u_grid.z;
    vec2 spread = fwidth(cell);
    float half_width = max(0.5, 0.0014 / u_pixel.y);
    vec2 line = clamp(half_width + 0.5 - abs(fract(cell + 0.5) - 0.5) / spread, 0.0, 1.0);
    line *= clamp(1.0 - 3.0 * spread * half_width, 0.0, 1.0);
    float fade = max(1.0 - dot(v_corner, v_corner), 0.0);
    fade *= fade * clear_of_edge();
    gl_FragColor = vec4(mix(u_ground, u_lines, max(line.x, line.y)) * fade, fade);
}
