"""The rows of a slant subset: angles × textures × curvatures, and their columns."""

import itertools
from collections.abc import Sequence
from typing import Any

from trompe.dataset.columns import ID, KEY, Column, Row
from trompe.errors import InputError
from trompe.generators.plan import Plan
from trompe.generators.settings import Range
from trompe.generators.slant.maps import DEPTH_STEPS, DEPTH_ZERO
from trompe.generators.slant.settings import CUES, SlantSettings
from trompe.generators.slant.surfaces import Curvature
from trompe.generators.slant.textures.base import Texture
from trompe.io.hashing import derive_seed, digest, unit_draw

HELD_OUT = "held_out"

# A level is a value, or the intervals from which each pattern draws its own.
Level = float | tuple[tuple[float, float], ...]


def columns(settings: SlantSettings) -> list[Column]:
    def number(name: str, meaning: str) -> Column:
        return Column(name=name, type="float64", meaning=meaning)

    def image(name: str, meaning: str) -> Column:
        return Column(name=name, type="image", meaning=meaning, drawn=True)

    classes = [Curvature.CONCAVE, Curvature.CONVEX, *({Curvature.FLAT} & {*settings.curvatures()})]
    optional = {
        "tilt": "Degrees by which the surface is turned anticlockwise. At 0 a fold is upright, and "
        "a plane recedes to the right.",
        "offset": "Where the fold is seen, from -1 (left edge) to 1 (right edge), before tilt.",
    }
    cues = [
        number(f"{cue}_slant", f"Degrees. The signed slant that the {cue} of elements speaks for.")
        for cue in CUES
    ]
    maps = [
        image(
            "depth",
            f"16 bits. (value − {DEPTH_ZERO}) / {DEPTH_STEPS} is the distance behind the picture "
            "plane along the axis, in widths of a face. 0 is outside the aperture.",
        ),
        image(
            "normals", "value / 127.5 − 1 is the unit normal: red right, green up, blue to the eye."
        ),
        number("eye_distance", "From the picture plane, in widths of a face; 0 if orthographic."),
    ]
    factors = {column.name: column for texture in settings.texture for column in texture.factors()}
    return [
        ID,
        image("image", f"{settings.size} × {settings.size} px, grey."),
        Column(
            name="curvature",
            type="class",
            classes=[curvature.value for curvature in classes],
            meaning="Concave has the fold farther away than the edges; convex has it nearer.",
        ),
        number("fov", "Degrees, from edge to edge of the image; 0 if orthographic."),
        number(
            "optical_slant",
            "Degrees between the line of sight and the normal, unsigned: fov / 4 off the axis for "
            "a centred fold, and on the axis for a plane.",
        ),
        number("physical_slant", "Degrees between each face and the picture plane, unsigned."),
        number("signed_slant", "Degrees. The physical slant, negative if concave."),
        *(number(name, meaning) for name, meaning in optional.items() if name in settings.angles()),
        *(cues if settings.separates_cues else []),
        *factors.values(),
        *(maps if settings.maps else []),
        Column(name="surface", type="string", meaning="The kind of surface."),
        Column(name="texture", type="string", meaning="The texture's name, or else its kind."),
        Column(name="pattern_id", type="string", meaning="Shared by rows of one pattern."),
        Column(name="seed", type="int64", meaning="The seed of the pattern."),
        KEY,
    ]


def plan(
    settings: SlantSettings, look: str, seed: int, split: str, repeats: int, limit: int | None
) -> Plan:
    """`look` is a hash of the settings that decide every row's pixels alike."""
    angles = {name: _levels(levels) for name, levels in settings.angles().items()}
    if band := settings.held_out.slant:
        name = settings.slant_name
        angles[name] = _split_at_band(angles[name], band, inside=split == HELD_OUT)
    held = settings.held_out.textures
    textures = [t for t in settings.texture if not held or (t.label in held) == (split == HELD_OUT)]
    if not textures or not all(angles.values()):
        raise InputError(f"held_out leaves the {split} split empty; widen the design or change it.")
    curvatures = settings.curvatures()
    unused = {c.name: None for texture in settings.texture for c in texture.factors()}

    def trial(levels: Sequence[Any], repeat: int) -> list[Row]:
        texture, texture_look, labels = levels[-1]
        chosen = dict(zip(angles, levels, strict=False))
        # A level of 0 is the design without that factor, so adding levels keeps its rows.
        identity = {n: level for n, level in chosen.items() if level or n not in ("tilt", "offset")}
        pattern_seed = derive_seed(seed, split, repeat, texture.label, identity | labels)
        geometry = settings.geometry({n: _value(at, pattern_seed, n) for n, at in chosen.items()})
        shared = {
            **unused,
            **labels,
            "geometry": geometry,
            "fov": geometry.fov if settings.projection == "perspective" else 0.0,
            "tilt": geometry.tilt,
            "offset": geometry.offset,
            "surface": settings.surface,
            "texture": texture.label,
            "pattern_id": digest("pattern", texture.given_pattern() or pattern_seed)[:16],
            "seed": pattern_seed,
        }
        return [
            {
                "id": digest("id", seed, pattern_seed, curvature)[:20],
                "key": digest(look, texture_look, pattern_seed, curvature),
                **shared,
                **_slants(settings, shared, curvature),
            }
            for curvature in curvatures
        ]

    variants = [
        variant
        for texture in sorted(textures, key=lambda t: t.label)
        for variant in _variants(texture)
    ]
    return Plan(
        [*angles.values(), variants], trial, repeats=repeats, group=len(curvatures), limit=limit
    )


def _slants(settings: SlantSettings, shared: Row, curvature: Curvature) -> Row:
    geometry = shared["geometry"]
    # Rounded, or 42.5 and 42.49999999999999 would be two levels.
    physical, optical = (round(angle, 9) for angle in settings.slants(geometry, curvature))
    sign = 1 if settings.surface == "plane" else curvature.sign
    row = {
        "curvature": curvature.value,
        "physical_slant": physical,
        "optical_slant": optical,
        "signed_slant": sign * physical,
    }
    if geometry.cues:
        row |= {f"{cue}_slant": sign * dict(geometry.cues).get(cue, physical) for cue in CUES}
    if settings.maps:
        nearness = settings.view(geometry, curvature).nearness
        row["eye_distance"] = 1 / nearness if nearness else 0.0
    return row


def _variants(texture: Texture) -> list[tuple[Texture, str, dict[str, float]]]:
    """The texture at each level of its own factors, with a hash of its other settings."""
    names = [column.name for column in texture.factors()]
    look = texture.look(exclude=names)
    combinations = itertools.product(*(getattr(texture, name) for name in names))
    return [(texture, look, dict(zip(names, levels, strict=True))) for levels in combinations]


def _levels(levels: list[float] | Range[float]) -> list[Level]:
    return [((levels.min, levels.max),)] if isinstance(levels, Range) else list(levels)


def _split_at_band(levels: list[Level], band: Range[float], inside: bool) -> list[Level]:
    """The part of the levels that lies inside the band, or outside it."""
    if not isinstance(levels[0], tuple):
        return [at for at in levels if (band.min <= at <= band.max) == inside]  # type: ignore[operator]
    ((low, high),) = levels[0]
    parts = [(low, min(high, band.min)), (max(low, band.max), high)]
    if inside:
        parts = [(max(low, band.min), min(high, band.max))]
    intervals = tuple(part for part in parts if part[0] < part[1])
    return [intervals] if intervals else []


def _value(level: Level, seed: int, name: str) -> float:
    if not isinstance(level, tuple):
        return level
    offset = unit_draw(seed, name) * sum(high - low for low, high in level)
    for low, high in level[:-1]:
        if offset < high - low:
            return low + offset
        offset -= high - low
    return level[-1][0] + offset
