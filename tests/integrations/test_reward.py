import json
import statistics
import subprocess
import sys

import pytest

import trompe
from tests.evaluation.runs import SHAPES
from tests.small import subset
from trompe import InputError
from trompe.evaluation.benchmarks.slant import Slant
from trompe.integrations.scoring import Scoring


def slant(truth):
    return Scoring(Slant(), {"task": "slant", "truth": truth}, "").to_json()


@pytest.mark.parametrize(
    ("reply", "paid"),
    [
        ("35", 1),
        ("35.5 degrees", 1),
        ("It is convex, at about 42.75°.", 0.5),
        ("27.25", 0.5),
        ("50", 0),
        ("-35", 0),
        ("<think>20 or 50?</think>35", 1),
        ("Slants run from 0 to 90.\nAnswer: 35", 1),
        *((hedge, 0) for hedge in ("35 or 36", "30, 35, 40", "35 or -35", "I can't tell.", "")),
        *((range, 0) for range in ("30-40", "30° to 40°", "between 30 and 40", "35 ± 5")),
        ("30 – 40 degrees", 0),
        ("<think>It is 35", 0),
        ("35 <think>But wait", 0),
    ],
)
def test_an_angle_is_paid_by_closeness_and_a_hedge_not_at_all(reply, paid):
    assert trompe.reward([reply], scoring=slant(35)) == [paid]


@pytest.mark.parametrize("preset", ["slant", "slant_controlled"])
def test_the_right_sign_with_any_one_angle_earns_under_half(preset):
    truths = [row["signed_slant"] for row in subset(preset).plans()["test"]][::5]
    scoring = list(map(slant, truths))
    for angle in range(20, 66, 5):
        replies = [str(angle if truth > 0 else -angle) for truth in truths]
        assert 0 < statistics.mean(trompe.reward(replies, scoring=scoring)) < 0.45


def test_a_shape_is_paid_only_if_it_is_the_one_answer(illusions):
    row = trompe.questions(illusions, limit=1)[0]
    trial = json.loads(row["scoring"])["trial"]
    shape, other = row["answer"], next(name for name in SHAPES if name != row["answer"])
    wrong = [other, f"{shape} or {other}", ", ".join(SHAPES), trial["scene"], f"not a {shape}"]
    assert trompe.reward([f"It is a {shape}.", *wrong], **row) == [1, 0, 0, 0, 0, 0]
    both = trompe.questions(illusions, limit=1, task="both")[0]
    assert trompe.reward([both["answer"], f"Scene: {trial['scene']}"], **both) == [1, 0]


def test_completions_may_be_chat_messages():
    def said(content, **more):
        return [{"role": "assistant", "content": content, **more}]

    parts = [{"type": "text", "text": "35"}]
    completions = [said("35"), said(parts), said(None, reasoning_content="35")]
    assert trompe.reward(completions, scoring=[slant(35)] * 3, prompts=[], log_metric=0) == [
        1,
        1,
        0,
    ]


def test_a_completion_at_the_token_limit_earns_nothing():
    ids = [[7, 1], [7, 7, 7]]
    assert trompe.reward(["4", "4"], scoring=slant(4), completion_ids=ids, max_tokens=3) == [1, 0]


@pytest.mark.parametrize(
    ("completions", "columns", "message"),
    [
        (["35"], {"answer": ["35"]}, "needs the column `scoring`"),
        (["35"], {"scoring": ["35"]}, "unchanged"),
        (["35", "36"], {"scoring": [slant(35)]}, "1 values and `completions` 2"),
        ("35", {"scoring": slant(35)}, "put it in a list"),
        ([35], {"scoring": slant(35)}, "a string or chat messages"),
        (["35"], {"scoring": slant(35), "max_tokens": 5}, "completion_ids"),
    ],
)
def test_a_wrong_call_is_refused_and_not_paid_nothing(completions, columns, message):
    with pytest.raises(InputError, match=message):
        trompe.reward(completions, **columns)


def test_it_needs_no_large_library():
    program = (
        f"import sys, trompe; print(trompe.reward(['35'], scoring={slant(35)!r}), "
        "{'ray', 'OpenGL', 'torch', 'datasets', 'pandas'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[1.0] set()\n"
