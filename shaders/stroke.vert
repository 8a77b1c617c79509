attribute vec3 a_position;
attribute vec4 a_along;  // the line's direction, and which side of it this vertex is on
attribute vec4 a_colour;
uniform float u_width;   // in pixels
varying vec4 v_colour;
varying float v_across;

void main() {
    vec4 clip = u_camera * vec4(a_position, 1.0);
    vec4 ahead = u_camera * vec4(a_along.xyz, 0.0);
    vec2 direction = (ahead.xy * clip.w - clip.xy * ahead.w) / u_pixel;
    direction /= length(direction) + 1e-30;
    v_across = a_along.w * (0.5 * u_width + 0.75);
    v_colour = a_colour;
    clip.xy += vec2(-direction.y, direction.x) * v_across * u_pixel * clip.w;
    gl_Position = in_tile(clip);
}
