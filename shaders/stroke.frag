varying vec4 v_colour;
varying vec2 v_across;
#ifdef GLOW
uniform float u_spread;
#endif

void main() {
    float away = abs(v_across.x);  // in pixels from the middle
    float edge = v_across.y;       // half the line's width
#ifdef GLOW                        // alone, without its line
    float glow = max(1.0 - away / (edge * u_spread + 0.5), 0.0);
    float opacity = 0.6 * v_colour.a * glow * glow * glow;
#else
    // A line that is thinner than a pixel is drawn fainter instead.
    float opacity = clamp(edge + 0.5 - away, 0.0, min(1.0, 2.0 * edge));
#endif
    opacity *= v_colour.a;
    gl_FragColor = vec4(v_colour.rgb * opacity, opacity);
}
