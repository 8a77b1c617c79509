// clear_of_edge() is 1, but with INSET it falls to 0 towards the picture's edges. That fades out
// the floor of a scene that is set in a slide, which would else be cut off square.
#ifdef INSET
varying vec4 v_clip;

float clear_of_edge() {
    vec2 inside = smoothstep(0.0, 0.22, 1.0 - abs(v_clip.xy / v_clip.w));
    return inside.x * inside.y;
}
#else
float clear_of_edge() {
    return 1.0;
}
#endif
