#version 330 core
// How much ink falls on this pixel, from an ellipse or from a raster.

uniform float size;
uniform vec2 turn;  // the direction across the strips

in vec2 local;
flat in vec2 owned;
out float ink;

#ifdef RASTER

uniform sampler2D raster;
uniform mat4 to_raster;
uniform float outline;

// Samples follow the pixel's footprint on the sheet, since mipmaps would blur in step with slant,
// which is a false cue. The pixel is cut into cells small enough for the raster to be linear in.
float coverage() {
    vec2 at = (to_raster * vec4(local, 1.0, 0.0)).xy;
    vec2 dx = dFdx(at), dy = dFdy(at);
    vec2 texels = vec2(textureSize(raster, 0));
    vec2 cells = clamp(ceil(0.5 * vec2(length(dx * texels), length(dy * texels))), 1.0, 32.0);
    vec2 across = dx / cells.x, down = dy / cells.y;
    float sum = 0.0;
    for (float j = 0.5; j < cells.y; j++) {
        for (float i = 0.5; i < cells.x; i++) {
            vec2 middle = at + i * across + j * down - 0.5 * (dx + dy);
            vec4 taps = vec4(textureLod(raster, middle - 0.25 * (across + down), 0.0).r,
                             textureLod(raster, middle + 0.25 * (across - down), 0.0).r,
                             textureLod(raster, middle - 0.25 * (across - down), 0.0).r,
                             textureLod(raster, middle + 0.25 * (across + down), 0.0).r);
            float mean = dot(taps, vec4(0.25));
            // Over the cell, a linear field is its mean plus two uniform draws of these widths.
            vec2 rise = abs(vec2(dot(taps, vec4(-1, 1, -1, 1)), dot(taps, vec4(-1, -1, 1, 1))));
            float wide = max(rise.x, rise.y) + 1e-9, thin = min(rise.x, rise.y) + 1e-9;
            float depth = max(0.5 * (wide + thin) - abs(mean), 0.0);
            float beyond = (depth < thin ? 0.5 * depth * depth / thin : depth - 0.5 * thin) / wide;
            sum += mix(1.0 - mean, mean < 0.0 ? 1.0 - beyond : beyond, outline);
        }
    }
    return sum / (cells.x * cells.y);
}

#else

// atan(y, x) to within 0.00001, with one division. The built-in has two, and takes a third of an
// image's time on a CPU. These are the terms that Mesa adds, in its order, so the pixels are equal.
vec4 angle(vec4 y, vec4 x) {
    vec4 t = min(abs(y), abs(x)) * (1.0 / max(max(abs(y), abs(x)), 1e-30));
    vec4 t2 = t * t, t3 = t2 * t, t5 = t3 * t2, t7 = t5 * t2, t9 = t7 * t2, t11 = t9 * t2;
    vec4 a = t * 0.9999793128310355 + t3 * -0.3326756418091246 + t5 * 0.1938924977115610
             + t7 * -0.1173503194786851 + t9 * 0.0536813784310406 + t11 * -0.0121323213173444;
    a = mix(a, radians(90.0) - a, greaterThan(abs(y), abs(x)));
    a = mix(a, radians(180.0) - a, lessThan(x, vec4(0.0)));
    return mix(a, -a, lessThan(y, vec4(0.0)));
}

// In the ellipse's own coordinates it is the unit disc and the pixel is a parallelogram. The area
// that they share has a closed form: a triangle from the origin for each part of an edge inside
// the disc, and a sector for each part outside.
float coverage() {
    vec2 dx = dFdx(local), dy = dFdy(local);

    // The four edges side by side, each from a to a + e.
    vec4 ax = local.x + dx.x * vec4(-0.5, 0.5, 0.5, -0.5) + dy.x * vec4(-0.5, -0.5, 0.5, 0.5);
    vec4 ay = local.y + dx.y * vec4(-0.5, 0.5, 0.5, -0.5) + dy.y * vec4(-0.5, -0.5, 0.5, 0.5);
    vec4 ex = vec4(dx.x, dy.x, -dx.x, -dy.x);
    vec4 ey = vec4(dx.y, dy.y, -dx.y, -dy.y);
    vec4 ee = vec2(dot(dx, dx), dot(dy, dy)).xyxy;
    vec4 aa = ax * ax + ay * ay;
    vec4 ae = ax * ex + ay * ey;
    vec4 turn = ax * ey - ay * ex;

    // An edge is inside the disc from a + enter e to a + leave e.
    vec4 root = sqrt(max(ee - turn * turn, 0.0));
    vec4 per_ee = 1.0 / ee;
    vec4 enter = clamp((-ae - root) * per_ee, 0.0, 1.0);
    vec4 leave = clamp((-ae + root) * per_ee, 0.0, 1.0);

    // The angles before and after that, as complex numbers, whose product adds them. The floor
    // keeps a corner at the very centre from having an angle.
    vec4 cos_before = aa + enter * ae + 1e-6, sin_before = enter * turn;
    vec4 cos_after = aa + ae + leave * (ae + ee) + 1e-6, sin_after = (1.0 - leave) * turn;
    vec4 sectors = angle(sin_before * cos_after + cos_before * sin_after,
                         cos_before * cos_after - sin_before * sin_after);

    float area = dot((leave - enter) * turn + sectors, vec4(0.5));
    return area / (dx.x * dy.y - dx.y * dy.x);
}

#endif

void main() {
    // Neighbouring strips overlap a little, and this gives each pixel to exactly one of them.
    float across = dot(gl_FragCoord.xy - 0.5 * size, turn);
    float covered = coverage();
    ink = owned.x <= across && across < owned.y ? covered : 0.0;
}
