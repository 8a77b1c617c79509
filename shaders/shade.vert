// The part of the floor that holds shadows.
attribute vec2 a_corner;
uniform vec4 u_box;    // two of its corners
uniform vec4 u_disc;   // the floor's centre and radius
uniform mat4 u_light;  // from the world to the shadow map's space
varying vec4 v_place;  // xy on the shadow map, and zw in radii from the floor's centre
varying vec4 v_clip;

void main() {
    vec3 position = vec3(mix(u_box.xy, u_box.zw, 0.5 + 0.5 * a_corner), u_disc.z);
    v_place = vec4((u_light * vec4(position, 1.0)).xy, (position.xy - u_disc.xy) / u_disc.w);
    v_clip = u_camera * vec4(position, 1.0);
    gl_Position = backmost(position);
}
