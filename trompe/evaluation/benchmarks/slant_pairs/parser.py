"""The side that a reply calls steeper.

A sentence counts only if all of it has one of a few known forms. "Flatter" is not among them,
since a steeper plane has flatter dots.
"""

import re
from functools import lru_cache

from trompe.evaluation.scoring.statements import MAX_SENTENCE, sentences_of
from trompe.evaluation.scoring.text import WORDS, any_of, plain_text, without_thoughts

SIDES = ("left", "right")

_THING = any_of("one side surface plane board image picture panel half texture pattern")
_TILTED = any_of("steep slanted tilted inclined sloped angled")
_LEANS = rf"(?:{_TILTED}|leaning|leans|slants|tilts|slopes)(?: back| backwards?| away)?"
_SLANT = any_of("slant tilt slope incline inclination angle")
_HEDGE = any_of(
    "probably likely most clearly definitely slightly much somewhat noticeably significantly "
    "a_bit a_little also indeed"
)

_AGREEMENT = re.compile(
    r"\b(?:(?:you|that|this|it|i)(?: are| is| am|'re|'s|'m)|all|sounds|seems|looks)"
    r"(?: \w+ly| quite)? right\b(?!-)"
)
_RIGHT_ANSWER = re.compile(r"\bright(?= (?:answer|choice|option)\b)")
_SIDE = re.compile(r"(?<![\w-])(left|right)(?:[- ]hand|most)?(?![\w-])")
_MORE = re.compile(
    rf"\b(?:(?:steeper|greater|larger|higher) {_SLANT}|steeper|steepest|more steeply {_TILTED}"
    rf"|{_LEANS} (?:more|further|farther)(?: steeply)?|more {_TILTED})\b"
)
_LESS = re.compile(
    rf"\b(?:(?:shallower|gentler|smaller|lower) {_SLANT}|shallower|gentler|less steeply {_TILTED}"
    rf"|{_LEANS} less(?: steeply)?|less {_TILTED})\b"
)

_IS = rf"(?:{_HEDGE} )*(?:(?:is|has|appears|seems|looks|to|be|have|{_HEDGE}) )*"
_LEAD = "(?:{} )*".format(
    any_of(
        "MARK i i'd i'll would will think believe say guess choose pick that it it's is seems "
        "appears looks like my final correct choice so because since therefore thus hence "
        "overall yes sure ok okay probably likely most maybe perhaps the , : - ("
    )
)
_PLACE = rf"(?:the )?(?:(?:(?:textured |dotted )?{_THING} )?on the )?{{}}(?: {_THING}){{{{0,2}}}} "
_NAMED, _OTHER = _PLACE.format(r"¤(?P<side>\w+)"), _PLACE.format(r"(?:¤(?!(?P=side))\w+|other)")
_RANK = rf"(?:the |a )?(?:{_HEDGE} )*(?P<rank>MORE|LESS) (?:{_THING} )?"
_FROM = r"(?:back |away )?(?:(?:from|relative to) (?:you|the (?:viewer|camera|\w+ plane)) )?"
_REASON = r"(?:, )?(?:as|based|due|judging|given|with) .*"
_BARE = re.compile(rf" {_LEAD}{_NAMED}(?:[,!)] )*")
_STATEMENTS = [
    re.compile(rf" {_LEAD}{form}(?:[,!)] )*(?P<reason>{_REASON})?")
    for form in (
        rf"{_NAMED}{_IS}(?:the one that {_IS})?{_RANK}{_FROM}(?:(?:than|compared to) {_OTHER})?",
        rf"(?:{_THING} (?:that|which|with) {_IS})?{_RANK}{_FROM}(?:: |{_IS}){_NAMED}",
    )
]
_UNSURE = re.compile(
    rf" (?:{any_of(WORDS['doubt'])}|same|equal\w*|identical|similar\w*|neither|tie|unsure|unclear"
    r"|uncertain|unable|impossible|cannot|can't|not sure|don't know|hard to|let me|let's) "
)
_RANKS_A_SIDE = re.compile(r"(?=.*(?:¤| other | first | second )).* (?:MORE|LESS) ")
_NEGATION = re.compile(rf" {any_of(WORDS['negation'].replace(' than', ''))} ")
_RETRACTION = re.compile(rf" {any_of(WORDS['retraction'])} |(?: but | however ).*¤")


@lru_cache(maxsize=10_000)
def steeper_in(reply: str, synonyms: tuple[tuple[str, str], ...] = ()) -> str | None:
    """Reads which side a reply calls steeper.

    Args:
        reply: What the observer said.
        synonyms: A user's other names, each with its side.

    Returns:
        "left" or "right". None if the reply is unsure, names both, or only denies one.

    Example:
        >>> steeper_in("The left one is less steep.")
        'right'
    """
    sentences = _sentences(reply, synonyms)
    marks = [place for place, sentence in enumerate(sentences) if " MARK " in sentence]
    if marks and not _verdict(sentences[marks[0]], may_be_bare=True):
        return None
    sentences, sides = sentences[marks[0] if marks else 0 :], set[str]()
    for place, sentence in enumerate(sentences):
        # Between other sentences, a side alone is a heading.
        may_be_bare = place in (0, len(sentences) - 1) or " MARK " in sentence
        if sides and _RETRACTION.match(sentence):
            return None
        if side := _verdict(sentence, may_be_bare):
            sides.add(side)
        elif _UNSURE.search(sentence) or _RANKS_A_SIDE.match(sentence[:MAX_SENTENCE]):
            return None
    return sides.pop() if len(sides) == 1 else None


def _sentences(reply: str, synonyms: tuple[tuple[str, str], ...]) -> list[str]:
    text = plain_text(without_thoughts(reply))
    text = _AGREEMENT.sub("yes", _RIGHT_ANSWER.sub("correct", text))
    for name, side in synonyms:
        text = re.sub(rf"(?<!\w){re.escape(plain_text(name))}(?!\w)", side, text)
    text = _LESS.sub("LESS", _MORE.sub("MORE", _SIDE.sub(r"¤\1", text)))
    # "Not the left, but the right" leaves a sentence that starts with "but".
    first, *rest = sentences_of(text) or [""]
    return [first.removeprefix(" but") if first.startswith(" but ") else first, *rest]


def _verdict(sentence: str, may_be_bare: bool) -> str | None:
    if len(sentence) > MAX_SENTENCE or _UNSURE.search(sentence) or _NEGATION.search(sentence):
        return None
    if may_be_bare and (bare := _BARE.fullmatch(sentence)):
        return bare["side"]
    for form in _STATEMENTS:
        if (said := form.fullmatch(sentence)) and not re.search("MORE|LESS", said["reason"] or ""):
            return SIDES[SIDES.index(said["side"]) ^ (said["rank"] == "LESS")]
    return None
