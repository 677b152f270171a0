"""Fonts for labels in scripts that matplotlib's own font lacks, such as Chinese."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font, StyleFlags
from matplotlib.text import Text

from trompe.io.words import first_few

TRUETYPE_MAXP = (1, 0)
"""The version of the table `maxp` in a font with TrueType outlines."""


@contextmanager
def fonts_for(figure: Figure, file_name: str) -> Iterator[None]:
    """Gives the figure's labels installed fonts to fall back on, and says what none can draw."""
    labels = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    characters = frozenset("".join(text.get_text() for text in labels).replace("\n", ""))
    fonts, lacking = _fallbacks(characters)
    for text in labels:
        text.set_fontfamily([*text.get_fontfamily(), *(font.family_name for font in fonts)])
    if lacking:
        print(
            f"Warning: no installed font has {first_few(sorted(lacking))}, so {file_name} shows "
            "boxes. Install one that does, such as Noto Sans CJK. The page and the SVG use the "
            "reader's fonts.",
            file=sys.stderr,
        )
    # matplotlib's Type 42 declares every font as TrueType, which makes the PDF invalid for others.
    embedding = rc_context({} if all(map(_is_truetype, fonts)) else {"pdf.fonttype": 3})
    with embedding, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
        yield


@cache
def _fallbacks(characters: frozenset[str]) -> tuple[list[FT2Font], frozenset[str]]:
    """The fonts that draw what the usual one can't, and the characters that are left."""
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    fonts, lacking = list[FT2Font](), _lacking(usual, characters)
    # matplotlib's own list is cached on disk, and misses fonts that were installed since.
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        with suppress(OSError, RuntimeError):  # damaged, or a bitmap font
            font = FT2Font(path)
            if font.style_flags == StyleFlags.NORMAL and _lacking(font, lacking) != lacking:
                font_manager.fontManager.addfont(path)
                fonts.append(font)
                lacking = _lacking(font, lacking)
    return fonts, lacking


def _lacking(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(one for one in characters if not font.get_char_index(ord(one)))


def _is_truetype(font: FT2Font) -> bool:
    table = font.get_sfnt_table("maxp")
    return table is not None and table["version"] == TRUETYPE_MAXP
