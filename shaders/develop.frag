// The tone curve of added light. Its hue is the mean of all that was gathered in a pixel, and only
// its brightness is compressed, so no channel clips before another.
uniform sampler2D u_sums;  // of strength times colour, and in alpha of strength
varying vec2 v_place;

const float DENSE = 9.0;  // the strength at which light is half as pale as it can get

void main() {
    vec4 sums = texture2D(u_sums, v_place);
    float strength = sums.a;
    vec3 hue = sums.rgb / (strength + 1e-20);
    // Reinhard's curve, twice. The second is far later, and shows what the first has flattened.
    float brightness = strength / (1.0 + strength);
    float density = strength / (DENSE + strength);
#ifdef INK
    gl_FragColor = brightness * vec4(hue * (1.0 - 0.6 * density), 1.0);
#else
    // Mixed colours would be dull, so some of their grey goes, and the rest is made fully bright.
    hue -= 0.6 * min(min(hue.r, hue.g), hue.b);
    hue /= max(max(hue.r, hue.g), max(hue.b, 1e-20));
    vec3 light = brightness * mix(hue, vec3(1.0), 0.85 * density);
    gl_FragColor = vec4(light, brightness);
#endif
}
