// A studio: a key light that casts the shadows, a fill light beside the camera, a pale ceiling and
// a floor. Light is added up in linear units, with a gamma of 2: colours are squared on the way in.
uniform vec3 u_eye;
uniform vec3 u_key;     // towards the key light
uniform vec3 u_fill;    // towards the fill light
uniform float u_bounce; // the light that comes up from the floor

const vec3 WARM = vec3(1.0, 0.95, 0.86);
const vec3 COOL = vec3(0.78, 0.87, 1.0);

// What a matt white surface gives back. `sunlit` is 0 in a shadow.
vec3 diffuse(vec3 normal, float sunlit) {
    return COOL * mix(u_bounce, 0.33, 0.5 + 0.5 * normal.z)
        + WARM * (0.72 * sunlit * max(dot(normal, u_key), 0.0))
        + vec3(0.36 * max(dot(normal, u_fill), 0.0));
}

// Quicker than pow() in software.
float fourth_power(float x) {
    float square = x * x;
    return square * square;
}

// What a mirror shows in this direction. Both lights are soft boxes.
vec3 surroundings(vec3 direction, float sunlit) {
    float below = u_bounce * (0.7 - 1.2 * direction.z);
    float above = 0.85 - 0.45 * direction.z;
    float room = mix(below, above, smoothstep(-0.16, 0.08, direction.z));
    // The key light is a broad highlight, the cosine to the 16th power, with a glint at its middle.
    float key = fourth_power(fourth_power(max(dot(direction, u_key), 0.0)));
    float glint = fourth_power(key);
    return COOL * (room + 1.3 * smoothstep(0.75, 1.0, dot(direction, u_fill)))
        + WARM * (sunlit * (1.8 * key + 13.0 * glint * glint));
}

// A solid's colour and opacity. `paint` is its colour squared, and then its finish: -1 for matt,
// 0 for paint and 1 for metal.
vec4 lit(vec4 paint, float opacity, vec3 normal, vec3 to_eye, float sunlit) {
    float rim = 1.0 - abs(dot(normal, to_eye));  // 0 face on, and 1 edge on
    float grazing = rim * rim * rim;
    float metal = max(paint.a, 0.0);
    float matt = -min(paint.a, 0.0);
    vec3 mirrored = surroundings(reflect(-to_eye, normal), sunlit);
    vec3 body = paint.rgb * mix(diffuse(normal, sunlit), mirrored, 0.72 * metal);
    vec3 gloss = mirrored * ((0.05 + 0.45 * grazing * rim) * (1.0 - 0.9 * matt));
    // Glass thickens at its edge, and its highlights are as bright as any.
    opacity = min(1.0, opacity * (1.0 + 3.0 * grazing) + 1.2 * max(gloss.g - 0.05, 0.0));
    return vec4(sqrt(min(body + gloss / max(opacity, 0.3), 1.0)), opacity);
}
