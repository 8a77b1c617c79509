uniform sampler2D u_image;
varying vec3 v_position;
varying vec3 v_normal;
varying vec3 v_colour;  // its first two parts are the place in the image

void main() {
    // Level ground keeps the palette's exact colour.
    vec3 normal = normalize(v_normal);
    float light = 1.0 + 0.45 * (dot(normal, u_key) - u_key.z);
    gl_FragColor = vec4(texture2D(u_image, v_colour.xy).rgb * light, 1.0);
}
