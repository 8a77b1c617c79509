varying vec4 v_local;

void main() {
    float beyond = v_local.x - clamp(v_local.x, 0.0, v_local.z);
    gl_FragColor = vec4(0.0, 0.0, 0.0, v_local.w * (1.0 - smoothstep(0.15, 1.0, length(vec2(beyond, v_local.y)))));
}
