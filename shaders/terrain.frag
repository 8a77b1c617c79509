uniform float u_contours;  // the height between contour lines
uniform float u_opacity;
varying vec4 v_colour;
varying vec4 v_to_ball;

#ifdef BOUNDED
uniform vec4 u_bound;      // the colour of a line, and its height, above which the ground is grey
#endif

void main() {
    float level = v_colour.a / u_contours + 0.001;
    float levels_per_pixel = fwidth(level) + 1e-9;
    float half_width = max(0.5, 0.0013 / u_pixel.y);  // of a line, in pixels
    float pixels_to_line = abs(fract(level + 0.5) - 0.5) / levels_per_pixel;
    float line = clamp(half_width + 0.5 - pixels_to_line, 0.0, 1.0);
    // There are no lines where they would crowd together, nor on level ground.
    line *= 1.0 - smoothstep(0.2, 0.5, levels_per_pixel * half_width);
    line *= step(1e-6, levels_per_pixel);

    // The ball's shadow falls where the ray to the key light passes within about its radius.
    float beside_ball = smoothstep(0.6, 1.5, dot(v_to_ball.xyz, v_to_ball.xyz));
    float nearer_the_light = step(v_to_ball.w, 0.0);
    float sunlit = max(beside_ball, nearer_the_light);
    vec3 colour = v_colour.rgb * ((1.0 - 0.3 * line) * (0.5 + 0.5 * sunlit));
#ifdef BOUNDED
    float above = (v_colour.a - u_bound.a) / (levels_per_pixel * u_contours);  // in pixels
    colour = mix(colour, vec3(0.16, 0.18, 0.23) + 0.32 * colour.g, 0.93 * step(0.0, above));
    colour = mix(colour, u_bound.rgb, clamp(3.0 * half_width + 0.5 - abs(above), 0.0, 1.0));
#endif
    gl_FragColor = vec4(colour * u_opacity, u_opacity);
}
