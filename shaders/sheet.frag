// Colours a map from its values, as MapColouring.paint does for a figure.
// A level is a value, shifted and scaled to fit an f32. The levels 2e30, 3e30 and 4e30 stand for
// "not yet", "cannot" and "diverged".
uniform sampler2D u_levels;
uniform sampler2D u_palette;    // a table whose rows end in a colour for each of those three
uniform sampler2D u_light;      // from -1 in shade to 1 in a highlight
uniform sampler2D u_doubt;      // 1 where a pixel is not trusted
uniform vec2 u_size;            // of the map, in pixels
uniform vec2 u_table;           // the columns and rows of u_palette
uniform vec2 u_scale;           // the level at the palette's start, and the gain from there
uniform float u_per_log;        // 1 / log(high / low) on a logarithmic scale, and else 0
uniform float u_cyclic;         // 1 if the palette wraps round
uniform float u_threshold;      // the level above which a time has not come yet
uniform float u_steps_per_turn; // if a level holds two angles, as maps/angle_pairs.py packs them
uniform vec4 u_shading;         // what shade takes of a warm colour's channels, and its strength
uniform vec4 u_veil;            // the colour that an untrusted pixel fades towards, and how far
varying vec3 v_texel;

const float WARMTH_GAIN = 4.0;  // as in views/maps/shading.py
const float EDGE_SLACK = 0.004;  // of the map's side. An edge pixel's centre may lie outside.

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

// How far along the palette four levels are.
vec4 fractions_of(vec4 levels) {
    vec4 scaled = clamp((levels - u_scale.x) * u_scale.y, -1e37, 1e37);
    vec4 fractions = u_per_log > 0.0 ? u_per_log * log_one_plus(max(scaled, 0.0)) : scaled;
    if (u_steps_per_turn > 0.0) fractions = floor(levels + 0.5) / u_steps_per_turn + 0.5;
    return u_cyclic > 0.0 ? fract(fractions) : clamp(fractions, 0.0, 1.0);
}

// For four levels: 0 for a number, 1 for "not yet", 2 for "cannot" and 3 for "diverged".
vec4 marks_of(vec4 levels) {
    vec4 special = step(1.5e30, levels) * floor(1e-30 * levels - 0.5);
    return max(special, vec4(greaterThan(levels, vec4(u_threshold))));
}

// Applies a light, from -1 in shade to 1 in a highlight, as views/maps/shading.py does.
vec3 lit(vec3 colour, float light) {
    vec3 brightening = (1.0 - colour) * (0.4 + 0.8 * colour);
    float warmth = clamp(WARMTH_GAIN * (colour.r - colour.b), 0.0, 1.0);
    vec3 tint = mix(vec3(1.0), u_shading.rgb, warmth);
    return colour + tint * min(light, 0.0) * colour + max(light, 0.0) * brightening;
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
    vec4 levels = vec4(
        texture2D(u_levels, at.xy).r, texture2D(u_levels, at.zy).r,
        texture2D(u_levels, at.xw).r, texture2D(u_levels, at.zw).r
    );
    vec4 weights = vec4(1.0 - between.x, between.x, 1.0 - between.x, between.x);
    weights *= vec4(1.0 - between.yy, between.yy);

    // An old map that is stretched over a new region has nothing to show beyond its edges.
    bool is_beyond = any(greaterThan(abs(v_texel.xy - 0.5), vec2(0.5 + EDGE_SLACK)));
    vec4 marks = is_beyond ? vec4(1.0) : marks_of(levels);
    vec4 is_number = step(marks, vec4(0.5));
    levels *= is_number;
    // The marks' colours follow the palette's last entry.
    vec4 columns = (u_table.x - 4.0) * max(fractions_of(levels), 1.0 - is_number) + marks;
    vec4 rows = (u_table.y - 1.0) * fract(levels + 0.5);  // the second of two angles
    vec4 x = (columns + 0.5) / u_table.x;
    vec4 y = (rows + 0.5) / u_table.y;
    vec3 blend = weights.x * texture2D(u_palette, vec2(x.x, y.x)).rgb
        + weights.y * texture2D(u_palette, vec2(x.y, y.y)).rgb
        + weights.z * texture2D(u_palette, vec2(x.z, y.z)).rgb
        + weights.w * texture2D(u_palette, vec2(x.w, y.w)).rgb;

    float light = u_shading.a * texture2D(u_light, v_texel.xy).r;
    blend = lit(blend, light * dot(weights, is_number));
    return mix(blend, u_veil.rgb, u_veil.a * texture2D(u_doubt, v_texel.xy).r);
}
#endif

void main() {
    gl_FragColor = vec4(lit(map_colour(), v_texel.z - 1.0), 1.0);
}
