uniform sampler2D u_image;
uniform float u_step;  // one of its pixels
varying vec2 v_place;

// The mean of four pixels by four, since each look falls between four.
void main() {
    vec2 across = vec2(u_step, -u_step);
    gl_FragColor = 0.25 * (texture2D(u_image, v_place + u_step) + texture2D(u_image, v_place - u_step)
        + texture2D(u_image, v_place + across) + texture2D(u_image, v_place - across));
}
