uniform sampler2D u_image;
varying vec3 v_texel;

void main() {
    gl_FragColor = vec4(texture2D(u_image, v_texel.xy).rgb * v_texel.z, 1.0);
}
