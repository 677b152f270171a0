"""Visits the elements that a browser would draw, and rewrites each in a form that resvg knows."""

import re
from xml.etree.ElementTree import Element

from trompe.generators.svg import properties
from trompe.generators.svg.links import checked_link
from trompe.generators.svg.properties import LINK, Style, UnsupportedError, plain_id, rewritten
from trompe.generators.svg.styles import cascade, substituted

SVG = "{http://www.w3.org/2000/svg}"
XHTML = "http://www.w3.org/1999/xhtml"
XLINK_HREF = "{http://www.w3.org/1999/xlink}href"

SHAPES = {"path", "rect", "circle", "ellipse", "line", "polyline", "polygon"}
TEXTS = {"text", "flowRoot"}
DRAWN = re.compile(
    "|".join(SHAPES) + "|svg|g|a|switch|use|image|stop|fe(Blend|ColorMatrix|ComponentTransfer|"
    "Composite|ConvolveMatrix|(Diffuse|Specular)Lighting|DisplacementMap|(Distant|Point|Spot)Light|"
    "DropShadow|Flood|Func[RGBA]|GaussianBlur|Image|Merge|MergeNode|Morphology|Offset|Tile|"
    "Turbulence)"
)
DEFINITIONS = {
    *("symbol", "clipPath", "mask", "marker", "pattern", "filter"),
    *("linearGradient", "radialGradient"),
}
"""These are drawn only where something refers to them."""
UNSEEN = {
    *("", "defs", "style", "script", "title", "desc", "metadata"),
    *("view", "font", "font-face", "color-profile"),
}
ANIMATIONS = {"animate", "animateColor", "animateMotion", "animateTransform", "set", "discard"}
CONDITIONS = {"systemLanguage", "requiredFeatures", "requiredExtensions"}
REPLACED = properties.ATTRIBUTES - {"display"} | CONDITIONS
MAX_DRAWN = 500_000  # nested <use> elements multiply
INHERITED = re.compile("--.*|visibility|color|stroke|stroke-dasharray")
"""The inherited properties that we need to track. resvg handles the others."""


def simplify(root: Element, max_depth: int) -> None:
    """Rewrites the tree in place. `max_depth` limits the nesting, references included."""
    for element in root.iter():
        element.tag = element.tag if element.tag.startswith("{") else SVG + element.tag
    if root.tag != f"{SVG}svg":
        raise SyntaxError("the root element is not <svg>")
    for element in root.iter():
        if _name(element) in ANIMATIONS or (_name(element) == "script" and _has_content(element)):
            raise UnsupportedError.of(f"<{_name(element)}>")
    Drawing(root, max_depth).visit(root, {}, 0)


def _name(element: Element) -> str:
    """The tag without its namespace, or "" for an editor's private element."""
    return element.tag.removeprefix(SVG) if element.tag.startswith(SVG) else ""


def _has_content(element: Element) -> bool:
    return bool("".join(element.itertext()).strip() or element.findall(".//{*}tref"))


class Drawing:
    """One pass over a tree, along its children and its references."""

    def __init__(self, root: Element, max_depth: int) -> None:
        self.root, self.max_depth, self.styles = root, max_depth, cascade(root)
        self.parents = {child: parent for parent in root.iter() for child in parent}
        self.by_id: dict[str, Element] = {}
        for element in root.iterfind(".//*[@id]"):
            element.set("id", id := plain_id(element.attrib["id"]))
            self.by_id.setdefault(id, element)
        self.visited: set[tuple[Element, frozenset[tuple[str, str]]]] = set()
        self.written: dict[Element, Style] = {}
        # resvg opens any file that an href names, so only those that we check are put back.
        self.links = {one: one.get("href", one.get(XLINK_HREF, "")).strip() for one in root.iter()}
        for element in root.iter():
            for key in [key for key in element.attrib if key.endswith("href")]:
                del element.attrib[key]
            if element.tag.rpartition("}")[2] == "style":
                element.clear()

    def visit(self, element: Element, inherited: Style, depth: int) -> None:
        """Checks and rewrites an element that is drawn, and all that it draws."""
        if (key := (element, frozenset(inherited.items()))) in self.visited:
            return
        self.visited.add(key)
        if depth > self.max_depth or len(self.visited) > MAX_DRAWN:
            raise UnsupportedError("has too many elements, or copies of copies; export a PNG")
        name, (own, passed) = _name(element), self._style(element, inherited)
        is_off = own.get("display", "").lower() == "none" and name not in DEFINITIONS
        element.attrib.pop("style", None)
        if is_off or not _passes_conditions(element):
            element.set("display", "none")
            return
        element.set("display", "inline")
        if name in TEXTS or name == "foreignObject":
            self._refuse_if_seen(element, passed)
            return
        if not (DRAWN.fullmatch(name) or name in DEFINITIONS):
            raise UnsupportedError.of(f"<{name}>")
        written = self._write(element, own, passed)
        targets = [link[1] for value in written.values() if (link := LINK.match(value))]
        if href := self.links[element] if name != "a" else "":
            element.set("href", href := checked_link(name, href))
            targets += [href[1:]] if href.startswith("#") else []
        for target in (self.by_id[id] for id in targets if id in self.by_id):
            is_copied = name == "use" and target is self.by_id.get(href[1:])
            self.visit(target, passed if is_copied else self._inherited_by(target), depth + 1)
        skipped = UNSEEN | DEFINITIONS
        children = [child for child in element if _name(child) not in skipped]
        if name == "switch":
            children = [child for child in children if _passes_conditions(child)][:1]
            element[:] = children + [one for one in element if _name(one) in skipped]
        for child in children:
            self.visit(child, passed, depth + 1)

    def _style(self, element: Element, inherited: Style) -> tuple[Style, Style]:
        """The element's own properties, and those that it passes on."""
        own = {
            name: value
            for name, value in self.styles[element].items()
            # Some editors write "null" for a property that isn't set.
            if value not in ("", "null") and not (value == "inherit" and INHERITED.fullmatch(name))
        }
        if own.get("color", "").lower() == "currentcolor":
            del own["color"]
        return own, inherited | {name: own[name] for name in own if INHERITED.fullmatch(name)}

    def _inherited_by(self, element: Element) -> Style:
        """A definition inherits from its own ancestors, even if they are not drawn."""
        if (parent := self.parents.get(element)) is None:
            return {}
        own, passed = self._style(parent, self._inherited_by(parent))
        if parent not in self.written:
            self._write(parent, own, passed)
        return passed

    def _write(self, element: Element, own: Style, passed: Style) -> Style:
        """Replaces the element's styles with attributes that resvg knows."""
        own = {name: own[name] for name in own if not properties.is_harmless(name)}
        own = {name: substituted(value, passed) for name, value in own.items()}
        own = _effective_style(own, element, passed, is_root=element is self.root)
        written = {
            name: value if value == "inherit" else rewritten(name, value)
            for name, value in own.items()
        }
        if self.written.setdefault(element, written) != written:
            raise UnsupportedError.of("CSS variables that differ between copies made by <use>")
        for name in ("clip-path", "mask", "filter"):
            # Browsers draw the element as if it had none, and resvg may leave it out.
            if (link := LINK.match(written.get(name, ""))) and link[1] not in self.by_id:
                written = written | {name: "none"}
        in_style = [
            f"{name}:{written[name]}" for name in ("isolation", "mix-blend-mode") if name in written
        ]
        kept = {key: value for key, value in element.items() if key not in REPLACED}
        element.attrib = kept | written | {"style": ";".join(in_style)}
        return written

    def _refuse_if_seen(self, element: Element, passed: Style) -> None:
        is_hidden = all(
            self.styles[one].get("visibility", passed.get("visibility")) in ("hidden", "collapse")
            for one in element.iter()
        )
        if not is_hidden and _name(element) in TEXTS and _has_content(element):
            raise UnsupportedError("has text, which depends on fonts; convert it to paths")
        if not is_hidden and _name(element) == "foreignObject" and len(element):
            raise UnsupportedError.of("<foreignObject>")


def _effective_style(own: Style, element: Element, passed: Style, *, is_root: bool) -> Style:
    """The properties and geometric attributes, except those with no effect on this element."""
    name = _name(element)
    is_stroked = name in SHAPES and passed.get("stroke", "none") != "none"
    if (
        is_stroked
        and element.get("pathLength")
        and passed.get("stroke-dasharray", "none") != "none"
    ):
        raise UnsupportedError.of("pathLength with stroke-dasharray")
    unused = {"background-color", "display"}
    unused |= set() if is_stroked else {"vector-effect"}
    unused |= {"-webkit-transform"} if "transform" in own else {"transform-box", "transform-origin"}
    # In CSS, these size only the elements that have such attributes.
    unused |= set() if name in (*SHAPES - {"path"}, "image") else properties.GEOMETRY
    style = {key: value for key, value in own.items() if key not in unused}
    geometry = {
        key: value.strip()
        for key, value in element.items()
        if key in properties.GEOMETRY and value not in ("", "auto")
    }
    if not is_root:
        return style if name.startswith("fe") else geometry | style
    for key in ("width", "height"):
        if not re.fullmatch(properties.LENGTH, element.get(key, "")):
            element.attrib.pop(key, None)
    # A browser transforms the outermost element on the page, about its centre.
    if "transform-origin" in style or "translate" in style.get("transform", ""):
        raise UnsupportedError.of("a transform that moves the outermost <svg>")
    style["transform-origin"] = _centre(element.get("viewBox", ""))
    background = own.get("background-color")
    return style | {"background-color": background} if background else style


def _centre(view_box: str) -> str:
    box = [float(number) for number in re.findall(properties.NUMBER, view_box)]
    return f"{box[0] + box[2] / 2} {box[1] + box[3] / 2}" if len(box) == 4 else "center"


def _passes_conditions(element: Element) -> bool:
    """Whether an English browser would draw the element. Browsers ignore requiredFeatures."""
    languages = re.split(r"[\s,-]+", element.get("systemLanguage", "en"))
    return "en" in languages and element.get("requiredExtensions", XHTML) == XHTML
