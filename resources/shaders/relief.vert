// A grid of vertices, spread over the picture's pixels from its first to its last.
uniform ivec2 grid;
uniform vec3 target;
uniform float eye_distance;
uniform mat4 projection;
uniform vec2 room;  // the screen's pixels
uniform ivec2 marker;  // the picture's pixel that is probed, or -1
out vec3 stored;  // read back to fit the range
out vec2 place;  // in the picture's pixels
out vec3 from_eye;
out float hole;
flat out vec2 marker_on_screen;

vec3 seen(vec3 value) {
    vec3 stand_in = IS_HEIGHT == 1 ? vec3(value.x, centre.y, value.z) : centre;
    vec3 position = fitted(is_hole(value) ? stand_in : value) * extent;
    return rotation * (position - target) - vec3(0.0, 0.0, eye_distance);
}

void main() {
    ivec2 vertex = ivec2(gl_VertexID % grid.x, gl_VertexID / grid.x);
    ivec2 point = vertex * last_point() / max(grid - 1, 1);
    stored = stored_at(point);
    place = vec2(point);
    hole = float(is_hole(stored));
    from_eye = seen(stored);
    gl_Position = projection * vec4(from_eye, 1.0);

    marker_on_screen = vec2(-1e6);
    if (marker.x >= 0) {
        vec4 clipped = projection * vec4(seen(stored_at(marker)), 1.0);
        if (clipped.w > 0.0) marker_on_screen = (clipped.xy / clipped.w * 0.5 + 0.5) * room;
    }
}
