// A grid of vertices, spread over the picture's pixels from its first to its last.
uniform ivec2 grid;
uniform vec3 target;
uniform float eye_distance;
uniform mat4 projection;
uniform vec2 room;  // the screen's pixels
out vec3 stored;  // read back to fit the range
out vec2 place;  // in the picture's pixels
out vec3 from_eye;
out float hole;
flat out vec2 on_screen;

void main() {
    ivec2 vertex = ivec2(gl_VertexID % grid.x, gl_VertexID / grid.x);
    ivec2 point = marker.x >= 0 ? marker : vertex * last_point() / max(grid - 1, 1);
    stored = stored_at(point);
    place = vec2(point);
    hole = float(is_hole(stored));
    vec3 stand_in = IS_HEIGHT == 1 ? vec3(stored.x, centre.y, stored.z) : centre;
    vec3 position = fitted(is_hole(stored) ? stand_in : stored) * extent;
    from_eye = rotation * (position - target) - vec3(0.0, 0.0, eye_distance);
    gl_Position = projection * vec4(from_eye, 1.0);
    on_screen = (gl_Position.xy / gl_Position.w * 0.5 + 0.5) * room;
}
