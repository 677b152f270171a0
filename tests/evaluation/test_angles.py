import pytest

from trompe.evaluation.benchmarks.slant import Slant
from trompe.evaluation.benchmarks.slant.parser import angle_in, staged_angle
from trompe.evaluation.questions.checks import DIGIT_CHECK
from trompe.evaluation.scoring.trials import scored

READABLE = {
    "Answer: 30\n\nA concave fold would show smaller dots at the centre.": 30,
    "The slant is 45 degrees (positive). Concave folds are negative.": 45,
    "It has a negative slant of about 30 degrees.": -30,
    "Sign: negative\nMagnitude: 30 degrees": -30,
    "Final answer: -30°. Note that this answer is approximate.": -30,
    "30": 30,
    "+12.5": 12.5,
    "-30.": -30,
    "0": 0,
    "-0°": 0,
    "−45°": -45,
    "− 45 degrees": -45,
    "–45°": -45,
    "\uff0d\uff14\uff15°": -45,
    "-32,5°": -32.5,
    "-.5": -0.5,
    "Without more to go on I would say 45 degrees.": 45,
    "The angle is 40 degrees, and it is negative.": -40,
    "12,125": 12.125,
    "-3.05E+01": -30.5,
    "\x1b[32mConcave, 30°\x1b[0m": -30,
    "minus 20 degrees": -20,
    "negative forty-five degrees": -45,
    "Thirty.": 30,
    "A 45-degree slant": 45,
    "45º": 45,
    "30deg": 30,
    "**-35°**": -35,
    "≈ -35°": -35,
    "Slant:-35": -35,
    r"$\boxed{-35^\circ}$": -35,
    r"\boxed{\text{-35 degrees}}": -35,
    '```json\n{"slant": -35, "confidence": 0.8}\n```': -35,
    "<answer>-35</answer>": -35,
    "concave, 30°": -30,
    "30 degrees, concave": -30,
    "30° (convex)": 30,
    "Convex - 30°": 30,
    "- Curvature: convex\n- 30 degrees": 30,
    "It is concave. The slant is about 30 degrees.": -30,
    "It is concave.\nAnswer: 30": -30,
    "It is convex, not concave: 30°": 30,
    "It isn't convex but concave, at 30°": -30,
    "A valley, turned by 20": -20,
    "30° and concave, so -30°": -30,
    "±30°, concave": -30,
    "30-40 degrees": 35,
    "30°–40°": 35,
    "between 30 and 40 degrees, concave": -35,
    "-30 to -40": -35,
    "-30-40°": -35,
    "30 ± 5°": 30,
    "-30° (±5°)": -30,
    "<think>Maybe 10°, or convex 80?</think>-25": -25,
    "Maybe 10°. No, 80.</think>\n\n25°": 25,
    "Not 45°, but 30°.": 30,
    "1. The dots shrink by 40%.\n2. So it is concave.\n3. The slant is 35°.": -35,
    "The dots are 12 px wide in this 256x256 image of a 3D fold, so 35": 35,
    "The slant is 35°. There are 80 dots on each of the 2 sides.": 35,
    "-35\n\nThe edges look 20° steeper than the middle.": -35,
    "Answer: -35°. A slant of 0° would show no gradient.": -35,
    "Answer: 10. Wait. Final answer: -35": -35,
    "**Answer:**\n-35": -35,
    "The slant of each half is 90 degrees.": 90,
    "The left half is slanted 30° and the right half 30°.": 30,
    "The surface is flat.": 0,
}
UNREADABLE = [
    "The slant is -30 degrees. A flat surface would be 0 degrees.",
    "The slant is about 30 degrees, where 0 degrees is flat.",
    "Convex slants are positive. Concave slants are negative. It is 20°.",
    "At first it looks like 20°. On reflection it is 50°.",
    "With a field of view of 60°, the slant is -35°.",
    "You asked for a number, for example -37. I see 20 degrees.",
    "A number such as -37 (e.g., -37°) is wanted: 20",
    "Concave slants are negative, and convex slants are positive. It is 20 degrees.",
    "Convex slants are positive, while concave ones are negative. 20°",
    "The slant is negative if the surface is concave. It is 20 degrees.",
    "100/2 = 50 degrees",
    "The halves are at 30°.\nAnswer: concave",
    "I can't determine the slant. If the surface were flat it would be 0 degrees.",
    "I cannot tell. At least 2 views would be needed.",
    "",
    "I can't tell from this image.",
    "Concave.",
    "The surface is not flat.",
    "It has two flat faces.",
    "Which one?",
    "30 or 45 degrees",
    "30°\n45°\n60°",
    "-30 or 30",
    "30, 45, 60 degrees",
    "±30°",
    "30°, concave or convex",
    "convex, -30°",
    "concave, +30°",
    "120 degrees",
    "1e3",
    "I would not say 45 degrees.",
    "(30.5)",
    "30.5-",
    "30,45,60",
    "between -90 and 90 degrees",
    "-10 to 10",
    "-10° to +10°",
    "0 to 90 degrees",
    "It is not 45 degrees.",
    "<think>It could be 30 degrees, so",
    "Answer with a single number, for example -37.",
    "I am 80% unsure about this 3D shape.",
    r"The angle is $\frac{1}{2}$",
    "It might be 30°.\nAnswer: impossible to say",
    "The slant is negative if the surface is concave, and positive if it is convex.",
]


@pytest.mark.parametrize(("reply", "angle"), READABLE.items())
def test_a_reply_gives_the_angle_that_a_reader_would_take_from_it(reply, angle):
    assert angle_in(reply) == angle


@pytest.mark.parametrize("reply", UNREADABLE)
def test_a_reply_without_one_clear_angle_gives_none_and_not_zero(reply):
    assert angle_in(reply) is None


@pytest.mark.parametrize(
    ("first", "second", "angle"),
    [
        ("Concave.", "30 degrees", -30),
        ("Convex", "-30", 30),
        ("A valley, not a ridge.", "About 20°.", -20),
        ("Flat", "0", 0),
        ("Concave or convex.", "30", None),
        ("I can't tell.", "30", None),
        ("Concave.", "Steep.", None),
    ],
)
def test_in_two_turns_the_first_gives_the_sign_and_the_second_the_size(first, second, angle):
    assert staged_angle(first, second) == angle


def test_a_reply_to_the_sign_alone_is_no_answer_when_the_second_turn_never_came():
    assert scored({"task": "staged", "reply": ""}, Slant())["status"] == "unparsed"


def test_a_digit_is_read_in_figures_or_in_words_but_not_from_a_list():
    replies = ["7", "The digit is **7**.", "Seven", "1, 2 or 7", "I see no picture."]
    answers = [
        scored({"task": "digit", "reply": reply}, DIGIT_CHECK)["answer"] for reply in replies
    ]
    assert answers == ["7", "7", "7", None, None]


def test_a_cut_off_reply_and_an_error_have_no_answer():
    cut = scored({"task": "slant", "reply": "4", "truncated": True}, Slant())
    failed = scored({"task": "slant", "reply": None, "error": "HTTP 500"}, Slant())
    assert (cut["answer"], cut["status"]) == (None, "truncated")
    assert (failed["answer"], failed["status"]) == (None, "error")


def test_doubt_about_the_sign_does_not_shrink_a_graded_answer():
    weights = {"-40 degrees": 0.3, "-60": 0.15, "40": 0.2, "60°": 0.1, "no idea": 0.25}
    trial = scored({"task": "graded", "reply": "-40 degrees", "weights": weights}, Slant())
    assert trial["answer"] == pytest.approx(-140 / 3)
    assert trial["convexity"] == pytest.approx(-0.2)
    assert trial["mode"] == -40
