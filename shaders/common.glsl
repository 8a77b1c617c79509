// Placed before every shader. A large picture is drawn in tiles, each a window on the whole.
uniform mat4 u_camera;  // world to the whole picture's clip space
uniform vec4 u_tile;    // scale and shift from there to this tile
uniform vec2 u_pixel;   // one pixel, in the whole picture's clip space
uniform vec3 u_eye;
uniform vec3 u_key;     // towards the key light
uniform vec3 u_fill;

vec4 in_tile(vec4 clip) {
    return vec4(clip.xy * u_tile.xy + u_tile.zw * clip.w, clip.zw);
}

// For what lies behind everything else, and so must not be cut by the far plane.
vec4 backmost(vec3 position) {
    vec4 clip = in_tile(u_camera * vec4(position, 1.0));
    return vec4(clip.xy, clip.w - 1e-3 * u_camera[3][3], clip.w);
}

// The darkness of a blurred shadow, such that a wire's still shows.
float deepened(float cover) {
    return cover * (1.7 - 0.8 * cover);
}

// A key light, a cool fill and a sky. Squares and roots stand in for gamma.
vec3 lit(vec3 colour, vec3 normal, vec3 position, float gloss) {
    vec3 to_eye = normalize(u_eye - position);
    vec3 mirrored = reflect(-to_eye, normal);
    float rim = 1.0 - abs(dot(normal, to_eye));
    float shine = max(dot(mirrored, u_key), 0.0);
    shine *= shine; shine *= shine; shine *= shine;
    float glint = shine * shine; glint *= glint;
    vec3 light = vec3(0.13, 0.14, 0.17) * (1.3 + 0.7 * normal.z)
        + vec3(0.86, 0.82, 0.76) * max(dot(normal, u_key), 0.0)
        + vec3(0.17, 0.21, 0.29) * max(dot(normal, u_fill), 0.0);
    vec3 sheen = vec3(0.30, 0.36, 0.46) * rim * rim * rim * (0.55 + 0.45 * mirrored.z) + vec3(0.55 * glint);
    return sqrt(colour * colour * (light + 0.45 * gloss * shine) + gloss * sheen);
}
