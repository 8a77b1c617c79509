// The shadow map's channels. Red is 1 under what stands still, and alpha is its height. Green is 1
// under what moves, and blue is its height. The colour mask chooses which pair is written.
varying float v_height;

void main() {
    gl_FragColor = vec4(1.0, 1.0, v_height, v_height);
}
