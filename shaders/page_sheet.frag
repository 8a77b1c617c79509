// A map in a web page, after sheet.vert. It is painted already, as it begins and as it ends.
uniform sampler2D u_unfilled;
uniform sampler2D u_finished;
uniform sampler2D u_arrivals;  // the fraction of the way through at which each pixel is finished
uniform float u_progress;      // from 0 to 1
varying vec3 v_texel;

void main() {
    float has_arrived = step(texture2D(u_arrivals, v_texel.xy).r, u_progress);
    vec3 unfilled = texture2D(u_unfilled, v_texel.xy).rgb;
    vec3 finished = texture2D(u_finished, v_texel.xy).rgb;
    gl_FragColor = vec4(mix(unfilled, finished, has_arrived) * v_texel.z, 1.0);
}
