// Colours a map from its values, as Colouring.paint does for a figure.
uniform sampler2D u_levels;     // the values, shifted and scaled to fit an f32. Marks above 1e30 stand for the rest.
uniform sampler2D u_palette;    // 256 colours, and then one for each mark
uniform sampler2D u_doubt;
uniform vec2 u_size;            // of the map, in pixels
uniform vec2 u_scale;           // the level at the palette's start, and the gain from there
uniform float u_per_log;        // 0 unless the scale is logarithmic
uniform float u_cyclic;
uniform vec4 u_veil;
varying vec3 v_texel;

// Of four pixels at once.
vec4 entries(vec4 levels) {
    vec4 t = clamp((levels - u_scale.x) * u_scale.y, -1e37, 1e37);
    vec4 r = max(t, 0.0);
    vec4 small = min(r, 0.01);  // where log(1 + r) would lose r's digits
    vec4 logs = mix(log(1.0 + r), small * (1.0 - small * (0.5 - small / 3.0)), step(r, vec4(0.01)));
    vec4 shares = u_per_log > 0.0 ? u_per_log * logs : t;
    shares = u_cyclic > 0.0 ? fract(shares) : clamp(shares, 0.0, 1.0);
    return max(floor(255.999 * shares), step(1.5e30, levels) * floor(254.5 + 1e-30 * levels));
}

vec3 colour(float entry) {
    return texture2D(u_palette, vec2((entry + 0.5) / 259.0, 0.5)).rgb;
}

void main() {
    // Neighbours' colours are blended, not their values: "never" has no mean with a time.
    vec2 place = v_texel.xy * u_size - 0.5;
    vec2 share = fract(place);
    vec4 at = (floor(place).xyxy + vec4(0.5, 0.5, 1.5, 1.5)) / u_size.xyxy;
    vec4 e = entries(vec4(
        texture2D(u_levels, at.xy).r, texture2D(u_levels, at.zy).r,
        texture2D(u_levels, at.xw).r, texture2D(u_levels, at.zw).r
    ));
    vec3 blend = mix(mix(colour(e.x), colour(e.y), share.x), mix(colour(e.z), colour(e.w), share.x), share.y);
    blend = mix(blend, u_veil.rgb, u_veil.a * texture2D(u_doubt, v_texel.xy).r);
    gl_FragColor = vec4(blend * v_texel.z, 1.0);
}
