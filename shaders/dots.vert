// Round dots of one size on the screen, each cut out of a triangle.
attribute vec3 a_position;
attribute vec2 a_offset;  // a corner of a triangle round the dot
attribute vec4 a_colour;
uniform float u_width;    // in pixels
varying vec4 v_colour;
varying vec2 v_offset;    // in pixels from the dot's centre

void main() {
    vec4 clip = u_camera * vec4(a_position, 1.0);
    v_offset = a_offset * (0.5 * u_width + 0.5);
    v_colour = a_colour;
    clip.xy += v_offset * u_pixel.xy * clip.w;
    gl_Position = in_tile(clip);
}
