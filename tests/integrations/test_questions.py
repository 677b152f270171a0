import hashlib
import json

import pytest

import trompe
from tests.integrations.model import conversation
from trompe import InputError


def as_conversation(row):
    images = iter(row["images"])

    def seen(part):
        if part.keys() == {"type", "text"}:
            return part["text"]
        assert part == {"type": "image"}
        image = next(images)
        assert not image.info
        return f"{image.mode} {image.size} {hashlib.sha256(image.tobytes()).hexdigest()}"

    return tuple((one["role"], *map(seen, one["content"])) for one in row["prompt"])


@pytest.mark.parametrize(
    ("which", "asking"),
    [
        ("data", {"shots": [0, 2], "task": ["slant", "reasoned"], "view": "blur:1", "limit": 4}),
        ("illusions", {"shots": [0, 1], "seed": 3, "limit": 8}),
    ],
)
def test_the_rows_are_what_eval_sends(which, asking, request, server, evaluate):
    data = request.getfixturevalue(which)
    evaluate(data, **asking)
    sent = [turns for turns in map(conversation, server.requests) if len(turns[-1]) > 2]
    rows = trompe.questions(data, **asking)
    assert sorted(map(as_conversation, rows)) == sorted(sent)
    assert trompe.reward(rows["answer"][:], **rows[:]) == [1] * len(sent)


def test_other_wording_is_not_answered_from_the_cache(data, tmp_path):
    for text in ("How steep?", "How steep is it?"):
        (tmp_path / "p.toml").write_text(f'[slant]\ntechnical = "{text}"')
        [row, _] = trompe.questions(data, limit=2, prompts=tmp_path / "p.toml")
        assert row["prompt"][0]["content"][1]["text"] == text


def test_a_row_tells_how_its_image_was_made_but_not_its_seed(data):
    trial = json.loads(trompe.questions(data, limit=2)[0]["scoring"])["trial"]
    assert trial["fov"] in (10, 40)
    assert not {"seed", "key"} & trial.keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "staged"}, "several replies"),
        ({"task": "graded"}, "several replies"),
        ({"size": 64}, "add endless=True"),
        ({"limit": 0}, "`limit` is 0"),
        ({"endless": True, "limit": 5}, r"call \.take"),
        ({"endless": True, "style": "plain"}, "`style`: unknown"),
        ({"endless": True, "sizes": 64}, "did you mean 'size'"),
        ({"model": "hf:x"}, "`model` is no argument"),
    ],
)
def test_what_cant_be_asked_is_refused_at_once(data, arguments, message):
    with pytest.raises(InputError, match=message):
        trompe.questions(data, **arguments)
