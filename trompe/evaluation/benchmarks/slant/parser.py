"""The signed slant that a reply commits to, in degrees. Concave is negative."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from trompe.evaluation.scoring.statements import Subject, among, sentences_of
from trompe.evaluation.scoring.text import NUMBERS, WORDS, any_of, plain_text, without_thoughts
from trompe.evaluation.trials import sign_of

_ANGLE, _CURVATURE = Subject("angle"), Subject("curvature")
_SIGNS = {"MINUS": -1, "PLUS": 1, "¤concave": -1, "¤convex": 1}
_IN_WORDS = re.compile(rf"\b({'|'.join(NUMBERS).replace(' ', '[- ]')})(?=[- ]?deg|°|\.?$)")
_NUMBER = r"(?:\d{1,9}(?:[.,]\d{1,20})?|\.\d{1,20})(?:e[-+]?\d\d?)?"
_UNIT = rf"(?:[- ]?{any_of(WORDS['degrees'])})?"
_MINUS = r"(?<![\w°-])-|− ?|(?<=[:=≈] )- |(?<=\bis )- |\b(?:minus|negative) "
# A dash that stands apart may be a minus, a bullet or a pause. "2 sides" is no angle.
_CANDIDATE = re.compile(
    rf"(?P<between>between )?(?:(?P<MINUS>{_MINUS})|(?P<PLUS>\+ ?|\b(?:plus|positive) )"
    rf"|(?P<EITHER>[-±\u2014] ?))?(?<![\w.])(?P<low>{_NUMBER}){_UNIT}"
    rf"(?:(?: ?[-~\u2014] ?|(?P<to> to |(?(between) and |(?!))))(?P<minus>[-−])?(?P<high>{_NUMBER})"
    rf"{_UNIT}|,? ?\(?(?:±|give or take|plus or minus) ?{_NUMBER}{_UNIT}\)?)?"
    r"(?!\w|[.,]\d|(?<=\d)(?: ?[%×]|-d\b| (?:px|percent|(?!is|as)[a-z]+s)\b))"
)
_MAYBE_CONCAVE = re.compile(any_of(WORDS["maybe_concave"]))
_FOLD = re.compile(rf" the (?:\w+ )?{any_of(WORDS['fold'])} ")


@lru_cache(maxsize=100_000)
def angle_in(reply: str, earlier: str = "") -> float | None:
    """None if the reply gives no angle, several, an impossible one, or contradicts itself.

    `earlier` is what the observer said before, which may give the sign of an unsigned number.
    """
    size, giving, sentences = _read(reply)
    if not size:
        return size
    written, before = among(giving, ("MINUS", "PLUS", "EITHER", "UNSIGNED")), _read(earlier)[2]
    signs, said = {_SIGNS[word] for word in written & _SIGNS.keys()}, _curvatures(giving)
    if not signs or len(written) > 1:
        said = said or _curvatures(sentences) or _curvatures(before)
        # A marked number has its own sign, even if the sign convention is recited around it.
        text = "".join(one for one in sentences + before if " would " not in one)
        recites = " MARK " in "".join(giving) and "¤convex" in text
        # Whatever another sentence says of the fold may be the sign, in words that we don't know.
        of_fold = any(_FOLD.match(one) for one in sentences if one not in giving)
        is_open = _MAYBE_CONCAVE.search(text) or (" MARK " not in text and of_fold)
        if not said and (written != {"UNSIGNED"} or (is_open and not recites)):
            return None
    signs = signs | said or {1}
    return signs.pop() * size if len(signs) == 1 else None


def staged_angle(about_sign: str, about_size: str) -> float | None:
    """The first reply gives the sign, and the second only the size."""
    (first, _, sentences), size = _read(about_sign), _read(about_size)[0]
    signs = _curvatures(_CURVATURE.deciding(sentences, ("¤concave", "¤convex")))
    if first == 0 or size is None or len(signs) != 1:
        return 0.0 if first == 0 else None
    return signs.pop() * size + 0.0


def graded_angle(weights: Mapping[str, float]) -> dict[str, Any]:
    """The mean magnitude, with the likelier sign.

    The mean of signed angles would shrink with doubt about the sign, and so look graded even if
    only the sign were seen.
    """
    angles: dict[float, float] = defaultdict(float)
    for reply, weight in weights.items():
        if (angle := angle_in(reply)) is not None:
            angles[angle] += weight
    if not (total := sum(angles.values())):
        return {"answer": None}
    size = sum(abs(angle) * weight for angle, weight in angles.items()) / total
    lean = sum(sign_of(angle) * weight for angle, weight in angles.items()) / total
    mode = max(angles, key=angles.__getitem__)
    return {"answer": -size if (lean or mode) < 0 else size, "convexity": lean, "mode": mode}


@lru_cache(maxsize=1000)
def _read(reply: str) -> tuple[float | None, list[str], list[str]]:
    """The angle without its sign, the sentences that give it, and all of the sentences."""
    sizes: dict[str, float | None] = {}

    def slot(match: re.Match[str]) -> str:
        """A range stands for its middle, unless it spans both signs or most of the scale."""
        low, high = (float((match[n] or match["low"]).replace(",", ".")) for n in ("low", "high"))
        spans_zero = match["to"] and not match["minus"] if match["MINUS"] else match["minus"]
        is_angle = max(low, high) <= 90 and abs(high - low) <= 30 and not spans_zero
        size = (low + high) / 2 if is_angle else None
        sizes[name := "¤" + re.sub(r"\W", "_", str(size))] = size
        return f" {next((s for s in ('MINUS', 'PLUS', 'EITHER') if match[s]), 'UNSIGNED')} {name} "

    text = plain_text(without_thoughts(reply))
    # A spreadsheet may write a negative number so, and a model a positive one.
    text = re.sub(rf"\A(?:\({_NUMBER}\)|{_NUMBER}-)\Z", "", text)
    text = _CANDIDATE.sub(slot, _IN_WORDS.sub(lambda m: NUMBERS[m[1].replace("-", " ")], text))
    text = re.sub(r"\b(?:concav(?:e|ity)|valley|negative)\b", "¤concave", text)
    sentences = sentences_of(re.sub(r"\b(?:convex(?:ity)?|ridge|positive)\b", "¤convex", text))
    if not sizes and len(sentences) == 1 and sentences[0].endswith(" flat "):
        return 0.0 if _ANGLE.claim(f"{sentences[0][:-5]}¤0 ", ["¤0"]) else None, [], sentences
    deciding = _ANGLE.deciding(sentences, sizes)
    name = _ANGLE.stated(deciding, sizes)
    return sizes.get(name), [one for one in deciding if f" {name} " in one], sentences


def _curvatures(sentences: list[str]) -> set[int]:
    found = among(sentences, _SIGNS)
    return {_SIGNS[s] for s in found if any(_CURVATURE.claim(one, [s]) for one in sentences)}
