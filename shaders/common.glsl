// Placed before every shader. A large picture is drawn in tiles, each a window on the whole.
uniform mat4 u_camera;  // world to the whole picture's clip space
uniform vec4 u_tile;    // scale and shift from there to this tile
// In xy, the size of one pixel in the whole picture's clip space. In z, a thousandth of the scene's
// depth from the eye. Lengths are divided by it before they are squared, so that none overflows.
uniform vec3 u_pixel;

// From the whole picture's clip space to this tile's.
vec4 in_tile(vec4 clip) {
    return vec4(clip.xy * u_tile.xy + u_tile.zw * clip.w, clip.zw);
}

// Projects a point to just inside the far plane, so that the floor is behind all and is never cut.
vec4 backmost(vec3 position) {
    vec4 clip = in_tile(u_camera * vec4(position, 1.0));
    return vec4(clip.xy, clip.w - u_pixel.z, clip.w);
}
