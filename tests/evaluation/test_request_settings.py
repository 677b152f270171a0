"""Servers that refuse some settings, or bring their own. The messages are the real ones'."""

import itertools
import json

import pytest

from tests.evaluation.runs import run
from tests.evaluation.server import completion
from trompe.cli import main
from trompe.errors import InputError, TrompeError
from trompe.evaluation.observers import observer_named
from trompe.evaluation.observers.thinking import THINKING_TOKENS

SAMPLING = ("top_k", "min_p", "repetition_penalty")


def model(server, batch=None, **options):
    return observer_named("openai:vlm", server.url, batch, options)


def azure_gpt_5(request):
    if "max_tokens" in request:
        return (
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
    if request.get("temperature", 1) != 1:
        return (
            f"Unsupported value: 'temperature' does not support {request['temperature']} with "
            "this model. Only the default (1) value is supported."
        )
    unknown = (name for name in ("top_p", *SAMPLING) if name in request)
    return next((f"Unsupported parameter: '{name}' is not supported." for name in unknown), None)


def azure_gpt_4o(request):
    unknown = ", ".join(name for name in (*SAMPLING, "max_completion_tokens") if name in request)
    return unknown and f"Unrecognized request arguments supplied: {unknown}"


def claude_sonnet(request):
    if "temperature" in request and "top_p" in request:
        return "`temperature` and `top_p` cannot both be specified for this model."
    return None


def claude_opus(request):
    if request.get("temperature", 1) != 1:
        return "`temperature` is deprecated for this model."
    return "`top_p` is deprecated for this model." if "top_p" in request else None


@pytest.mark.parametrize(
    ("refuse", "adjusted"),
    [
        (azure_gpt_5, "temperature max_tokens top_p top_k min_p repetition_penalty"),
        (azure_gpt_4o, "top_k min_p repetition_penalty"),
        (claude_sonnet, "top_p"),
        (claude_opus, "temperature top_p"),
    ],
)
def test_a_hosted_model_is_asked_without_the_defaults_that_it_refuses(
    slant, server, tmp_path, refuse, adjusted
):
    server.refuse, observer = refuse, model(server, 4)
    design = {"tasks": ["slant", "graded"], "samples": 2, "limit": 12, "max_tokens": 9}
    assert [trial["answer"] for trial in run(slant, observer, tmp_path, **design)] == [30] * 24
    assert {name.partition("=")[0] for name in observer.adjustments} == set(adjusted.split())
    assert {r.get("max_tokens") or r["max_completion_tokens"] for r in server.requests} == {9}
    assert [request.get("temperature") for request in server.requests].count(1) == 24
    assert len(server.refused) <= 4 * len(observer.adjustments)  # only the first requests pay
    asked = len(server.requests)
    run(slant, model(server), tmp_path, **design)
    assert len(server.requests) == asked


@pytest.mark.parametrize(
    ("design", "options", "flag"),
    [
        ({"temperature": 0}, {}, "--temperature"),
        ({}, {"temperature": 0.5}, "--set temperature"),
        ({}, {"top_k": 5}, "--set top_k"),
        ({}, {"max_tokens": 5}, "--set max_tokens"),
    ],
)
def test_a_setting_of_the_users_is_never_given_up(slant, server, tmp_path, design, options, flag):
    server.refuse = azure_gpt_5
    with pytest.raises(InputError, match=f"refused {flag};.*Unsupported"):
        run(slant, model(server, **options), tmp_path, limit=1, **design)
    assert not server.checks


def test_the_report_of_a_resumed_run_still_says_what_was_refused(slant, server, tmp_path):
    server.refuse = azure_gpt_5
    run(slant, model(server), tmp_path, limit=2)
    flags = ["--model=openai:vlm", f"--base-url={server.url}", "--limit=2", f"--out={tmp_path}"]
    main(["eval", str(slant), *flags])
    assert len(server.requests) == 2
    assert "The server refused temperature=0" in (tmp_path / "report.html").read_text()


def test_a_setting_that_is_given_twice_is_refused(slant, server, tmp_path):
    with pytest.raises(InputError, match="max_tokens is given both"):
        run(slant, model(server, max_tokens=5), tmp_path, limit=1, max_tokens=9)


def test_an_error_that_only_quotes_the_settings_changes_none(slant, server, tmp_path):
    def refuse_one_row(request):
        first = (server.refused or [request])[0]
        is_it = len(server.checks) == 5 and request["messages"] == first["messages"]
        return is_it and f"Invalid image in {json.dumps(request | {'messages': []})}"

    server.refuse, observer = refuse_one_row, model(server, 1)
    with pytest.raises(TrompeError, match="1 × HTTP 400"):
        run(slant, observer, tmp_path, limit=3)
    assert [request["temperature"] for request in server.requests] == [0, 0]
    assert not observer.adjustments


@pytest.mark.parametrize(
    ("options", "weights"), [({}, {"20": 0.5, "40": 0.5}), ({"top_k": 1}, {"20": 1})]
)
def test_samples_ignore_the_checkpoints_own_filters_unless_the_user_sets_them(
    slant, server, tmp_path, options, weights
):
    replies = itertools.cycle(["20", "40"])

    def vllm_with_qwen(request):
        settings = {"top_k": 1, "top_p": 0.001} | request
        return "20" if settings["top_k"] == 1 or settings["top_p"] < 1 else next(replies)

    server.behave = vllm_with_qwen
    [trial] = run(slant, model(server, **options), tmp_path, tasks=["graded"], limit=1)
    assert trial["weights"] == weights


def test_only_samples_that_were_drawn_through_such_filters_are_asked_again(slant, server, tmp_path):
    design, earlier = {"tasks": ["slant", "graded"], "samples": 2, "limit": 1}, model(server)
    earlier.sampling = {}
    run(slant, earlier, tmp_path, **design)
    server.requests.clear()
    run(slant, model(server), tmp_path, **design)
    assert [request.get("top_k") for request in server.requests] == [-1, -1]


def test_ollamas_samples_come_with_a_note(slant, server, tmp_path):
    server.behave = lambda _: completion("30") | {"system_fingerprint": "fp_ollama"}
    run(slant, observer := model(server), tmp_path, limit=1)
    assert not observer.adjustments
    run(slant, observer, tmp_path, tasks=["graded"], samples=2, limit=1)
    assert "Modelfile" in observer.adjustments["sampling"]


def thinks_for_2000_tokens(request):
    if request.get("max_tokens", 1024) > 2000:
        return "30"
    message = {"content": None, "reasoning": "The dots get denser towards"}
    return {"choices": [{"message": message, "finish_reason": "length"}]}


def test_a_thought_that_the_servers_limit_cuts_off_gets_more_tokens(slant, server, tmp_path):
    server.behave, observer = thinks_for_2000_tokens, model(server, 1)
    assert [trial["answer"] for trial in run(slant, observer, tmp_path, limit=3)] == [30] * 3
    assert [r.get("max_tokens") for r in server.requests] == [None] + [THINKING_TOKENS] * 3
    assert "cut off a thought" in observer.adjustments["thinking"]


@pytest.mark.parametrize("limited_by", ["the user", "the context"])
def test_a_thought_that_can_have_no_more_tokens_is_truncated(slant, server, tmp_path, limited_by):
    server.behave, observer = thinks_for_2000_tokens, model(server)
    server.refuse = lambda r: r.get("max_tokens", 0) > 4096 and "The context length is 4096."
    max_tokens = 100 if limited_by == "the user" else None
    [trial] = run(slant, observer, tmp_path, limit=1, max_tokens=max_tokens)
    assert (trial["status"], len(server.requests)) == ("truncated", 1)
    assert not observer.adjustments


@pytest.mark.parametrize(
    "obeys",
    [
        lambda request: request["chat_template_kwargs"] == {"enable_thinking": False},
        lambda request: request["reasoning_effort"] == "none",
        None,
    ],
    ids=["vLLM", "Ollama", "a model that always thinks"],
)
def test_thinking_is_turned_off_or_said_to_be_on(slant, server, tmp_path, obeys):
    server.behave = lambda r: "30" if obeys and obeys(r) else "<think>Maybe 20.</think>30"
    run(slant, observer := model(server, enable_thinking=False), tmp_path, limit=1)
    assert ("enable_thinking" in observer.adjustments) == (not obeys)


def test_the_fingerprint_is_that_of_stored_runs():
    observer = observer_named("openai:vlm", "http://localhost:8000/v1", None, {"top_p": 0.5})
    assert observer.fingerprint == "aed4ddff1a451e7040c82024"
