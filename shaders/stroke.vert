// A line of one width on the screen. Each point comes twice, and is pushed to either side.
attribute vec3 a_position;
attribute vec4 a_along;  // the line's direction, and the fraction of its width, signed by the side
attribute vec4 a_colour;
uniform float u_width;   // in pixels
uniform float u_spread;  // how many times as wide its glow is, or 1
varying vec4 v_colour;
varying vec2 v_across;   // pixels from the middle, and from there to the edge

void main() {
    vec4 clip = u_camera * vec4(a_position, 1.0);
    vec4 ahead = u_camera * vec4(a_along.xyz, 0.0);
    // The line's direction on the screen: the derivative of the perspective divide.
    vec2 direction = (ahead.xy - clip.xy / clip.w * ahead.w) / (u_pixel.xy * u_pixel.z);
    direction /= length(direction) + 1e-30;
    float edge = 0.5 * u_width * abs(a_along.w);
    v_across = vec2(sign(a_along.w) * (edge * u_spread + 0.5), edge);
    v_colour = a_colour;
    clip.xy += vec2(-direction.y, direction.x) * v_across.x * u_pixel.xy * clip.w;
    gl_Position = in_tile(clip);
}
