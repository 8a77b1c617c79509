// Red is the cover of what stands still and green that of what moves. Alpha and blue are their heights.
varying float v_height;

void main() {
    gl_FragColor = vec4(1.0, 1.0, v_height, v_height);
}
