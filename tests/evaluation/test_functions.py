"""A Python function as the observer."""

import json
import re
from functools import partial

import pytest

import trompe
from tests.evaluation.runs import trials
from trompe.evaluation.pictures import digit_picture

DIGITS = {
    digit_picture(digit, (n, n)).open().tobytes(): digit for digit in "73825" for n in (64, 256)
}


class Model:
    """Reads the digit in any image that it is shown, and otherwise says what it is told to."""

    def __init__(self, say=lambda prompt, count: "30"):
        self.say, self.asked = say, []

    def __call__(self, prompt, images):
        if digits := [DIGITS[seen] for image in images if (seen := image.tobytes()) in DIGITS]:
            return digits[0]
        self.asked.append((prompt, images))
        return self.say(prompt, len(self.asked))


@pytest.fixture
def evaluate(slant, monkeypatch):
    """Without drawing the page, which takes seconds."""
    monkeypatch.setattr("trompe.evaluation.report.command.write_report", lambda *_: None)
    return partial(trompe.evaluate, slant, limit=6)


def failing_at(count, failure):
    def say(_, asked):
        if asked == count:
            raise failure
        return "30"

    return Model(say)


def test_a_function_gets_the_prompt_and_bare_pixels_and_takes_the_digit_check(evaluate):
    run = evaluate(model=(model := Model()))
    assert [prompt for prompt, _ in model.asked] == list(run.trials["prompt"])
    assert all((image.mode, image.info) == ("RGB", {}) for _, (image,) in model.asked)
    assert run.metrics["error"][0] == pytest.approx((run.trials["signed_slant"] - 30).abs().mean())
    assert not run.warnings
    assert "failed the digit check" in evaluate(model=lambda *_: "30").warnings[0]


def test_a_follow_up_and_a_second_stage_come_as_a_transcript(evaluate):
    model = Model(
        lambda prompt, _: "-20" if "Assistant: Hard to say.\n\nUser: " in prompt else "Hard to say."
    )
    assert list(evaluate(model=model).trials["answer"]) == [-20] * 6
    model = Model(lambda prompt, _: "25" if "Assistant: concave" in prompt else "concave")
    assert list(evaluate(model=model, task="staged").trials["answer"]) == [-25] * 6
    assert {len(images) for _, images in model.asked} == {1}


def test_examples_are_numbered_and_the_image_to_judge_is_last(evaluate):
    evaluate(model=(plain := Model()))
    run = evaluate(model=(model := Model()), shots=2)
    prompt, images = model.asked[-1]
    assert re.findall(r"User: \[Image (\d)\]", prompt) == ["1", "2", "3"]
    assert re.findall(r"Assistant: (-?\d+)", prompt) == list(map(str, run.trials["shown"][5]))
    assert (len(images), images[-1].tobytes()) == (3, plain.asked[-1][1][0].tobytes())
    assert not run.warnings


def test_a_function_that_uses_only_the_first_of_several_images_is_warned_of(evaluate):
    run = evaluate(model=lambda prompt, images: Model()(prompt, images[:1]), shots=2)
    assert "only 1 of the 3 images" in run.warnings[0]


def test_a_batched_function_gives_the_same_trials_in_batches_of_the_given_size(evaluate):
    sizes = []

    def single(prompt, images):
        return "convex" if "one word" in prompt[-20:] else str(sum(images[0].tobytes()) % 90)

    def several(prompts, images):
        sizes.append(len(prompts))
        return map(single, prompts, images)

    tasks = {"task": "slant,staged,graded", "samples": 5}
    batched = evaluate(model=several, batched=True, batch=4, **tasks).trials
    assert batched.equals(evaluate(model=single, **tasks).trials)
    assert (max(sizes), set(batched["status"])) == (4, {"ok"})
    assert batched["answer"].nunique() > 2


def test_a_changed_model_never_gets_the_old_replies(evaluate, tmp_path):
    model = Model()
    before = evaluate(model=model, out=tmp_path, view="plain,blank")
    model.say = lambda *_: "-10"
    assert list(evaluate(model=model, out=tmp_path).trials["answer"]) == [-10] * 6
    assert [trial["reply"] for trial in trials(tmp_path, "set_aside.jsonl")] == ["30"] * 12
    assert set(before.trials["answer"]) == {30}


def test_replies_are_reused_only_under_their_own_version(evaluate, tmp_path):
    def asked(version):
        evaluate(model=(model := Model()), out=tmp_path, version=version)
        return len(model.asked)

    assert [asked(version) for version in (0, 0, "b", None, None, 0)] == [6, 0, 6, 6, 6, 0]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_new_model_that_stops_at_once_leaves_no_old_scores_under_its_name(
    slant, tmp_path, failure
):
    def broken(*_):
        raise failure

    evaluate = partial(trompe.evaluate, slant, limit=6, out=tmp_path, name="mine")
    evaluate(model=Model())
    assert (tmp_path / "report.html").exists()
    with pytest.raises((KeyboardInterrupt, trompe.TrompeError)):
        evaluate(model=broken)
    assert not [
        *tmp_path.glob("metrics.json"),
        *tmp_path.glob("report.html"),
        *tmp_path.rglob("*.csv"),
    ]
    assert (len(trials(tmp_path)), len(trials(tmp_path, "set_aside.jsonl"))) == (0, 6)


def test_an_interrupt_names_the_version_that_resumes(evaluate, tmp_path):
    with pytest.raises(KeyboardInterrupt) as caught:
        evaluate(model=failing_at(5, KeyboardInterrupt), out=tmp_path)
    version = re.search(r"version='(\w+)'", caught.value.__notes__[0])[1]
    assert json.loads((tmp_path / "run.json").read_text())["function_version"] == version
    run = evaluate(model=(model := Model()), out=tmp_path, version=version)
    assert (len(model.asked), len(run.trials)) == (2, 6)


def test_an_exception_costs_only_its_own_trial(evaluate, tmp_path, capsys):
    with pytest.raises(trompe.TrompeError, match="1 × raised OSError"):
        evaluate(model=failing_at(2, OSError("a secret")), out=tmp_path, version=1)
    assert "OSError: a secret" in capsys.readouterr().err
    assert "secret" not in (tmp_path / "trials.jsonl").read_text()
    run = evaluate(model=(model := Model()), out=tmp_path, version=1)
    assert (len(model.asked), set(run.trials["status"])) == (1, {"ok"})


@pytest.mark.parametrize("reply", [None, 30, b"30", ["30"]])
def test_what_is_not_text_is_an_error_that_carries_the_other_trials(evaluate, reply):
    with pytest.raises(trompe.TrompeError, match=f"returned {type(reply).__name__} inst") as caught:
        evaluate(model=Model(lambda _, count: reply if count == 2 else "30"))
    assert list(caught.value.run.trials["status"]) == ["ok", "error", "ok", "ok", "ok", "ok"]


@pytest.mark.parametrize(
    ("replies", "words"), [("73825", "str"), (["7"], "a list of 1"), ({*"73825"}, "set")]
)
def test_a_batch_that_cannot_be_matched_to_its_prompts_is_not_scored(evaluate, replies, words):
    with pytest.raises(trompe.TrompeError, match=f"returned {words} for a batch of 5"):
        evaluate(model=lambda *_: replies, batched=True)
