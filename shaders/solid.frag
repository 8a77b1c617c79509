uniform vec4 u_tint;
varying vec3 v_position;
varying vec3 v_normal;
varying vec3 v_colour;

#ifdef SHADED
uniform sampler2D u_shade;
uniform vec4 u_square;  // the centre of the shade on the floor, and half its side

// What is left of the light from above, under whatever moves.
float unshaded(vec3 normal) {
    vec3 place = (v_position - u_square.xyz) / (2.0 * u_square.w);
    vec3 shade = texture2D(u_shade, 0.5 + place.xy).rgb;
    float is_under = smoothstep(-0.02, -0.005, shade.b / (shade.g + 1e-4) - place.z);
    return 1.0 - 0.5 * deepened(shade.g - 0.6 * shade.b) * is_under * smoothstep(0.3, 0.7, normal.z);
}
#else
float unshaded(vec3 normal) {
    return 1.0;
}
#endif

void main() {
    vec3 normal = normalize(v_normal);
    float rim = 1.0 - abs(dot(normal, normalize(u_eye - v_position)));
    float opacity = min(1.0, u_tint.a * (1.0 + 3.0 * rim * rim * rim));  // glass thickens at its edge
    // Near an outline this falls in step with the distance from it, which smooths edges without multisampling.
    // The 3e-4 spares a broad face that is seen edge on, and the step a bevel that is finer than a pixel.
    float facing = (1.0 - rim) * (1.0 - rim);
    opacity *= min(1.0, 0.15 + (1.4 * facing + 3e-4) / (fwidth(facing) + 1e-9) + step(0.45, fwidth(rim)));
    gl_FragColor = vec4(lit(v_colour * u_tint.rgb, normal, v_position, 1.0) * unshaded(normal) * opacity, opacity);
}
