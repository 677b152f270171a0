"""A reply as plain text in lower case, without its thoughts, Markdown, LaTeX or JSON."""

import re
import tomllib
import unicodedata
from pathlib import Path

WORDS, _REWRITES, SYNONYMS = (
    tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
    for name in ("words", "rewrites", "synonyms")
)
_UNITS = WORDS["units"].split()
_LARGER = [f"{ten} {unit}".strip() for ten in WORDS["tens"].split() for unit in ["", *_UNITS[1:10]]]
NUMBERS = {word: str(number) for number, word in enumerate(_UNITS + _LARGER)}


def any_of(words: str) -> str:
    """A pattern for a list from words.toml."""
    return f"(?:{'|'.join(re.escape(word.replace('_', ' ')) for word in words.split())})"


_THOUGHT = rf"(?:\w{{1,12}}:)?{any_of(WORDS['thought'])}\|?[>\]▷]"
_THOUGHT_TAG = re.compile(
    rf"(?i)(?P<end>[<\[◁]\|?(?:/|end_(?:of_)?){_THOUGHT}|{any_of(WORDS['thought_end'])})"
    rf"|[<\[◁]\|?(?:(?:begin|start)_(?:of_)?)?{_THOUGHT}|{any_of(WORDS['thought_start'])}"
)
_LOOKALIKES = str.maketrans("\u2010\u2011\u2012\u2013\u2019\u00ba\u02da\u3002\r", "----'°°.\n")


def without_thoughts(reply: str) -> str:
    """A thought that never opens began in the prompt, and one that never ends takes the rest."""
    kept, start, thinking = list[str](), 0, False
    for tag in _THOUGHT_TAG.finditer(reply):
        if not thinking:
            kept.append(reply[start : tag.start()])
            kept = [] if tag["end"] else kept
        start, thinking = tag.end(), not tag["end"]
    return "\n".join(kept if thinking else [*kept, reply[start:]]).strip()


def is_thinking(text: str) -> bool:
    """Whether `text` ends inside a thought."""
    return not without_thoughts(f"{text}\0").endswith("\0")


def spelling(label: str) -> str:
    """The same for labels that differ only in case and in what separates their words.

    A hyphen separates words only between two letters, so -1 and 1 stay apart.
    """
    separator = r"(?<=[^\W\d_])[\s_-]++(?=[^\W\d_])|(?<=[^\s_])[\s_]++(?=.)"
    return re.sub(separator, "_", label.strip().lower())


def plain_text(text: str) -> str:
    return rewritten(unicodedata.normalize("NFKC", text.translate(_LOOKALIKES)).lower(), "markup")


def rewritten(text: str, table: str) -> str:
    for pattern, replacement in _REWRITES[table].items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text.strip()
