#include light.glsl
attribute vec3 a_position;
attribute vec3 a_normal;
attribute vec4 a_colour;  // and the finish
attribute float a_bevelled;
uniform mat4 u_model;
uniform mat3 u_normals;
uniform vec4 u_tint;      // and a finish for the whole
uniform float u_opacity;
varying vec4 v_colour;
varying float v_bevelled;

#ifdef COARSE             // lit here, and not for each pixel
varying vec2 v_facing;    // the normal's cosines to the eye and to the key light
#else
varying vec3 v_to_eye;
varying vec3 v_normal;
#endif

#ifdef SHADED             // shadows fall on it
uniform mat4 u_light;     // from the world to the shadow map's space
uniform float u_clearance;
varying vec3 v_shade;
#endif

void main() {
    vec4 position = u_model * vec4(a_position, 1.0);
    vec3 colour = a_colour.rgb * u_tint.rgb;
    vec3 normal = normalize(u_normals * a_normal);
    vec3 to_eye = (u_eye - position.xyz) / u_pixel.z;  // scaled, or its square might overflow
    v_colour = vec4(colour * colour, clamp(a_colour.a + u_tint.a, -1.0, 1.0));
    v_bevelled = a_bevelled;
#ifdef COARSE
    v_colour = lit(v_colour, u_opacity, normal, normalize(to_eye), 1.0);
    v_facing = vec2(dot(normal, normalize(to_eye)), max(dot(normal, u_key), 0.0));
#else
    v_to_eye = to_eye;
    v_normal = normal;
#endif
#ifdef SHADED
    // Lifted off the surface, so that it does not shade itself.
    v_shade = (u_light * (position + vec4(u_clearance * normal, 0.0))).xyz;
#endif
    gl_Position = in_tile(u_camera * position);
}
