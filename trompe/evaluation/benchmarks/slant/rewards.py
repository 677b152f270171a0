"""The training reward for an angle."""

import re

from trompe.evaluation.benchmarks.slant.parser import angle_in
from trompe.evaluation.scoring.text import plain_text, without_thoughts

FULL_WITHIN = 0.5
"""In degrees, so that the true angle earns everything even if it is rounded."""
NOTHING_FROM = 15.0
"""In degrees. At 20, one well-chosen angle with the right sign would earn nearly half."""

# What joins the two numbers of "30 to 40", "30°-40°" or "35 ± 5".
_RANGE = re.compile(
    r"(?<=\d)(?:[- ]?(?:°|deg\w*))?,? ?\(?"
    r"(?:[-~\u2014±]|to|and|give or take|plus or minus) ?(?=[-−]?\.?\d)"
)


def angle_reward(answer: float, truth: float, reply: str) -> float:
    """Falls linearly with the error. A range such as "30 to 40" gets 0, to discourage hedging."""
    as_alternatives, ranges = _RANGE.subn(" or ", plain_text(without_thoughts(reply)))
    if ranges and angle_in(as_alternatives) != answer:
        return 0.0
    closeness = (NOTHING_FROM - abs(answer - truth)) / (NOTHING_FROM - FULL_WITHIN)
    return min(max(closeness, 0.0), 1.0)
