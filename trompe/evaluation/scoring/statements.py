"""Which candidate a reply commits to: the one that it marks, or the only one that it states.

Candidates are slots such as ¤3, and a sentence is its words with a space on each side. Only the
words of words.toml can assert a candidate, so an unfamiliar phrase or language is left unread.
"""

import re
from collections.abc import Collection

from trompe.evaluation.scoring.text import WORDS, any_of, rewritten

OPENING, PLAIN, TOPICAL = 1, 2, 3
"""How firm a claim is: "A cat on a wall", "I see a cat", and "The rocks form a cat"."""
MAX_SENTENCE = 500  # characters; a longer one asserts nothing, which keeps the time linear

_END = re.compile(r"[.;](?!\w)|(?<=[?!])\s|(?<!:)\n| [-\u2014] |\b(?=(?:but|because|since|so)\b)")
_WORD = re.compile(r"¤?\w+(?:'\w+)?|[-,:()?!=<>≤≥≠/%\u2014❌✗]")
_EMPTY = re.compile(rf" (?:{any_of(WORDS['bare'])} |MARK )*")
_BARE = re.compile(rf" (?!\()(?:{any_of(WORDS['bare'])} |¤\w+ )*")
_RETRACTION = re.compile(
    rf" {any_of(WORDS['retraction'])} |(?=.*¤).* {any_of(WORDS['correction'])} "
)


def sentences_of(text: str) -> list[str]:
    """From the first "Final answer:" on, if there is one."""
    parts = _END.split(rewritten(text, "marks").split("FINAL\n", 1)[-1])
    found = (" ".join(["", *_WORD.findall(part), ""]) for part in parts)
    return [sentence for sentence in found if not _EMPTY.fullmatch(sentence)]


def among(sentences: list[str], slots: Collection[str]) -> set[str]:
    return {word for sentence in sentences for word in sentence.split() if word in slots}


class Subject:
    """The grammar of statements about one subject of words.toml."""

    def __init__(self, name: str) -> None:
        self._label, lists = f" {name.upper()} ", WORDS | WORDS[name]
        self.words = " ".join(lists[kind] for kind in ("bare", "plain", "topic", "link", "own"))
        parts = {kind: f"(?:{any_of(some)} )" for kind, some in lists.items() if type(some) is str}
        parts["known"] = rf"(?:{any_of(self.words)} |¤\w+ |X )"
        parts["tie"] = "(?:(?:^ | {joint})(?>{known}*?{topic})| {link})".format(**parts)
        parts["clause"] = r"(?:(?!{pause})\S+ )*".format(**parts)
        parts["end"] = (
            r"(?:{known}*+$|(?={pause}|{continuation})(?!(?:,|and) an? )"
            r"(?!(?:(?!{pause}|which |that |and |as )\S+ )*{verb}))"
        ).format(**parts)
        grammar = (
            " {doubt}| {negation}{clause}X |X {clause}{negation}"
            "| {circumstance}{bare}*X (?!{suffix})",
            "^ {known}*X (?!.* (?:{topic}|{link})|, (?!{known}|{continuation})){end}",
            "^ {known}*X {known}*+$",
            "{tie}{known}*X {end}|(?:^ | {known})X {suffix}",
            # Something outside the classes is the answer: "Rabbit", or "The trees form a rabbit".
            r"^ (?!{known})\S+ $|{tie}(?:{plain}|{topic})*an? {own}*+(?!{known})\S",
        )
        self._denied, *self._claims, self._other = (re.compile(g.format(**parts)) for g in grammar)

    def claim(self, sentence: str, slots: Collection[str]) -> int:
        """How firmly the sentence asserts one of these candidates, or 0."""
        text = re.sub(r"¤\w+", lambda slot: "X" if slot[0] in slots else slot[0], sentence)
        if " X " not in text or len(text) > MAX_SENTENCE or self._denied.search(text):
            return 0
        return max((n for n, form in enumerate(self._claims, 1) if form.search(text)), default=0)

    def deciding(self, sentences: list[str], slots: Collection[str]) -> list[str]:
        """The sentences that give an answer as such, marked or bare at either end, or else all."""
        strong = [n for n, sentence in enumerate(sentences) if " MARK " in sentence]
        marks = strong or [n for n, sentence in enumerate(sentences) if self._label in sentence]
        bare = [n for n, s in enumerate(sentences) if _BARE.fullmatch(s) and among([s], slots)]
        if not marks and not {0, len(sentences) - 1} & {*bare}:
            return sentences
        places = sorted({*marks, *(n for n in bare if not marks or n > marks[0])})
        chosen, later = [sentences[n] for n in places], sentences[places[-1] + 1 :]
        rivals = set() if strong else {*slots} - among(chosen, slots)
        if any(_RETRACTION.match(one) or self.claim(one, rivals) >= PLAIN for one in later):
            return []
        return chosen if among(chosen[-1:], slots) else chosen[-1:]

    def stated(self, sentences: list[str], slots: Collection[str], least: int = 0) -> str:
        """The only candidate in these sentences, if one asserts it and none disputes it, or ""."""
        found, claims = among(sentences, slots), [self.claim(one, slots) for one in sentences]
        if len(found) != 1 or (best := max(claims)) < max(least, OPENING):
            return ""
        place = claims.index(best)
        others = sentences[: place if best == TOPICAL else None] if self._label == " SHAPE " else []
        disputed = any(self._other.search(one[:MAX_SENTENCE]) for one in others)
        retracted = any(map(_RETRACTION.match, sentences[place + 1 :]))
        return "" if disputed or retracted or (best == OPENING and place) else found.pop()
