"""A live model is asked once more when its reply is unclear, and older runs are read again."""

import pytest

from tests.evaluation.runs import run, trials
from tests.evaluation.server import completion, images_in
from trompe.cli import main
from trompe.errors import TrompeError
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.observers import observer_named
from trompe.evaluation.report.runs import Run

UNCLEAR = "-35 degrees, I think. The uncertainty is about 5 degrees. Or 6."


def model(server):
    return observer_named("openai:vlm", server.url)


def in_turn(*replies):
    return lambda request: replies[len(request["messages"]) // 2]


def read(out):
    return Run.read(RunFolder(out))


def as_an_older_parser_left_it(out, **changes):
    journal = RunFolder(out).trials
    journal.write({k: v for k, v in t.items() if k != "parser"} | changes for t in journal.read())


def test_both_turns_are_kept_counted_and_never_asked_again(slant, server, tmp_path):
    server.behave = in_turn(UNCLEAR, "-35")
    found = run(slant, model(server), tmp_path / "run", limit=2)
    for trial in found:
        assert (trial["reply"], trial["follow_up"]["reply"]) == (UNCLEAR, "-35")
        assert (trial["answer"], trial["status"]) == (-35, "ok")
    _, said, asked = server.requests[-1]["messages"]
    assert said["content"] == UNCLEAR and len(images_in(server.requests[-1])) == 1
    assert asked["content"][0]["text"] == found[0]["follow_up"]["prompt"]
    assert run(slant, model(server), tmp_path / "run", limit=2) == found
    assert len(server.requests) == 4
    assert read(tmp_path / "run").metrics()["conditions"][0]["followed_up"] == 2
    main(["report", str(tmp_path / "run"), "--out", str(tmp_path / "page.html")])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Followed up" in page and "<pre>-35</pre>" in page


@pytest.mark.parametrize(
    ("task", "replies", "answer"),
    [
        ("slant", ["-35"], -35),
        ("slant", [""], None),
        ("slant", [completion("The slant is 3", "length")], None),
        ("slant", [UNCLEAR, "30 or 40"], None),
        ("slant", [UNCLEAR, completion("-3", "length")], None),
        ("slant", ["It is concave. The slant is 30 or 35.", "35"], -35),
        ("staged", ["Concave.", "Quite steep.", "-60"], -60),
        ("shape", ["A cat or a dog", "dog"], "dog"),
        (
            "both",
            ["Shape: cat or dog\nScene: City", "Shape: dog"],
            {"shape": "dog", "scene": "City"},
        ),
    ],
)
def test_only_a_whole_unclear_reply_is_followed_up_and_only_once(
    slant, illusions, server, tmp_path, task, replies, answer
):
    server.behave = in_turn(*replies)
    data = illusions if task in ("shape", "both") else slant
    for _ in range(2):
        [trial] = run(data, model(server), tmp_path, tasks=[task], limit=1)
    assert (trial["answer"], len(server.requests)) == (answer, len(replies))


def test_a_follow_up_that_fails_is_asked_again_alone(slant, server, tmp_path):
    server.behave = in_turn(UNCLEAR, 400)
    with pytest.raises(TrompeError, match="1 × HTTP 400"):
        run(slant, model(server), tmp_path, limit=1)
    assert [(t["reply"], t["status"]) for t in trials(tmp_path)] == [(UNCLEAR, "unparsed")]
    assert "no follow-up yet" in next(read(tmp_path).warnings())
    server.behave = in_turn(None, "-35")
    assert run(slant, model(server), tmp_path, limit=1)[0]["answer"] == -35
    assert not list(read(tmp_path).warnings())


def test_an_older_run_is_read_again_and_gets_only_its_follow_ups(slant, server, tmp_path):
    server.behave = lambda _: "5"
    run(slant, model(server), tmp_path, limit=2, views=["plain", "blank"])
    as_an_older_parser_left_it(tmp_path, reply=UNCLEAR)
    assert [found["unparsed"] for found in read(tmp_path).metrics()["conditions"]] == [2, 2]
    server.behave, server.requests = in_turn(None, "-35"), []
    found = run(slant, model(server), tmp_path, limit=2)
    assert [(t["view"], t["answer"]) for t in found] == [("blank", None)] * 2 + [("plain", -35)] * 2
    assert {t["reply"] for t in found} == {UNCLEAR} and len(server.requests) == 2


def test_peoples_answers_are_not_read_as_text(slant, tmp_path):
    run(slant, "baseline:truth", tmp_path, limit=2)
    as_an_older_parser_left_it(tmp_path, reply="no text", participant="p1")
    assert read(tmp_path).series[0].headline["unparsed"] == 0


def test_an_unclear_import_is_unparsed_and_a_runs_own_trials_keep_their_follow_ups(
    slant, server, tmp_path
):
    server.behave = in_turn(UNCLEAR, "-35")
    [trial] = run(slant, model(server), tmp_path / "live", limit=1)
    (tmp_path / "a.csv").write_text(f'id,reply\n{trial["id"]},"{UNCLEAR}"')
    assert run(slant, f"import:{tmp_path / 'a.csv'}", tmp_path / "a")[0]["status"] == "unparsed"
    assert (
        run(slant, f"import:{tmp_path / 'live/trials.jsonl'}", tmp_path / "b")[0]["answer"] == -35
    )
