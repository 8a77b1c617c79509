uniform vec4 u_tint;
varying vec3 v_position;
varying vec3 v_normal;
varying vec3 v_colour;

void main() {
    vec3 normal = normalize(v_normal);
    float rim = 1.0 - abs(dot(normal, normalize(u_eye - v_position)));
    float opacity = min(1.0, u_tint.a * (1.0 + 3.0 * rim * rim * rim));  // glass thickens at its edge
    // Near an outline this falls in step with the distance from it, which smooths edges without multisampling.
    float facing = (1.0 - rim) * (1.0 - rim);
    opacity *= min(1.0, 0.15 + 1.4 * facing / (fwidth(facing) + 1e-9));
    gl_FragColor = vec4(lit(v_colour * u_tint.rgb, normal, v_position, 1.0) * opacity, opacity);
}
