import itertools
import subprocess
import sys
import threading
from collections import Counter

import pytest

from tests.evaluation.runs import SHAPES, run, trials
from tests.evaluation.server import completion, images_in
from tests.small import TROMPE
from trompe.errors import InputError, TrompeError
from trompe.evaluation.observers import endpoint, observer_named

KEY = "sk-a-key-that-only-tests-use"


def model(server, batch=None, **options):
    return observer_named("openai:vlm", server.url, batch, options)


def row_of(request):
    """The fixture's images are coloured by their row."""
    return images_in(request)[-1].getpixel((0, 0))[0]


def test_a_request_holds_pixels_and_the_prompt_and_nothing_else(illusions, server, tmp_path):
    server.behave = lambda _: "cat"
    done = run(illusions, model(server, top_p=0.5), tmp_path, styles=["open"], max_tokens=7)
    assert sorted(map(row_of, server.requests)) == list(range(80))
    for request in server.requests:
        [image] = images_in(request)
        assert not image.text and image.getpixel((0, 0))[2] == 0  # masks are blue
        [message] = request.pop("messages")
        assert message["content"][1:] == [{"type": "text", "text": done[0]["prompt"]}]
        assert request == {
            "model": "vlm",
            "temperature": 0,
            "max_tokens": 7,
            "top_p": 0.5,
            "authorization": "Bearer none",
        }


def test_requests_are_in_flight_together(illusions, server, tmp_path):
    together = threading.Barrier(8)

    def wait_for_the_others(_):
        together.wait(60)
        return "cat"

    server.behave = wait_for_the_others
    assert {t["answer"] for t in run(illusions, model(server, 8), tmp_path, limit=16)} == {"cat"}


def test_no_trial_is_lost_or_doubled_by_faults_and_a_kill(illusions, server, tmp_path):
    faults = {0: [429, 429], 1: [500, 503], 2: ["hang up"], 3: [429, "hang up", 500]}
    attempts, answered = Counter(), []
    stalled, released = threading.Event(), threading.Event()

    def behave(request):
        row = row_of(request)
        attempts[row] += 1
        if attempts[row] <= len(faults.get(row % 8, [])):
            return faults[row % 8][attempts[row] - 1]
        if len(answered) >= 40:
            stalled.set()
            released.wait(60)
        answered.append(row)
        return completion("cat", "length") if row % 8 == 4 else f"{SHAPES[row % 6]} (#{row})"

    server.behave = behave
    arguments = ["eval", illusions, "--model", "openai:vlm", "--base-url", server.url]
    with subprocess.Popen([*TROMPE, *arguments, "--batch", "8", "--out", tmp_path]) as process:
        while process.poll() is None and not stalled.wait(0.1):
            pass
        process.kill()
    kept = {trial["id"] for trial in trials(tmp_path)}
    assert 40 - 8 <= len(kept) < 80
    released.set()
    done = run(illusions, model(server), tmp_path)
    assert [trial["id"] for trial in done] == [f"row{row}" for row in range(80)]
    assert all(answered.count(row) == 1 for row in range(80) if f"row{row}" in kept)
    for row, trial in enumerate(done):
        expected = (None, "truncated") if row % 8 == 4 else (SHAPES[row % 6], "ok")
        assert (trial["answer"], trial["status"]) == expected


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (500, "HTTP 500"),
        (400, "HTTP 400"),
        ("garble", "malformed response"),
        ({"error": {"message": "45 cats"}}, "malformed response"),
        ({"choices": []}, "malformed response"),
        (completion("cat", "content_filter"), "content filter"),
    ],
)
def test_a_lasting_fault_is_never_an_answer_and_never_shows_the_key(
    illusions, server, tmp_path, monkeypatch, capsys, fault, cause
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.behave = lambda request: fault if row_of(request) >= 75 else "cat"
    with pytest.raises(TrompeError, match=f"1 × {cause}") as raised:
        run(illusions, model(server), tmp_path, limit=6)
    [failed] = [trial for trial in trials(tmp_path) if trial["status"] != "ok"]
    assert (failed["status"], failed["reply"], failed["answer"]) == ("error", None, None)
    assert server.requests[0]["authorization"] == f"Bearer {KEY}"
    written = "".join(path.read_text() for path in tmp_path.iterdir())
    assert KEY not in written + str(raised.value) + capsys.readouterr().err
    assert "127.0.0.1" not in written


@pytest.mark.parametrize(
    ("status", "message"),
    [(401, "set OPENAI_API_KEY"), (404, "doesn't know vlm"), (400, "takes images")],
)
def test_a_server_that_refuses_everything_stops_the_run_at_the_digit_check(
    illusions, server, tmp_path, status, message
):
    server.reads_digits, server.behave = False, lambda _: status
    with pytest.raises(TrompeError, match=message):
        run(illusions, model(server), tmp_path)
    assert len(server.requests) <= 5
    assert run(illusions, "baseline:list", tmp_path, limit=1)  # the folder isn't spoilt for others


def test_a_server_that_starts_failing_is_given_up_on(slant, server, tmp_path, monkeypatch):
    monkeypatch.setattr(endpoint, "RETRIES", 0)
    server.behave = lambda _: 500
    with pytest.raises(TrompeError, match="400 trials got no reply"):
        run(slant, model(server, 1), tmp_path)
    assert len(server.requests) < 100


def test_sign_then_magnitude_is_one_conversation(slant, server, tmp_path):
    server.behave = lambda request: "35" if len(request["messages"]) == 3 else "Concave."
    [trial] = run(slant, model(server), tmp_path, tasks=["staged"], limit=1)
    assert server.requests[1]["messages"][1] == {"role": "assistant", "content": "Concave."}
    assert (trial["earlier_reply"], trial["reply"], trial["answer"]) == ("Concave.", "35", -35)


def test_a_graded_read_out_tallies_samples(slant, server, tmp_path):
    replies = itertools.cycle(["-20", "-20", "50", completion("9", "length")])
    server.behave = lambda _: next(replies)
    [trial] = run(slant, model(server), tmp_path, tasks=["graded"], samples=8, limit=1)
    assert (trial["weights"], trial["answer"]) == ({"-20": 0.5, "50": 0.25}, -30)
    assert [request["temperature"] for request in server.requests] == [1] * 8


def test_another_server_or_option_is_another_observer_and_a_path_is_not_shown(server):
    observers = [
        model(server),
        model(server, top_p=1),
        observer_named("openai:vlm", server.url + "2"),
    ]
    assert len({observer.fingerprint for observer in observers}) == 3
    assert observer_named("openai:/home/ada/vlm", server.url).name == "openai:vlm"
    assert observer_named("openai:lab/vlm:7b", server.url).name == "openai:lab/vlm:7b"


def test_an_address_without_a_scheme_is_refused(server):
    with pytest.raises(InputError, match="whole address"):
        observer_named("openai:vlm", server.url.removeprefix("http://"))


def test_a_sample_that_fails_is_asked_again_and_costs_none_of_the_others(slant, server, tmp_path):
    server.behave = lambda _: 400 if len(server.requests) % 10 == 0 else "30"
    found = run(slant, model(server, 1), tmp_path, tasks=["graded"], limit=2)
    assert [trial["weights"] for trial in found] == [{"30": 1}] * 2
    assert len(server.requests) == 22


def test_a_reply_in_parts_is_its_text_without_its_reasoning(slant, server, tmp_path):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "45 or 60"}]}
    others = [{"type": "reasoning", "text": "10°? No. "}, {"type": "text", "text": None}]
    server.behave = lambda _: completion([thought, *others, {"type": "text", "text": "-30"}])
    [trial] = run(slant, model(server), tmp_path, limit=1)
    assert (trial["reply"], trial["answer"]) == ("-30", -30)


def test_listing_the_observers_imports_none_of_their_libraries():
    code = (
        "import sys; from trompe.evaluation.observers.base import OBSERVERS; list(OBSERVERS); "
        "print(*{'openai', 'torch', 'transformers'} & sys.modules.keys())"
    )
    assert not subprocess.check_output([sys.executable, "-c", code], text=True).strip()
