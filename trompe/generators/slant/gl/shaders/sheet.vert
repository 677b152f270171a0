#version 330 core
// Each instance is a box on the sheet. It shrinks every strip of the surface to its own part of
// that strip, so that a box on a fold bends with it, and strips which it doesn't touch vanish.

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 tangent;  // xyz: d position / du; w: the strip's number
layout(location = 2) in vec2 uv;       // v = -1 or 1 stands for the top or bottom of the box
layout(location = 3) in vec2 strip;    // its least and greatest u
layout(location = 4) in mat4 box;      // maps the square [-1, 1]² onto the sheet

uniform mat4 to_clip;
uniform float size;       // of the image, in pixels
uniform vec2 in_view;     // the least and greatest u
uniform float seams[65];  // where the strips meet, in pixels across the image from its middle

out vec2 local;  // in the square
flat out vec2 owned;

vec4 clip(vec2 point) {
    vec2 offset = point - uv;
    return to_clip * vec4(position + offset.x * tangent.xyz - vec3(0.0, offset.y, 0.0), 1.0);
}

// How far a pixel at this point extends along u and v.
vec2 footprint(vec2 point) {
    vec4 here = clip(point);
    vec4 du = to_clip * vec4(tangent.xyz, 0.0);
    vec4 dv = to_clip * vec4(0.0, -1.0, 0.0, 0.0);
    mat2 to_pixels = mat2(du.xy * here.w - here.xy * du.w, dv.xy * here.w - here.xy * dv.w)
                     * (0.5 * size / (here.w * here.w));
    mat2 to_sheet = inverse(to_pixels);
    return abs(to_sheet[0]) + abs(to_sheet[1]);
}

void main() {
    mat2 axes = mat2(box);
    vec2 center = box[3].xy;
    vec2 extent = sqrt(axes[0] * axes[0] + axes[1] * axes[1]);
    vec2 shown = clamp(strip, in_view.x, in_view.y);
    vec2 outward = vec2(uv.x == strip.x ? -1.0 : 1.0, uv.y);

    vec2 corner = center + outward * extent;
    corner.x = clamp(corner.x, shown.x, shown.y);
    // A pixel is shaded only if its centre is inside, so grow by a little over half of one.
    vec2 point = corner + outward * 0.6 * footprint(corner);

    float gap = abs(clamp(center.x, shown.x, shown.y) - center.x) - extent.x;
    gl_Position = gap > 4.0 / size || shown.x == shown.y ? vec4(2.0, 2.0, 0.0, 1.0) : clip(point);
    local = inverse(axes) * (point - center);
    owned = vec2(seams[int(tangent.w)], seams[int(tangent.w) + 1]);
}
