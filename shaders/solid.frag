#include light.glsl
uniform float u_opacity;
varying vec4 v_colour;
varying float v_bevelled;  // 1 on a box or the like, whose edges are no silhouettes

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

// The samples of one pixel are averaged afterwards, so they can share its taps. Each takes a few,
// and turns them by an angle of its own.
mat2 turn_of_sample() {
#if OVERSAMPLING > 1
    const float SIDE = float(OVERSAMPLING);
    vec2 in_pixel = floor(mod(gl_FragCoord.xy, SIDE));
    float angle = radians(360.0) * (in_pixel.x + SIDE * in_pixel.y) / (SIDE * SIDE);
    return mat2(cos(angle), sin(angle), -sin(angle), cos(angle));
#else
    return mat2(1.0);
#endif
}

// How much of the key light arrives: 0 in a full shadow.
float sunlit() {
#ifndef COARSE
    mat2 turn = turn_of_sample();
    float hidden = 0.0;
    for (int i = 0; i < TAPS; i++) {
        vec4 shade = texture2D(u_shade, v_shade.xy + turn * (u_blur * in_disc(i)));
        hidden += smoothstep(0.001, 0.006, max(shade.b, shade.a) - max(v_shade.z, 0.0));
    }
    return 1.0 - hidden / float(TAPS);
#else
    // One sample of the blurred map, for the shadows of what moves on what is still.
    vec4 shade = texture2D(u_shade, v_shade.xy);
    float caster_height = shade.b / (shade.g + 1e-4);
    return 1.0 - shade.g * smoothstep(-0.01, 0.0, caster_height - v_shade.z);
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
    vec3 normal = normalize(v_normal);
    vec3 to_eye = normalize(v_to_eye);
    float facing = abs(dot(normal, to_eye));
    vec4 colour = lit(v_colour, u_opacity, normal, to_eye, sunlit());
#endif
    // Antialiasing without multisampling. Near a silhouette, the square of `facing` is proportional
    // to the distance from it, so the last pixel can be faded. The 3e-4 keeps a broad face that is
    // seen edge on from fading too.
    float square = facing * facing;
    float pixels_inside = (1.4 * square + 3e-4) / (fwidth(square) + 1e-9);
    float is_fine_bevel = step(0.45, fwidth(facing));  // narrower than a pixel, and no silhouette
    colour.a *= min(1.0, 0.15 + pixels_inside + is_fine_bevel + v_bevelled);
    gl_FragColor = vec4(colour.rgb * colour.a, colour.a);
}
