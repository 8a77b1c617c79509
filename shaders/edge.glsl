// For a scene that is set in a slide, whose floor must not be cut off square.
#ifdef INSET
varying vec4 v_clip;

float clear_of_edge() {
    vec2 share = smoothstep(0.0, 0.22, 1.0 - abs(v_clip.xy / v_clip.w));
    return share.x * share.y;
}
#else
float clear_of_edge() {
    return 1.0;
}
#endif
