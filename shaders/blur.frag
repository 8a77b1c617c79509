uniform sampler2D u_image;
uniform float u_step;
varying vec2 v_place;

vec4 row(float y) {
    return 0.3 * texture2D(u_image, v_place + u_step * vec2(-1.0, y))
        + 0.4 * texture2D(u_image, v_place + u_step * vec2(0.0, y))
        + 0.3 * texture2D(u_image, v_place + u_step * vec2(1.0, y));
}

void main() {
    gl_FragColor = 0.3 * row(-1.0) + 0.4 * row(0.0) + 0.3 * row(1.0);
}
