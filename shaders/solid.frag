#include light.glsl
uniform float u_opacity;
varying vec4 v_colour;

#ifdef COARSE
varying vec2 v_facing;
#else
varying vec3 v_to_eye;
varying vec3 v_normal;
#endif

#ifdef SHADED
#include disc.glsl
uniform sampler2D u_shade;  // see caster.frag
uniform float u_blur;
varying vec3 v_shade;

float sunlit() {
#ifndef COARSE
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
#ifdef COARSE
    float facing = abs(v_facing.x);
    vec4 colour = vec4(v_colour.rgb * (1.0 - 0.42 * v_facing.y * (1.0 - sunlit())), v_colour.a);
#else
    vec3 normal = normalize(v_normal), to_eye = normalize(v_to_eye);
    float facing = abs(dot(normal, to_eye));
    vec4 colour = lit(v_colour, u_opacity, normal, to_eye, sunlit());
#endif
    // Near an outline this falls in step with the distance from it, which smooths edges without multisampling.
    // The 3e-4 spares a broad face that is seen edge on, and the step a bevel that is finer than a pixel.
    float square = facing * facing;
    colour.a *= min(1.0, 0.15 + (1.4 * square + 3e-4) / (fwidth(square) + 1e-9) + step(0.45, fwidth(facing)));
    gl_FragColor = vec4(colour.rgb * colour.a, colour.a);
}
