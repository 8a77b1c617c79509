// A solid in a web page, after solid.vert. The browser's multisampling smooths its edges.
#include light.glsl
#include page_shadow.glsl
uniform float u_opacity;
varying vec4 v_colour;
varying vec3 v_to_eye;
varying vec3 v_normal;
varying vec3 v_shade;

void main() {
    float sunlit = sunlit_at(v_shade, 0.0015);
    vec4 colour = lit(v_colour, u_opacity, normalize(v_normal), normalize(v_to_eye), sunlit);
    gl_FragColor = vec4(colour.rgb * colour.a, colour.a);
}
