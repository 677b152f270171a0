"""The properties and values that resvg draws as a browser does."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Self
from urllib.parse import quote, unquote

from coloraide import Color

Style = dict[str, str]


class UnsupportedError(Exception):
    """Its message is the rest of a sentence that starts with the file's name."""

    @classmethod
    def of(cls, feature: str) -> Self:
        return cls(f"uses {feature[:120]}, which trompe can't draw; remove it, or export a PNG")


NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
LENGTH = rf"{NUMBER}(?:px|pt|pc|mm|cm|in|em|ex|%)?"
LINK = re.compile(r"""url\(\s*["']?#([^"')]+?)["']?\s*\)""", re.IGNORECASE)

Reader = Callable[[str], str | None]
"""Gives a value as resvg knows it, or None if there is no such form."""


def _one_of(pattern: str) -> Reader:
    return lambda value: value.lower() if re.fullmatch(pattern, value.lower()) else None


@lru_cache(1000)
def _colour(value: str) -> str | None:
    # After a colour, Inkscape and CorelDRAW may name the same one for print.
    value = re.sub(r"\s+(icc-color|device-cmyk)\(.*", "", value)
    value = re.sub(r"(?i)^light-dark\(\s*([^,()]*(?:\([^()]*\))?)\s*,.*", r"\1", value)
    if value.lower() == "currentcolor":
        return "currentColor"
    match = Color.match(value, fullmatch=True)
    return match.color.convert("srgb").to_string(hex=True, fit="clip") if match else None


def _paint(value: str) -> str | None:
    if link := LINK.match(value):
        fallback = _paint(value[link.end() :].strip() or "none")
        return fallback and f"{_link(link[0])} {fallback}"
    return _one_of("none|context-fill|context-stroke")(value) or _colour(value)


def plain_id(id: str) -> str:
    """The id with spaces and quotes escaped, since resvg reads them only in some references."""
    return quote(unquote(id))


def _link(value: str) -> str | None:
    return (
        f"url(#{plain_id(link[1])})" if (link := LINK.fullmatch(value)) else _one_of("none")(value)
    )


def _transform(value: str) -> str | None:
    value = re.sub(r"(?<=[\d.])(px|deg)\b", "", value).replace("none", "scale(1)")
    for short, long in (("translateX", r"translate(\1)"), ("translateY", r"translate(0 \1)")):
        value = re.sub(rf"{short}\(([^)]*)\)", long, value)
    for short, long in (("scaleX", r"scale(\1 1)"), ("scaleY", r"scale(1 \1)")):
        value = re.sub(rf"{short}\(([^)]*)\)", long, value)
    step = r"(matrix|translate|scale|rotate|skewX|skewY)\s*\([-+\d.eE,\s]+\)[\s,]*"
    return value if re.fullmatch(f"({step})+", value) else None


_length, _opacity = _one_of(LENGTH), _one_of(f"{NUMBER}%?")
_fill_rule = _one_of("nonzero|evenodd")
_PLACE = f"({LENGTH}|left|center|right|top|bottom)"
_BLENDS = (
    "normal|multiply|screen|overlay|darken|lighten|color-dodge|color-burn|hard-light|soft-light|"
    "difference|exclusion|hue|saturation|color|luminosity"
)
READERS: dict[str, Reader] = {
    **dict.fromkeys(["fill", "stroke"], _paint),
    **dict.fromkeys(["color", "stop-color", "flood-color", "lighting-color"], _colour),
    **dict.fromkeys(["opacity", "fill-opacity", "stroke-opacity"], _opacity),
    **dict.fromkeys(["stop-opacity", "flood-opacity"], _opacity),
    **dict.fromkeys(["clip-path", "mask", "filter"], _link),
    **dict.fromkeys(["marker-start", "marker-mid", "marker-end"], _link),
    **dict.fromkeys(["stroke-width", "stroke-dashoffset"], _length),
    **dict.fromkeys(["fill-rule", "clip-rule"], _fill_rule),
    "background-color": _colour,
    "clip": _one_of("auto"),
    "color-interpolation-filters": {"srgb": "sRGB", "linearrgb": "linearRGB", "auto": "sRGB"}.get,
    "display": _one_of("inline|block|inline-block|flex|inline-flex"),
    "font-size": lambda value: _length(value) or "medium",
    "isolation": _one_of("auto|isolate"),
    "mask-type": _one_of("alpha|luminance"),
    "mix-blend-mode": _one_of(_BLENDS),
    "overflow": _one_of("visible|hidden|scroll|auto"),
    "paint-order": _one_of(r"normal|((fill|stroke|markers)\s*)+"),
    "stroke-dasharray": _one_of(rf"none|{LENGTH}([\s,]+{LENGTH})*[\s,]*"),
    "stroke-linecap": _one_of("butt|round|square"),
    "stroke-linejoin": _one_of("miter|miter-clip|round|bevel"),
    "stroke-miterlimit": _one_of(NUMBER),
    "transform": _transform,
    "transform-box": _one_of("view-box"),
    "transform-origin": _one_of(rf"{_PLACE}(\s+{_PLACE}){{0,2}}"),
    "vector-effect": _one_of("none"),
    "visibility": _one_of("visible|hidden|collapse"),
}
ATTRIBUTES = READERS.keys() - {"background-color", "isolation", "mix-blend-mode", "transform-box"}
"""The properties that may be attributes too."""
GEOMETRY = {"x", "y", "width", "height", "cx", "cy", "r", "rx", "ry", "x1", "y1", "x2", "y2"}
_HARMLESS = re.compile(
    # Variables, editors' own properties, text, quality, and the place of the picture in a page.
    r"--.*|-(inkscape|ms|moz)-.*|solid-.*|is-custom-font|enable-background|"
    r"(font|text|line|word|letter|white|glyph|shape|inline|block|writing|unicode)(-.*)?|"
    r".*baseline.*|direction|kerning|.*-rendering|color-(interpolation|profile|scheme)|"
    r"(margin|padding|flex|max|min|transition|outline)(-.*)?|position|top|left|right|bottom|"
    r"vertical-align|z-index|box-sizing|cursor|pointer-events|(-webkit-)?user-select"
)


def is_harmless(name: str) -> bool:
    """Whether the property changes nothing in a picture that has no text."""
    return name not in READERS and bool(_HARMLESS.fullmatch(name))


def rewritten(name: str, value: str) -> str:
    """The value of a property or a geometric attribute, as resvg knows it."""
    reader = _length if name in GEOMETRY else READERS.get(name)
    known = reader and reader(value.lower() if name == "color-interpolation-filters" else value)
    if not known:
        raise UnsupportedError.of(f"{name}: {value}")
    return known
