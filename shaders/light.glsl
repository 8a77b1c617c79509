// A studio: a key light that casts the shadows, a fill light beside the camera, a pale ceiling and a floor.
// Squares and roots stand in for gamma.
uniform vec3 u_eye;
uniform vec3 u_key;     // towards the key light
uniform vec3 u_fill;
uniform float u_bounce; // the light that comes up from the floor

const vec3 WARM = vec3(1.0, 0.95, 0.86);
const vec3 COOL = vec3(0.78, 0.87, 1.0);

// What a matt white surface gives back. `sunlit` is 0 in a shadow.
vec3 diffuse(vec3 normal, float sunlit) {
    return COOL * mix(u_bounce, 0.33, 0.5 + 0.5 * normal.z)
        + WARM * (0.72 * sunlit * max(dot(normal, u_key), 0.0))
        + vec3(0.36 * max(dot(normal, u_fill), 0.0));
}

// What a mirror shows in this direction. Both lights are soft boxes.
vec3 surroundings(vec3 direction, float sunlit) {
    float room = mix(u_bounce * (0.7 - 1.2 * direction.z), 0.85 - 0.45 * direction.z, smoothstep(-0.16, 0.08, direction.z));
    float key = max(dot(direction, u_key), 0.0);
    key *= key; key *= key; key *= key; key *= key;
    float glint = key * key; glint *= glint;
    return COOL * (room + 1.3 * smoothstep(0.75, 1.0, dot(direction, u_fill)))
        + WARM * (sunlit * (1.8 * key + 13.0 * glint * glint));
}

// A solid's colour and opacity. `paint` is its colour squared and its finish: -1 is matt, 0 paint and 1 metal.
vec4 lit(vec4 paint, float opacity, vec3 normal, vec3 to_eye, float sunlit) {
    float rim = 1.0 - abs(dot(normal, to_eye)), grazing = rim * rim * rim;
    vec3 mirrored = surroundings(reflect(-to_eye, normal), sunlit);
    vec3 body = paint.rgb * mix(diffuse(normal, sunlit), mirrored, 0.72 * max(paint.a, 0.0));
    vec3 gloss = mirrored * ((0.05 + 0.45 * grazing * rim) * (1.0 + 0.9 * min(paint.a, 0.0)));
    // Glass thickens at its edge, and its highlights are as bright as any.
    opacity = min(1.0, opacity * (1.0 + 3.0 * grazing) + 1.2 * max(gloss.g - 0.05, 0.0));
    return vec4(sqrt(min(body + gloss / max(opacity, 0.3), 1.0)), opacity);
}
