// Red is the shade of what stands still, green that of what moves, and blue that times its height.
uniform float u_opacity;
varying float v_height;

void main() {
    gl_FragColor = u_opacity * vec4(1.0 - smoothstep(0.05, 0.3, v_height), 1.0, v_height, 1.0);
}
