#version 330 core
// Shows one texture. SAMPLER becomes its type, and AT the place of a pixel in it.
uniform SAMPLER picture;
// The picture's top left corner and its size on the screen, in device pixels, with y up.
uniform vec2 corner;
uniform vec2 extent;
uniform int slice;
uniform int channel;  // -1 for all
uniform float gain;
uniform bool is_encoded;  // whether the numbers are sRGB rather than linear light
uniform bool is_raw;  // shown as they are, times the gain
uniform bool is_filmic;
uniform bool marks_faults;
uniform float checker_size;
out vec4 shown;

const vec3 NAN_MARK = vec3(1.0, 0.0, 1.0);
const vec3 INFINITY_MARK = vec3(0.0, 1.0, 1.0);

vec3 to_linear(vec3 c) {
    return mix(pow((c + 0.055) / 1.055, vec3(2.4)), c / 12.92, lessThanEqual(c, vec3(0.04045)));
}

vec3 to_srgb(vec3 c) {
    return mix(1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, c * 12.92, lessThanEqual(c, vec3(0.0031308)));
}

// Narkowicz's fit of the ACES curve.
vec3 filmic(vec3 light) {
    vec3 c = min(light, 1e4) * 0.6;
    return c * (2.51 * c + 0.03) / (c * (2.43 * c + 0.59) + 0.14);
}

vec3 displayed(vec3 c) {
    if (is_raw || (is_encoded && gain == 1.0 && !is_filmic)) return c * gain;
    c = max(c, 0.0);
    c = (is_encoded ? to_linear(c) : c) * gain;
    return to_srgb(is_filmic ? filmic(c) : c);
}

void main() {
    ivec2 size = textureSize(picture, 0).xy;
    vec2 texels_a_pixel = vec2(size) / extent;
    vec2 start = vec2(gl_FragCoord.x - corner.x, corner.y - gl_FragCoord.y) - 0.5;
    // Shrunk, a few taps stand in for the pixels that share this one.
    int taps = int(clamp(ceil(texels_a_pixel.x - 0.001), 1.0, 3.0));
    vec4 total = vec4(0.0);
    bool has_nan = false, has_infinity = false;
    for (int tap = 0; tap < taps * taps; ++tap) {
        vec2 at = (start + (vec2(tap % taps, tap / taps) + 0.5) / float(taps)) * texels_a_pixel;
        ivec2 pixel = clamp(ivec2(at), ivec2(0), size - 1);
        vec4 value = vec4(texelFetch(picture, AT, 0));
        if (channel >= 0) value = vec4(vec3(value[channel]), 1.0);
        has_nan = has_nan || any(isnan(value));
        has_infinity = has_infinity || any(isinf(value));
        value = clamp(mix(value, vec4(0.0), isnan(value)), -1e30, 1e30);
        float alpha = clamp(value.a, 0.0, 1.0);
        total += vec4(value.rgb * alpha, alpha);
    }
    vec3 color = total.a > 0.0 ? total.rgb / total.a : vec3(0.0);
    color = clamp(channel == 3 ? color : displayed(color), 0.0, 1.0);
    ivec2 square = ivec2(gl_FragCoord.xy / checker_size);
    vec3 checker = vec3(((square.x + square.y) & 1) == 0 ? 0.4 : 0.6);
    color = mix(checker, color, total.a / float(taps * taps));
    if (marks_faults && (has_nan || has_infinity)) color = has_nan ? NAN_MARK : INFINITY_MARK;
    // Qt blends the widget by its alpha.
    shown = vec4(color, 1.0);
}
