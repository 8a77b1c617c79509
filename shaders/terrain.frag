uniform float u_contours;  // the height between contour lines
uniform vec4 u_shade;      // the centre and radius of a ball that rests on it
varying vec3 v_position;
varying vec3 v_colour;

void main() {
    float level = v_position.z / u_contours + 0.001;
    float spread = fwidth(level) + 1e-9;
    float half_width = max(0.5, 0.0013 / u_pixel.y);
    float line = clamp(half_width + 0.5 - abs(fract(level + 0.5) - 0.5) / spread, 0.0, 1.0);
    line *= smoothstep(0.5, 0.2, spread * half_width) * step(1e-6, spread);
    float open = smoothstep(0.7, 2.3, distance(v_position, u_shade.xyz) / u_shade.w);
    vec3 colour = v_colour * (1.0 - 0.3 * line) * (0.35 + 0.65 * open) * (gl_FrontFacing ? 1.0 : 0.55);
    gl_FragColor = vec4(colour, 1.0);
}
