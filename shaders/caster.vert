// A solid as the key light sees it.
attribute vec3 a_position;
uniform mat4 u_model;  // to the shadow map's space, in which x, y and the height run from 0 to 1
varying float v_height;

void main() {
    vec4 position = u_model * vec4(a_position, 1.0);
    v_height = position.z;
    // Higher is nearer to the light. What has sunk below the floor is clipped.
    float depth = 0.99 - 1.98 * position.z;
    gl_Position = vec4(2.0 * position.xy - 1.0, depth, 1.0);
}
