// Lights the surface, with normals from the picture rather than from the coarser mesh.
uniform bool shows_places;
uniform float density;
in vec2 place;
in vec3 from_eye;
in float hole;
flat in vec2 on_screen;
out vec4 shown;

// The key light moves with the camera, so that no side is ever dark. Colours are linear.
const vec3 TO_KEY = normalize(vec3(-0.62, 0.62, 0.48));
const vec3 KEY = vec3(1.0, 0.94, 0.84);
const vec3 SKY = vec3(0.15, 0.19, 0.27);
const vec3 GROUND = vec3(0.10, 0.09, 0.08);
const vec3 FRONT = vec3(0.10, 0.30, 0.68);
const vec3 BACK = vec3(0.78, 0.36, 0.12);
const vec3 MARKER = vec3(1.0, 0.70, 0.28);  // as the screen has it

vec3 tint(float level) {
    vec3 color = mix(vec3(0.02, 0.11, 0.30), vec3(0.04, 0.27, 0.28), smoothstep(-1.1, -0.5, level));
    color = mix(color, vec3(0.18, 0.36, 0.11), smoothstep(-0.6, 0.0, level));
    color = mix(color, vec3(0.50, 0.35, 0.16), smoothstep(-0.1, 0.6, level));
    return mix(color, vec3(0.76, 0.73, 0.68), smoothstep(0.5, 1.05, level));
}

vec3 unit(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-36));
}

// Beside a hole, a slope is taken from one side only.
vec3 neighbour(ivec2 point, vec3 own) {
    vec3 value = stored_at(clamp(point, ivec2(0), last_point()));
    return is_hole(value) ? own : fitted(value);
}

vec3 normal_of(vec3 across, vec3 down) {
    return unit(cross(unit(down * extent), unit(across * extent)));
}

void main() {
    if (marker.x >= 0) {
        float off = abs(distance(gl_FragCoord.xy, on_screen) / density - 7.0);
        shown = vec4(MARKER * (1.0 - smoothstep(0.8, 1.6, off)), 1.0 - smoothstep(2.0, 3.0, off));
        return;
    }

    // Shrunk, a cell spans the pixels that share this one, or fine detail would sparkle.
    ivec2 cell = ivec2(clamp(fwidth(place), 1.0, 64.0));
    ivec2 low = clamp(ivec2(place) / cell * cell, ivec2(0), max(last_point() - 1, 0));
    ivec2 high = min(low + cell, last_point());
    vec2 share = clamp((place - vec2(low)) / vec2(max(high - low, 1)), 0.0, 1.0);

    // The cell's corners: a and b in its first row, c and d in its second.
    vec3 a = stored_at(low), b = stored_at(ivec2(high.x, low.y));
    vec3 c = stored_at(ivec2(low.x, high.y)), d = stored_at(high);
    if (hole != 0.0 || is_hole(a) || is_hole(b) || is_hole(c) || is_hole(d)) discard;
    a = fitted(a), b = fitted(b), c = fitted(c), d = fitted(d);

    ivec2 before = low - cell, after = high + cell;
    vec3 at_a = normal_of(
        b - neighbour(ivec2(before.x, low.y), a), c - neighbour(ivec2(low.x, before.y), a));
    vec3 at_b = normal_of(
        neighbour(ivec2(after.x, low.y), b) - a, d - neighbour(ivec2(high.x, before.y), b));
    vec3 at_c = normal_of(
        d - neighbour(ivec2(before.x, high.y), c), neighbour(ivec2(low.x, after.y), c) - a);
    vec3 at_d = normal_of(
        neighbour(ivec2(after.x, high.y), d) - c, neighbour(ivec2(high.x, after.y), d) - b);
    vec3 blended = mix(mix(at_a, at_b, share.x), mix(at_c, at_d, share.x), share.y);

    vec3 to_eye = normalize(-from_eye);
    vec3 normal = rotation * unit(gl_FrontFacing ? blended : -blended);
    if (blended == vec3(0.0)) normal = to_eye;
#if IS_HEIGHT
    vec3 color = tint(mix(mix(a.y, b.y, share.x), mix(c.y, d.y, share.x), share.y));
#else
    vec3 color = gl_FrontFacing ? FRONT : BACK;
#endif
    // The key wraps a little past the edge of its shadow, where folds would otherwise go flat.
    float key = max((dot(normal, TO_KEY) + 0.15) / 1.15, 0.0);
    vec3 fill = mix(GROUND, SKY, dot(normal, rotation[1]) * 0.5 + 0.5);
    fill += 0.07 * abs(dot(normal, to_eye));
    float gleam = pow(max(dot(normal, normalize(TO_KEY + to_eye)), 0.0), 48.0);
    vec3 light = color * (KEY * key * sqrt(key) + fill) + KEY * gleam * 0.12;
    vec3 lit = pow(clamp(light, 0.0, 1.0), vec3(1.0 / 2.2));
    shown = vec4(shows_places ? vec3(place, 1.0) : lit, 1.0);
}
