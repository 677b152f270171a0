import base64
import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from trompe.errors import InputError
from trompe.generators.images import open_picture
from trompe.generators.svg import rasterise

SIDE = 100
BOX = 'x="20" y="20" width="40" height="60"'
RED = f'<rect {BOX} fill="red"/>'
XHTML = 'xmlns="http://www.w3.org/1999/xhtml"'


def svg(body, attributes=""):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {namespaces} viewBox="0 0 100 100" {attributes}>{body}</svg>'


def rect(attributes="", css=""):
    return svg(f"<style>{css}</style><g><rect {BOX} {attributes}/></g>")


def embedded(media_type, format, mode="RGB"):
    Image.new("RGB", (40, 60), "red").convert(mode).save(file := io.BytesIO(), format)
    data = base64.encodebytes(file.getvalue()).decode()
    return svg(f'<image {BOX} xlink:href="data:{media_type};base64,{data}"/>')


RED_BOXES = {
    "Figma's wide colour": rect(
        'fill="blue" style="fill:blue;fill:color(display-p3 .918 .2 .139)"'
    ),
    "oklch": rect('fill="oklch(62.8% .2577 29.23)"'),
    "lab": rect('fill="lab(54.29 80.8 69.9)"'),
    "hwb": rect('fill="hwb(0 0% 0%)"'),
    "rgb with a slash": rect('fill="rgb(255 0 0 / 100%)"'),
    "hsl with an angle": rect('fill="hsl(1turn 100% 50%)"'),
    "draw.io's colour for two themes": rect('style="fill: light-dark(rgb(255, 0, 0), #eee)"'),
    "Fabric's own properties": rect(
        'style="fill:red;stroke:none;is-custom-font:none" vector-effect="non-scaling-stroke"'
    ),
    "a background of nothing": svg(RED, 'style="background: transparent none repeat scroll 0% 0%"'),
    "no background": svg(RED, 'style="background: none"'),
    "capitals": rect('style="FILL: RED"'),
    "currentcolor": rect('color="oklch(62.8% .2577 29.23)" fill="currentcolor"'),
    "a print colour": rect('fill="#f00 icc-color(FOGRA, 0, 1, 1, 0)"'),
    "a variable": rect('class="a"', ":root{--ink:red} .a{fill:var(--ink)}"),
    "a variable's fallback": rect('style="fill:var(--ink, var(--other, red))"'),
    "a variable in a colour": rect('style="--r:255;fill:rgb(var(--r),0,0)"'),
    "a variable on a copy": svg(
        f'<defs><rect id="a" {BOX} style="fill:var(--c)"/></defs><use href="#a" style="--c:red"/>'
    ),
    "a wide colour in a gradient": svg(
        '<linearGradient id="a"><stop stop-color="hwb(0 0% 0%)"/></linearGradient>'
        f'<linearGradient id="b" href="#a"/><rect {BOX} fill="url(\'#b\')"/>'
    ),
    "a newer selector": rect(css="rect:nth-child(1):not(.a){fill:red} rect:hover{fill:blue}"),
    "an important rule": rect('style="fill:blue"', "rect{fill:red!important}"),
    "a dark theme": rect(css="*{fill:red} @media (prefers-color-scheme: dark){*{fill:#fff}}"),
    "a rule for screens": rect(css="@media screen{rect{fill:red}}"),
    "an unused rule": rect('fill="red"', ".other{filter:blur(3px)}"),
    "geometry in CSS": svg('<rect fill="red" style="x:20px;y:20px;width:40px;height:60px"/>'),
    "a CSS transform": svg(
        '<rect width="60" height="40" fill="red" '
        'style="transform:translateX(60px) translate(0, 20px) rotate(90deg)"/>'
    ),
    "a missing clip path": rect('fill="red" clip-path="url(#gone)"'),
    "properties that are null": rect('fill="red" stroke="null" stroke-dasharray="null" opacity=""'),
    "a size for a web page": svg(RED, 'width="10rem" style="flex:none;vertical-align:middle"'),
    "Inkscape's properties": rect(
        'style="font-variant-caps:normal;-inkscape-font-specification:Sans;solid-color:#000;'
        'fill:red;marker:none;vector-effect:none;enable-background:accumulate;paint-order:normal"'
    ),
    "Inkscape's own elements": svg(f'<s:view xmlns:s="urn:s"><s:grid/></s:view><metadata/>{RED}'),
    "Illustrator's switch": svg(
        '<switch><foreignObject requiredExtensions="http://ns.adobe.com/AdobeIllustrator/10.0/">'
        f'<i:pgfRef xmlns:i="urn:i"/></foreignObject><g>{RED}</g></switch>'
    ),
    "Illustrator's entities": '<!DOCTYPE svg [<!ENTITY st0 "fill:red;">]>' + rect('style="&st0;"'),
    "Photoshop's media type": embedded("img/png", "PNG"),
    "a JPEG called a PNG": embedded("image/png", "JPEG"),
    "a CMYK JPEG": embedded("image/jpeg", "JPEG", "CMYK"),
    "a GIF": embedded("image/gif", "GIF"),
    "text on a hidden layer": svg(f'<g style="display:none"><text>draft</text></g>{RED}'),
    "text hidden by a class": svg(
        f'<style>.a{{visibility:hidden}}</style><g class="a"><text>draft</text></g>{RED}'
    ),
    "text that nothing uses": svg(f'<defs><text id="a">draft</text></defs>{RED}'),
    "an empty text box": svg(f"<text><tspan/></text>{RED}"),
    "a hidden picture to trace": svg(f'<image display="none" href="scan.png"/>{RED}'),
    "a definition on a hidden layer": svg(
        '<g display="none" color="hwb(0 0% 0%)"><linearGradient id="a">'
        f'<stop stop-color="currentColor"/></linearGradient></g><rect {BOX} fill="url(#a)"/>'
    ),
    "a clip path under a rule": svg(
        f'<style>.a{{clip-path:url("#c")}}</style><clipPath id="c"><rect {BOX}/></clipPath>'
        '<rect class="a" width="100" height="100" fill="red"/>'
    ),
    "a filter with a space in its id": svg(
        '<filter id="a b"><feFlood flood-color="red"/>'
        '<feComposite in2="SourceAlpha" operator="in"/>'
        f'</filter><rect {BOX} filter="url(#a%20b)"/>'
    ),
    "a mirrored picture": svg(RED.replace('x="20"', 'x="40"'), 'transform="scale(-1, 1)"'),
    "a size in ems": svg(
        '<rect x="2em" y="2em" width="4em" height="6em" font-size="10" fill="red"/>'
    ),
    "a link": svg(f'<a href="page.html">{RED}</a>'),
    **{
        encoding: (
            f'<?xml version="1.0" encoding="{encoding}"?>' + svg(f'<g id="{layer}">{RED}</g>')
        ).encode(encoding)
        for encoding, layer in [
            ("Shift_JIS", "レイヤー"),
            ("GB2312", "图层"),
            ("iso-8859-1", "é"),
            ("UTF-16", "слой"),
        ]
    },
}


@pytest.fixture
def save(tmp_path):
    def save(source):
        (tmp_path / "a.svg").write_bytes(source if isinstance(source, bytes) else source.encode())
        return tmp_path / "a.svg"

    return save


@pytest.mark.parametrize("kind", RED_BOXES)
def test_each_way_to_write_a_red_box_draws_it(save, kind):
    expected = Image.new("RGBA", (SIDE, SIDE))
    ImageDraw.Draw(expected).rectangle((20, 20, 59, 79), "red")
    drawn = Image.open(io.BytesIO(rasterise(save(RED_BOXES[kind]), SIDE)))
    assert np.abs(np.asarray(drawn, int) - expected).max() < 5


def test_a_background_in_css_is_drawn(save):
    drawn = open_picture(save(svg(RED, 'style="background:#00f"')))
    assert (drawn.getpixel((5, 5)), drawn.getpixel((400, 500))) == (
        (0, 0, 255, 255),
        (255, 0, 0, 255),
    )


COPIES = f'<defs><rect id="a" {BOX} style="fill:var(--c)"/></defs>'
DOUBLING = "".join(f"--v{n}:var(--v{n + 1}) var(--v{n + 1}) var(--v{n + 1});" for n in range(15))
REFUSED = [
    ("<foreignObject>", svg(f"{RED}<foreignObject><div {XHTML}>AB</div></foreignObject>")),
    ("<meshgradient>", svg(f'<meshgradient id="m"/><rect {BOX} fill="url(#m)"/>')),
    ("<animate>", svg(f'<rect {BOX}><animate attributeName="x" to="9"/></rect>')),
    ("<script>", svg(f"{RED}<script>draw()</script>")),
    ("<star>", svg(f"{RED}<star/>")),
    ("has text", svg('<defs><text id="a">A</text></defs><use href="#a"/>')),
    ("has text", svg(f'<mask id="m"><text>A</text></mask><rect {BOX} mask="url(#m)"/>')),
    ("has text", svg('<g visibility="hidden"><text visibility="visible">A</text></g>')),
    ("fill: color-mix(", rect('fill="color-mix(in srgb, red, blue)"')),
    ("fill: url(other.svg#a)", rect('fill="url(other.svg#a)"')),
    ("variable --ink", rect('style="fill:var(--ink)"')),
    ("variable --a", rect('style="--a:var(--a);fill:var(--a)"')),
    ("grow without end", rect(f'style="{DOUBLING}--v15:{"x" * 999};fill:var(--v0)"')),
    ("differ", svg(f'{COPIES}<use href="#a" style="--c:red"/><use href="#a" style="--c:tan"/>')),
    ("clip-path: circle(", rect(css="rect{clip-path:circle(40%)}")),
    ("mask-image:", rect(css="g{mask-image:linear-gradient(red, transparent)}")),
    ("rotate: 45deg", rect('style="rotate:45deg"')),
    ("transform: rotate(1rad)", rect('style="transform:rotate(1rad)"')),
    ("transform-box:", rect('style="transform:scale(2);transform-box:fill-box"')),
    ("stroke-width: calc(", rect('stroke="red" stroke-width="calc(1px + 1px)"')),
    ("r: 2rem", svg('<circle r="2rem"/>')),
    ("d: path(", svg("<path style=\"d:path('M0 0H9V9Z')\"/>")),
    ("non-scaling-stroke", rect('stroke="red" vector-effect="non-scaling-stroke"')),
    ("pathLength", rect('stroke="red" stroke-dasharray="1" pathLength="4"')),
    ("@import", rect(css="@import 'theme.css';")),
    ("@media (min-width: 9px)", rect(css="@media (min-width: 9px){rect{fill:red}}")),
    ("nested CSS", rect(css="g{rect{fill:red}}")),
    ("another file", '<?xml-stylesheet href="theme.css"?>' + svg(RED)),
    ("another file", ('<?xml-stylesheet href="theme.css"?>' + svg(RED)).encode("utf-16")),
    ("links to another", svg('<use href="icons.svg#a"/>')),
    ("embeds a picture", svg(f'{RED}<image {BOX} href="data:image/png;base64,AAAA"/>')),
    ("(mismatched tag: line 1", svg("<g>")),
]


@pytest.mark.parametrize(("cause", "source"), REFUSED, ids=[cause for cause, _ in REFUSED])
def test_what_resvg_would_skip_is_refused_by_name(save, cause, source):
    with pytest.raises(InputError, match=r"a\.svg") as refusal:
        open_picture(save(source))
    assert cause in str(refusal.value)
