// Placed before every shader. A large picture is drawn in tiles, each a window on the whole.
uniform mat4 u_camera;  // world to the whole picture's clip space
uniform vec4 u_tile;    // scale and shift from there to this tile
uniform vec3 u_pixel;   // one pixel, in the whole picture's clip space, and a depth that is next to nothing

vec4 in_tile(vec4 clip) {
    return vec4(clip.xy * u_tile.xy + u_tile.zw * clip.w, clip.zw);
}

// For what lies behind everything else, and so must not be cut by the far plane.
vec4 backmost(vec3 position) {
    vec4 clip = in_tile(u_camera * vec4(position, 1.0));
    return vec4(clip.xy, clip.w - u_pixel.z, clip.w);
}
