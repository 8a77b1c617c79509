uniform vec4 u_tint;
varying vec3 v_position;
varying vec3 v_normal;
varying vec3 v_colour;

void main() {
    vec3 normal = normalize(v_normal);
    float rim = 1.0 - abs(dot(normal, normalize(u_eye - v_position)));
    float opacity = min(1.0, u_tint.a * (1.0 + 3.0 * rim * rim * rim));  // glass thickens at its edge
    gl_FragColor = vec4(lit(v_colour * u_tint.rgb, normal, v_position, 1.0) * opacity, opacity);
}
