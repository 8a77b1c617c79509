attribute vec3 a_position;
attribute vec3 a_normal;
attribute vec4 a_colour;  // and the finish
uniform mat4 u_model;
uniform mat3 u_normals;
uniform vec4 u_tint;      // and a finish for the whole
uniform vec3 u_eye;
varying vec3 v_to_eye;
varying vec3 v_normal;
varying vec4 v_colour;

#ifdef SHADED
uniform mat4 u_light;     // world to the space of the shadows
uniform float u_clearance;
varying vec3 v_shade;
#endif

void main() {
    vec4 position = u_model * vec4(a_position, 1.0);
    vec4 clip = u_camera * position;
    vec3 colour = a_colour.rgb * u_tint.rgb;
    v_to_eye = (u_eye - position.xyz) / u_pixel.z;  // whose square would else overflow in a galaxy
    v_normal = normalize(u_normals * a_normal);
    v_colour = vec4(colour * colour, clamp(a_colour.a + u_tint.a, -1.0, 1.0));
#ifdef SHADED
    v_shade = (u_light * (position + vec4(u_clearance * v_normal, 0.0))).xyz;  // lifted, so as not to shade itself
#endif
    gl_Position = in_tile(clip);
}
