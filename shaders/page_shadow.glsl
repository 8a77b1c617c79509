// Shadows in a web page, from the depths that its viewer has drawn along the key light.
#include disc.glsl
uniform highp sampler2DShadow u_shadow_map;

// How much of the key light arrives at a place in the shadow map's space: 0 in a full shadow.
// The shadow's edge is softened over `blur`, a fraction of the map's side.
float sunlit_at(vec3 place, float blur) {
    if (max(abs(place.x - 0.5), abs(place.y - 0.5)) > 0.5 - blur) {
        return 1.0;
    }
    float depth = clamp(place.z, 0.001, 0.999);  // the floor may lie beyond the map's far side
    float arriving = 0.0;
    for (int i = 0; i < TAPS; i++) {
        arriving += textureLod(u_shadow_map, vec3(place.xy + blur * in_disc(i), depth), 0.0);
    }
    return arriving / float(TAPS);
}
