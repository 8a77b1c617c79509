uniform float u_width;
varying vec4 v_colour;
varying vec2 v_offset;

void main() {
    float opacity = v_colour.a * clamp(0.5 * u_width + 0.5 - length(v_offset), 0.0, 1.0);
    gl_FragColor = vec4(v_colour.rgb * opacity, opacity);
}
