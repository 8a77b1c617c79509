#include light.glsl
attribute vec3 a_position;
attribute vec3 a_normal;
attribute vec4 a_colour;
uniform mat4 u_model;
uniform vec4 u_ball;     // the centre and radius of one that rests on it
varying vec4 v_colour;   // and the height
varying vec4 v_to_ball;  // in its radii, at right angles to the key light and then along it

// Lit here, not for each pixel: it fills the view, and its mesh is fine enough.
void main() {
    vec4 position = u_model * vec4(a_position, 1.0);
    vec3 normal = normalize((u_model * vec4(a_normal, 0.0)).xyz / u_pixel.z);
    vec3 mirrored = reflect(normalize((position.xyz - u_eye) / u_pixel.z), normal);
    vec3 paint = a_colour.rgb * a_colour.rgb;
    vec3 light = paint * diffuse(normal, 1.0) + 0.012 * surroundings(mirrored, 1.0);
    vec3 to_ball = (u_ball.xyz - position.xyz) / u_ball.w;
    v_colour = vec4(sqrt(light), a_position.z);
    v_to_ball = vec4(to_ball - dot(to_ball, u_key) * u_key, dot(to_ball, u_key));
    gl_Position = in_tile(u_camera * position);
}
