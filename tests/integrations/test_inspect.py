import subprocess
import sys
from collections import Counter
from functools import partial

import pytest

import trompe
from tests.integrations.model import conversation, respond
from tests.manual.pages import ROOT
from trompe import InputError

inspect_ai = pytest.importorskip("inspect_ai", reason="`make test` installs it")


@pytest.fixture
def inspect(server, tmp_path, monkeypatch):
    """Finds the task through the entry point, and gives its log."""
    monkeypatch.setenv("MOCK_API_KEY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def run(task, arguments, **options):
        model = {"model": "openai-api/mock/mock", "model_base_url": server.url}
        [log] = inspect_ai.eval(task, task_args=arguments, display="none", **model, **options)
        return log

    return run


def metrics_of(log):
    assert log.status == "success", log.error
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


@pytest.mark.parametrize(
    ("task", "which", "asking", "log_format"),
    [
        ("slant", "data", {"shots": 2, "seed": 5}, "eval"),
        ("shapes", "illusions", {"limit": 24}, "json"),
    ],
)
def test_it_sends_what_eval_sends_and_scores_alike_and_its_log_comes_back(
    task, which, asking, log_format, request, server, inspect, evaluate
):
    data = str(request.getfixturevalue(which))
    server.behave = partial(respond, unclear=0.3, cut_off=0.15)
    ours = evaluate(data, **asking).metrics
    sent = Counter(map(conversation, server.requests))
    server.requests.clear()
    log = inspect(f"trompe/{task}", {"data": data, **asking}, log_format=log_format)
    assert Counter(map(conversation, server.requests)) == sent
    assert {request["temperature"] for request in server.requests} == {0}
    theirs = metrics_of(log)
    assert theirs["followed_up"] > 0 < theirs["truncated"]
    shared = {name: value for name, value in ours.iloc[0].dropna().items() if name in theirs}
    assert len(shared) > 7
    assert {name: theirs[name] for name in shared} == pytest.approx(shared)
    assert trompe.evaluate(data, model=f"import:{log.location}", **asking).metrics.equals(ours)


def test_every_epoch_counts_and_repeats_dont_shrink_the_standard_error(data, server, inspect):
    server.behave = respond
    arguments = {"data": str(data), "limit": 6}
    once, twice = (metrics_of(inspect("trompe/slant", arguments, epochs=n)) for n in (1, 2))
    assert (once["replies"], twice["replies"]) == (6, 12)
    assert twice["error_stderr"] == pytest.approx(once["error_stderr"]) != 0


def test_a_plug_in_is_scored_and_a_failed_sample_comes_back_as_an_error(server, inspect, tmp_path):
    plugins = [str(ROOT / "examples" / f"{name}.py") for name in ("numerosity", "counting")]
    trompe.registry.load_plugin(ROOT / "examples/numerosity.py")
    data = str(trompe.build("numerosity", out=tmp_path / "data", workers=0, size=50, repeats=1))
    four = respond({"messages": [{"role": "user", "content": ""}]})
    four["choices"][0]["message"]["content"] = "4"
    server.behave = lambda _: 404 if len(server.requests) == 8 else four
    arguments = {"data": data, "plugin": plugins}
    log = inspect("trompe/custom", arguments, fail_on_error=False, max_samples=1)
    assert metrics_of(log)["accuracy"] == pytest.approx(1 / 7)
    with pytest.raises(trompe.TrompeError, match="1 trial got no reply"):
        trompe.evaluate(data, model=f"import:{log.location}")


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("shapes", {}, "is for the benchmark 'slant'"),
        ("slant", {"shot": 1}, "did you mean 'shots'"),
        ("slant", {"shots": [0, 1]}, "one condition at a time"),
    ],
)
def test_wrong_arguments_are_refused(task, arguments, message, data, inspect):
    with pytest.raises(InputError, match=message):
        inspect(f"trompe/{task}", {"data": str(data), **arguments})


def test_the_entry_point_imports_no_large_library():
    program = (
        "import sys, trompe.integrations.inspect_tasks; "
        "print({'datasets', 'pandas', 'ray', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
