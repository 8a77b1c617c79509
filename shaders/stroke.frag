uniform float u_width;
varying vec4 v_colour;
varying float v_across;

void main() {
    float opacity = v_colour.a * clamp(0.5 * u_width + 0.5 - abs(v_across), 0.0, 1.0);
    gl_FragColor = vec4(v_colour.rgb * opacity, opacity);
}
