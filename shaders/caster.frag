// Red is the shade of what stands still and green that of what moves. Alpha and blue are those times their heights.
uniform float u_opacity;
varying float v_height;

void main() {
    gl_FragColor = u_opacity * vec4(1.0, 1.0, v_height, v_height);
}
