uniform sampler2D u_image;
varying vec2 v_place;

void main() {
    vec4 colour = texture2D(u_image, v_place);
    gl_FragColor = vec4(colour.rgb * colour.a, colour.a);
}
