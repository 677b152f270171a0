import time

import pytest

from trompe.evaluation.benchmarks.slant_pairs.parser import steeper_in

RIGHT = [
    "right",
    " Right.",
    "**RIGHT**",
    "the right one",
    "The right-hand plane.",
    "The one on the right",
    "I think it's the right one.",
    "Answer: right",
    '{"answer": "right"}',
    r"\boxed{\text{right}}",
    "<think>left? No.</think>right",
    "The right answer is right.",
    "Right, not left.",
    "Not the left, but the right.",
    "left is less steep",
    "The left plane is less slanted than the right one.",
    "The left one has a shallower slope.",
    "The right plane is steeper.",
    "The right board leans back more.",
    "The right plane is slanted more from the picture plane.",
    "The plane on the right appears to be slightly steeper than the left.",
    "The steeper plane is on the right.",
    "The board that leans back more is the right one.",
    "The right is steeper, as its dots are flatter than those on the left.",
    "The dots on the left are rounder, so the right plane is steeper.",
    "Right. Its dots are more compressed.",
    "You are right. The right one is steeper.",
    "Is the left steeper? Or the right? They look similar.\nFinal answer: right",
]
UNCLEAR = [
    "",
    "you are right",
    "You're absolutely right!",
    "That's right.",
    "All right.",
    "It is right",
    "not the left",
    "The left is not steeper.",
    "The left one isn't less steep.",
    "I don't think the left is steeper.",
    "left or right",
    "left, right",
    "Left\nRight",
    "Left?",
    "Answer with one word: left or right.",
    "Both are equally steep.",
    "Neither.",
    "The left is as steep as the right.",
    "The left one is flatter.",
    "The dots on the left are smaller.",
    "The left is steeper than the left.",
    "The left is steeper. The right is steeper.",
    "The left is steeper and the right is steeper.",
    "If the left is steeper, its dots are flatter.",
    "Left. Wait, no.",
    "The left looks steeper, but it is the right.",
    "Left. They are the same, though.",
    "Right, the left one is steeper.",
    "Right. Let me look at the image.",
    "Left plane\nIts dots are round, so the other is steeper.",
    "They meet at a right angle.",
    "upright",
    "It slopes from left to right.",
    "Nothing is left.",
    "The left is steeper.\nAnswer: neither",
    "Answer: left\nAnswer: right",
    "<think>The left is steeper",
]


@pytest.mark.parametrize("reply", RIGHT)
def test_a_reply_that_commits_to_a_side_is_read(reply):
    assert steeper_in(reply) == "right"


def test_the_same_words_are_read_for_the_other_side():
    assert steeper_in("The right answer is left.") == "left"
    assert steeper_in("You're right, the left one is steeper.") == "left"
    assert steeper_in("The right one is less steep.") == "left"


@pytest.mark.parametrize("reply", UNCLEAR)
def test_any_other_reply_has_no_answer(reply):
    assert steeper_in(reply) is None


def test_a_users_names_for_the_sides_count():
    assert steeper_in("Links.", (("links", "left"), ("rechts", "right"))) == "left"


@pytest.mark.parametrize("loop", ["the ", "left is ", "likely ", "left. ", "most likely is "])
def test_a_reply_that_loops_is_read_quickly(loop):
    start = time.process_time()
    for reply in (loop * 3000, "left " + loop * 30 + "x"):
        steeper_in(reply)
    assert time.process_time() - start < 1
