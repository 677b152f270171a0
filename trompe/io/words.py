"""Phrases that messages and cards share."""

import difflib
import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A message that `name` is unknown, with the nearest known name or else all of them."""
    by_lower = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=1)
    if nearest:
        return f"unknown {what} {name!r}; did you mean {by_lower[nearest[0]]!r}?"
    return f"unknown {what} {name!r}; choose from {', '.join(by_lower.values())}"


def tidied(text: object) -> str:
    """The text with single spaces, and each accented letter as one code point (macOS uses two)."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "2,400 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Collection[str]) -> str:
    """The first four names and a count of the rest, such as "a, b, c, d and 12 more"."""
    first = [name if len(name) <= 24 else f"{name[:23]}…" for name in islice(names, 4)]
    more = len(names) - len(first)
    return ", ".join(first) + (f" and {more:,} more" if more else "")


def size_of(count: float) -> str:
    """A number of bytes with a unit, such as "40.8 MB"."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count / 1e3:.0f} kB"


def duration(seconds: float) -> str:
    """A rough length of time, such as "36 minutes"."""
    for unit, scale in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * scale:
            return counted(round(seconds / scale), unit)
    return counted(max(1, round(seconds)), "second")
