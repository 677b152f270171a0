"""Servers that cut replies short, drop images, limit their rate or stall."""

import threading
import time

import pytest
from PIL import Image

from tests.evaluation.runs import run, trials
from tests.evaluation.server import completion, images_in
from trompe.cli import main
from trompe.errors import InputError, TrompeError
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.observers import endpoint, observer_named, waiting
from trompe.evaluation.report.runs import Run


def model(server):
    return observer_named("openai:vlm", server.url)


def warnings(out):
    return " ".join(Run.read(RunFolder(out)).warnings())


@pytest.mark.parametrize("reason", ["network_error", "sensitive", "tool_calls", "abort", None, 7])
def test_an_unknown_finish_reason_is_an_error(slant, server, tmp_path, capsys, reason):
    server.behave = lambda _: completion("-3", reason)
    with pytest.raises(TrompeError, match="unfinished reply"):
        run(slant, model(server), tmp_path, limit=1)
    assert [(t["status"], t["answer"]) for t in trials(tmp_path)] == [("error", None)]
    assert f"finish reason {reason!r}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("reason", "status"),
    [("eos", "ok"), ("STOP", "ok"), ("model_context_window_exceeded", "truncated")],
)
def test_other_words_for_stop_and_length_are_known(slant, server, tmp_path, reason, status):
    usage = {"usage": {"prompt_tokens": 4090, "completion_tokens": 2}}
    server.behave = lambda _: completion("-3", reason) | usage
    [trial] = run(slant, model(server), tmp_path, limit=1)
    assert (trial["status"], trial["prompt_tokens"], trial["completion_tokens"]) == (
        status,
        4090,
        2,
    )


@pytest.mark.parametrize("body", [{"choices": [{"message": "30"}]}, {"choices": ["30"]}, [30]])
def test_a_body_of_another_form_is_an_error(slant, server, tmp_path, body):
    server.behave = lambda _: body
    with pytest.raises(TrompeError, match="malformed response"):
        run(slant, model(server), tmp_path, limit=1)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_text_that_is_only_in_the_reasoning_is_kept_and_a_thought_is_no_answer(
    slant, server, tmp_path, field
):
    thought, answer = "Let me look at the dots. The slant could be 20 degrees.", server.answer

    def filed_as_reasoning(request):
        message = {"content": None, field: answer(request)}
        return {"choices": [{"message": message, "finish_reason": "stop"}]}

    server.answer = filed_as_reasoning
    server.behave = lambda request: thought if len(request["messages"]) == 1 else "-35"
    [trial] = run(slant, model(server), tmp_path, limit=1)
    assert (trial["reply"], trial["answer"]) == (thought, -35)
    assert "only as reasoning" in warnings(tmp_path) and "digit" not in warnings(tmp_path)


@pytest.mark.parametrize("counts_tokens", [False, True])
@pytest.mark.parametrize("kept", [slice(1), slice(-3, None)], ids=["the first", "the last three"])
def test_a_server_that_drops_examples_gets_no_few_shot_trial_until_it_is_mended(
    slant, server, tmp_path, kept, counts_tokens
):
    server.kept, server.counts_tokens = kept, counts_tokens
    with pytest.raises(TrompeError, match=r"those with 4 examples.*only [13] of the 5"):
        run(slant, model(server), tmp_path, limit=2, shots=[0, 4])
    assert not server.requests
    server.kept = slice(None)
    assert len(run(slant, model(server), tmp_path, limit=2, shots=[0, 4])) == 4
    assert not warnings(tmp_path)


@pytest.mark.parametrize(("shots", "images"), [(0, 4), (1, 8)])
def test_a_server_that_drops_one_of_the_multiscale_images_gets_no_trial_until_it_is_mended(
    slant, server, tmp_path, shots, images
):
    server.kept, server.counts_tokens = slice(images - 1), True
    options = {"limit": 1, "shots": [shots], "views": ["plain", "multiscale"]}
    with pytest.raises(TrompeError, match=f"view multiscale.*only {images - 1} of the {images} "):
        run(slant, model(server), tmp_path, **options)
    assert not server.requests
    server.kept = slice(None)
    run(slant, model(server), tmp_path, **options)
    assert not warnings(tmp_path)
    assert Run.read(RunFolder(tmp_path)).metrics()["digit_check"]["shown"] == 5
    parts = [
        [len(message["content"]) for message in request["messages"][: 2 * shots + 1 : 2]]
        for request in server.checks + server.requests
        if len(images_in(request)) == images
    ]
    assert parts and all(one == [4 + 1] * (shots + 1) for one in parts)


def test_the_check_copies_the_view_with_the_largest_images(server, tmp_path):
    Image.new("RGB", (96, 96)).save(tmp_path / "a.png")
    (tmp_path / "metadata.csv").write_text(
        "id,file_name,shape\n1,a.png,cat\n2,a.png,dog\n", encoding="utf-8"
    )
    run(tmp_path, model(server), tmp_path / "run", shots=[1], views=["small:8", "plain"])
    sizes = {image.width for check in server.checks for image in images_in(check)}
    assert sizes == {96, 256}  # the single digits are 256 px


def test_the_check_is_as_large_as_the_trials_and_is_asked_once(slant, server, tmp_path):
    for limit in (1, 2):
        run(slant, model(server), tmp_path, limit=limit, shots=[2])
    assert [len(images_in(check)) for check in server.checks].count(3) == 3
    longest = max(server.checks, key=lambda check: len(images_in(check)))
    for check, real in zip(
        longest["messages"][::2], server.requests[0]["messages"][::2], strict=True
    ):
        assert check["content"][1]["text"].startswith(real["content"][1]["text"])


def test_a_model_that_misses_digits_which_the_server_counted_is_scored_with_a_warning(
    slant, server, tmp_path
):
    server.counts_tokens, server.noticed = True, slice(-1, None)
    assert len(run(slant, model(server), tmp_path, limit=2, shots=[2])) == 2
    assert "may ignore some of the images" in warnings(tmp_path)


def test_a_rate_limit_is_sat_out(slant, server, tmp_path, capsys):
    server.retry_after = "0.01"
    server.behave = lambda _: 429 if len(server.requests) < 10 * endpoint.RETRIES else "30"
    assert run(slant, model(server), tmp_path, limit=1)[0]["answer"] == 30
    assert capsys.readouterr().err.count("limits the rate") == 1


def test_a_rate_limit_of_a_day_is_an_error_at_once(slant, server, tmp_path):
    server.retry_after, server.behave = "86400", lambda _: 429
    start = time.monotonic()
    with pytest.raises(TrompeError, match="HTTP 429"):
        run(slant, model(server), tmp_path, limit=1)
    assert time.monotonic() - start < 60


def test_a_stalled_request_is_reported_while_it_waits(slant, server, tmp_path, monkeypatch):
    told = threading.Event()
    monkeypatch.setattr(waiting, "STALL_S", 0.05)
    monkeypatch.setattr(
        waiting,
        "print",
        lambda text, file: server.requests and "stalled" in text and told.set(),
        False,
    )
    server.behave = lambda _: "30" if told.wait(20) else "60"
    assert run(slant, model(server), tmp_path, limit=1)[0]["answer"] == 30


@pytest.mark.parametrize("url", ["http://127.0.0.1:port/v1", "http://[::1/v1", "http:///v1"])
def test_a_broken_address_is_refused(url):
    with pytest.raises(InputError, match="whole address"):
        observer_named("openai:vlm", url)


def test_a_date_is_sent_as_text(slant, server, tmp_path):
    model = ["--model", "openai:vlm", "--base-url", server.url, "--limit=1", f"--out={tmp_path}"]
    main(["eval", str(slant), *model, "--set", "d=2024-01-01", "--set", "e=[2024-01-02]"])
    assert (server.requests[0]["d"], server.requests[0]["e"]) == ("2024-01-01", ["2024-01-02"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("openai:vlm --batch 100000", "give 1,000 or less"),
        ("openai:vlm --set top_p=nan", "can't hold that value"),
        ("baseline:zero --set top_p=1", "--set has no effect"),
        ("baseline:zero --temperature 1", "is for a chat model"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(slant, server, tmp_path, capsys, arguments, message):
    url = ["--base-url", server.url] * arguments.startswith("openai")
    with pytest.raises(SystemExit, match="2"):
        main(["eval", str(slant), f"--out={tmp_path}", *url, "--model", *arguments.split()])
    assert message in capsys.readouterr().err
