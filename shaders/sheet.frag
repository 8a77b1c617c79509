// Colours a map from its values, as MapColouring.paint does for a figure.
// A level is a value, shifted and scaled to fit an f32. The levels 2e30, 3e30 and 4e30 stand for
// "not yet", "cannot" and "diverged".
uniform sampler2D u_levels;
uniform sampler2D u_palette;    // 256 colours, and then one for each of those three
uniform sampler2D u_doubt;      // 1 where a pixel is not trusted
uniform vec2 u_size;            // of the map, in pixels
uniform vec2 u_scale;           // the level at the palette's start, and the gain from there
uniform float u_per_log;        // 1 / log(high / low) on a logarithmic scale, and else 0
uniform float u_cyclic;         // 1 if the palette wraps round
uniform float u_threshold;      // the level above which a time has not come yet
uniform vec4 u_veil;            // the colour that an untrusted pixel fades towards, and how far
varying vec3 v_texel;

#ifdef PAINTED
uniform sampler2D u_colours;    // a patch of a picture's finished colours, in place of the palette's
uniform vec4 u_patch;           // its left, bottom, right and top, as places in the map
uniform vec4 u_patch_share;     // the same of the part that it draws. Other patches draw the rest.
#endif

// log(1 + x), by its series where the sum would lose a small x's digits.
vec4 log_one_plus(vec4 x) {
    vec4 small = min(x, 0.01);
    vec4 series = small * (1.0 - small * (0.5 - small / 3.0));
    return mix(log(1.0 + x), series, step(x, vec4(0.01)));
}

// The palette's entries for four levels at once.
vec4 entries(vec4 levels) {
    vec4 scaled = clamp((levels - u_scale.x) * u_scale.y, -1e37, 1e37);
    vec4 fractions = u_per_log > 0.0 ? u_per_log * log_one_plus(max(scaled, 0.0)) : scaled;
    fractions = u_cyclic > 0.0 ? fract(fractions) : clamp(fractions, 0.0, 1.0);
    vec4 special = step(1.5e30, levels) * floor(254.5 + 1e-30 * levels);  // 256 to 258, or else 0
    vec4 not_yet = 256.0 * vec4(greaterThan(levels, vec4(u_threshold)));
    return max(floor(255.999 * fractions), max(special, not_yet));
}

vec3 colour(float entry) {
    return texture2D(u_palette, vec2((entry + 0.5) / 259.0, 0.5)).rgb;
}

#ifdef PAINTED
vec3 map_colour() {
    vec2 place = v_texel.xy;
    if (any(lessThan(place, u_patch_share.xy)) || any(greaterThan(place, u_patch_share.zw))) discard;
    return texture2D(u_colours, (place - u_patch.xy) / (u_patch.zw - u_patch.xy)).rgb;
}
#else
vec3 map_colour() {
    // Neighbours' colours are blended, not their values: "never" has no mean with a time.
    vec2 place = v_texel.xy * u_size - 0.5;
    vec2 between = fract(place);
    // The centres of the four nearest pixels: left, bottom, right and top.
    vec4 at = (floor(place).xyxy + vec4(0.5, 0.5, 1.5, 1.5)) / u_size.xyxy;
    vec4 four = entries(vec4(
        texture2D(u_levels, at.xy).r, texture2D(u_levels, at.zy).r,
        texture2D(u_levels, at.xw).r, texture2D(u_levels, at.zw).r
    ));
    vec3 lower = mix(colour(four.x), colour(four.y), between.x);
    vec3 upper = mix(colour(four.z), colour(four.w), between.x);
    vec3 blend = mix(lower, upper, between.y);
    return mix(blend, u_veil.rgb, u_veil.a * texture2D(u_doubt, v_texel.xy).r);
}
#endif

void main() {
    gl_FragColor = vec4(map_colour() * v_texel.z, 1.0);
}
