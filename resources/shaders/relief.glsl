// Leads both stages, after the version and the definitions of SAMPLER and IS_HEIGHT.
uniform SAMPLER picture;
uniform int channel;
uniform vec3 centre;
uniform float half_range;
uniform vec3 extent;
uniform mat3 rotation;
// Unless it is -1, only the probe's ring is drawn, at this pixel of the picture.
uniform ivec2 marker;

// The last point of the grid. A heightfield with a side of one pixel is two points wide.
ivec2 last_point() {
    return max(textureSize(picture, 0) - 1, IS_HEIGHT);
}

// A heightfield's x and z run from -1 to 1, and its first row is at the back.
vec3 stored_at(ivec2 point) {
    vec4 value = vec4(texelFetch(picture, min(point, textureSize(picture, 0) - 1), 0));
#if IS_HEIGHT
    vec2 ground = vec2(point) / vec2(last_point()) * 2.0 - 1.0;
    return vec3(ground.x, value[channel], ground.y);
#else
    return value.xyz;
#endif
}

// By the bits, as a driver may assume that isnan is never true.
bool is_hole(vec3 value) {
    return any(equal(floatBitsToUint(value) & 0x7F800000u, uvec3(0x7F800000u)));
}

// From -1 to 1 over the fitted range, and bounded so that products of these stay finite.
vec3 fitted(vec3 value) {
    vec3 ranges = IS_HEIGHT == 1 ? vec3(1.0, half_range, 1.0) : vec3(half_range);
    return clamp((value - centre) / ranges, -1e4, 1e4);
}
