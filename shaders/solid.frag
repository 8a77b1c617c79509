#include light.glsl
uniform float u_opacity;
varying vec3 v_to_eye;
varying vec3 v_normal;
varying vec4 v_colour;  // and the finish: -1 is matt, 0 paint and 1 metal

#ifdef SHADED
#include disc.glsl
uniform sampler2D u_shade;  // see caster.frag
uniform float u_blur;
varying vec3 v_shade;

float sunlit() {
#if TAPS > 4
    float hidden = 0.0;
    for (int i = 0; i < TAPS; i++) {
        vec4 shade = texture2D(u_shade, v_shade.xy + u_blur * in_disc(i));
        hidden += smoothstep(0.001, 0.006, max(shade.b, shade.a) - max(v_shade.z, 0.0));
    }
    return 1.0 - hidden / float(TAPS);
#else
    // One look at the blurred shadows, which can only tell what moves above what is still.
    vec4 shade = texture2D(u_shade, v_shade.xy);
    return 1.0 - shade.g * smoothstep(-0.01, 0.0, shade.b / (shade.g + 1e-4) - v_shade.z);
#endif
}
#else
float sunlit() {
    return 1.0;
}
#endif

void main() {
    vec3 normal = normalize(v_normal), to_eye = normalize(v_to_eye);
    float facing = abs(dot(normal, to_eye)), rim = 1.0 - facing, grazing = rim * rim * rim;
    float metal = max(v_colour.a, 0.0), sun = sunlit();
    vec3 mirrored = surroundings(reflect(-to_eye, normal), sun);
    vec3 body = v_colour.rgb * mix(diffuse(normal, sun), mirrored, 0.72 * metal);
    vec3 gloss = mirrored * ((0.05 + 0.45 * grazing * rim) * (1.0 + 0.9 * min(v_colour.a, 0.0)));

    // Glass thickens at its edge, and its highlights are as bright as any.
    float opacity = min(1.0, u_opacity * (1.0 + 3.0 * grazing) + 1.2 * max(gloss.g - 0.05, 0.0));
    vec3 colour = sqrt(min(body + gloss / max(opacity, 0.3), 1.0));
    // Near an outline this falls in step with the distance from it, which smooths edges without multisampling.
    // The 3e-4 spares a broad face that is seen edge on, and the step a bevel that is finer than a pixel.
    facing *= facing;
    opacity *= min(1.0, 0.15 + (1.4 * facing + 3e-4) / (fwidth(facing) + 1e-9) + step(0.45, fwidth(rim)));
    gl_FragColor = vec4(colour * opacity, opacity);
}
