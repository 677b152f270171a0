"""Applies the CSS cascade, which resvg implements only in part."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2  # type: ignore[import-untyped]
import tinycss2  # type: ignore[import-untyped]

from trompe.generators.svg.properties import ATTRIBUTES, Style, UnsupportedError

MAX_VALUE_LENGTH = 10_000  # variables that each repeat the next would fill the memory
MAX_VARIABLE_DEPTH = 16
SKIPPED_RULES = ("charset", "font-face", "keyframes", "-webkit-keyframes", "namespace", "page")
BACKGROUND_DEFAULTS = ("none", "repeat", "scroll", "0%")
MEDIA = {
    "all": True,
    "screen": True,
    "(prefers-color-scheme:light)": True,
    "print": False,
    "(prefers-color-scheme:dark)": False,
}


def cascade(root: Element) -> dict[Element, Style]:
    """Each element's own properties, from its attributes, the style sheets and its `style`."""
    matcher = cssselect2.Matcher()
    for sheet in root.iterfind(".//{*}style"):
        if _applies(sheet.get("media", "all")):
            _add_rules(matcher, "".join(sheet.itertext()))
    styles = {}
    for node in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        element = node.etree_element
        blocks = [block for _, _, pseudo, block in matcher.match(node) if not pseudo]
        found = [one for block in (*blocks, element.get("style", "")) for one in _parsed(block)]
        style = {name: value.strip() for name, value in element.items() if name in ATTRIBUTES}
        for declaration in sorted(found, key=lambda one: one.important):
            name = declaration.name if declaration.name[:2] == "--" else declaration.lower_name
            tokens = [token for token in declaration.value if token.type != "comment"]
            if name == "background":  # browsers write out all of its defaults
                name = "background-color"
                tokens = [token for token in tokens if token.serialize() not in BACKGROUND_DEFAULTS]
            for part in ("-start", "-mid", "-end") if name == "marker" else ("",):
                style[name + part] = tinycss2.serialize(tokens).strip()
        styles[element] = style
    return styles


def _add_rules(matcher: Any, css: Any) -> None:
    for rule in tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True):
        if rule.type == "error":
            raise UnsupportedError.of("a style sheet that is cut short")
        prelude = tinycss2.serialize(rule.prelude).strip()
        if rule.type == "qualified-rule":
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude)
            except cssselect2.SelectorError:
                raise UnsupportedError.of(f"the selector {prelude}") from None
            for selector in selectors:
                matcher.add_selector(selector, rule.content)
        elif rule.lower_at_keyword == "media":
            if _applies(prelude):
                _add_rules(matcher, rule.content or "")
        elif rule.lower_at_keyword not in SKIPPED_RULES:
            raise UnsupportedError.of(f"the CSS rule @{rule.at_keyword}")


def _applies(query: str) -> bool:
    if (applies := MEDIA.get("".join(query.lower().split()))) is None:
        raise UnsupportedError.of(f"@media {query}")
    return applies


def _parsed(block: Any) -> Iterator[Any]:
    for item in tinycss2.parse_blocks_contents(block, skip_comments=True, skip_whitespace=True):
        if item.type == "declaration":
            yield item
        elif item.type != "error":  # browsers skip those too
            raise UnsupportedError.of("nested CSS rules")


def substituted(value: str, variables: Style, within: tuple[str, ...] = ()) -> str:
    """The value with each `var()` replaced. `within` names the variables being replaced."""
    if "var(" not in value.lower():
        return value
    text = ""
    for token in tinycss2.parse_component_value_list(value):
        if token.type != "function":
            text += token.serialize()
        elif token.lower_name != "var":
            arguments = substituted(tinycss2.serialize(token.arguments), variables, within)
            text += f"{token.name}({arguments})"
        else:
            name, comma, fallback = map(
                str.strip, tinycss2.serialize(token.arguments).partition(",")
            )
            if name in variables and name not in within and len(within) < MAX_VARIABLE_DEPTH:
                text += substituted(variables[name], variables, (*within, name))
            elif comma:
                text += substituted(fallback, variables, within) or " "
            else:
                raise UnsupportedError(
                    f"uses the CSS variable {name} and doesn't define it; give its value instead"
                )
        if len(text) > MAX_VALUE_LENGTH:
            raise UnsupportedError.of("CSS variables that grow without end")
    return text
