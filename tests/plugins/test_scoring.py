"""Benchmarks and observers from outside the package."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import trompe
from tests.evaluation.runs import Simulated, run, trials
from tests.study.studies import table
from trompe.cli import main
from trompe.evaluation.audit import audit
from trompe.evaluation.benchmarks.base import BENCHMARKS
from trompe.evaluation.observers import observer_named
from trompe.evaluation.observers.base import OBSERVERS
from trompe.generators.base import Generator
from trompe.io.tables import read_table, write_csv

EXAMPLES = Path(__file__).parents[2] / "examples"


def forget_plugins_afterwards(patch):
    for registry in (BENCHMARKS, OBSERVERS, Generator.registry):
        patch.setattr(registry, "_classes", dict(registry))


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        forget_plugins_afterwards(patch)
        runpy.run_path(str(EXAMPLES / "numerosity.py"))
        out = tmp_path_factory.mktemp("discs") / "data"
        trompe.build("numerosity", out=out, workers=0, size=60, repeats=3)
    return out


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Runs an example, after replacing some of its text."""
    forget_plugins_afterwards(monkeypatch)

    def load(name, old="", new=""):
        text = (EXAMPLES / f"{name}.py").read_text()
        assert old in text
        exec(text.replace(old, new), {"__name__": f"my_{name}"})

    load("counting")
    load("blobs")
    return load


def headline(page):
    rows = read_table(next(page.parent.glob(f"{page.stem}_files/*.headline*.csv")), ["run"])
    return {row["run"]: row for _, row in rows}


def test_a_plugin_observer_is_scored_resumed_and_reported(discs, load, tmp_path, capsys):
    command = ["eval", str(discs), "--model", "blobs:128", "--out", str(tmp_path / "run")]
    main([*command, "--limit", "8"])
    assert sorted(trial["answer"] for trial in trials(tmp_path / "run")) == [*range(1, 9)]
    main(command)
    printed = capsys.readouterr()
    assert "8 answered already; 16 requests" in printed.err
    assert "accuracy 100.0%" in printed.out and "miscount 0.00" in printed.out
    rows = headline(tmp_path / "run/report.html")
    assert (rows["always 4"]["accuracy"], rows["always 4"]["miscount"]) == ("0.125", "2.0")
    assert "Mean absolute error." in (tmp_path / "run/report.html").read_text()
    load("blobs", "- 1}", "+ 1}")
    main(command)
    assert all(trial["answer"] == trial["truth"] + 2 for trial in trials(tmp_path / "run"))


def test_a_plugin_observer_is_asked_again_when_its_adapter_changes(discs, load, tmp_path):
    @trompe.register
    class Tuned(trompe.ChatObserver):
        kind = "tuned"

        def __init__(self, name, adapter):
            self.answer_text = (adapter / "weights").read_text()

        def respond(self, prompt, images):
            return self.answer_text

    for answer in ("1", " 2"):
        (tmp_path / "weights").write_text(answer)
        run(discs, observer_named("tuned:x", adapter=tmp_path), tmp_path / "run", limit=1)
        assert [trial["answer"] for trial in trials(tmp_path / "run")] == [int(answer)]


def test_replies_to_an_export_are_imported_and_compared(discs, load, tmp_path):
    exported = trompe.export(discs, out=tmp_path / "png")
    rows = [row for _, row in read_table(exported / "metadata.csv", ["id"])]
    write_csv(tmp_path / "a.csv", ["id", "reply"], ([r["id"], f"{r['count']}!"] for r in rows))
    imported = trompe.evaluate(exported, model=f"import:{tmp_path / 'a.csv'}")
    four = trompe.evaluate(discs, model="baseline:four")
    assert (imported.metrics["accuracy"][0], four.metrics["accuracy"][0]) == (1, 0.125)
    trompe.report([four, imported], out=tmp_path / "both.html")
    changes = read_table(next(tmp_path.glob("both_files/*.comparisons.csv")), ["outcome"])
    found = {row["outcome"]: float(row["change"]) for _, row in changes}
    assert found == {"accuracy": 0.875, "miscount": -2}


def test_a_changed_parser_reads_stored_replies_again(discs, load, tmp_path):
    run(discs, "blobs:128", tmp_path / "run")
    load("counting", "int(numbers.pop())", "int(numbers.pop()) + 3")
    page = trompe.report(tmp_path / "run", out=tmp_path / "report.html")
    assert headline(page)["run"]["miscount"] == "3.0"


def test_replies_to_a_changed_prompt_are_flagged_and_then_set_aside(discs, load, tmp_path, capsys):
    observer = Simulated(lambda trial: 1)
    run(discs, observer, tmp_path / "run", limit=2, views=["plain", "blank"])
    load("counting", "How many discs", "How many dots")
    trompe.report(tmp_path / "run", out=tmp_path / "report.html")
    assert "a prompt that its plug-in has changed since" in capsys.readouterr().err
    found = run(discs, observer, tmp_path / "run", limit=2)
    assert ["dots" in trial["prompt"] for trial in found] == [True, True]
    assert len(trials(tmp_path / "run", "set_aside.jsonl")) == 4


def test_a_run_names_the_plugin_that_is_missing(discs, load, tmp_path):
    run(discs, "baseline:truth", tmp_path / "run", limit=2)
    del BENCHMARKS._classes["counting"]
    with pytest.raises(trompe.InputError, match=r"unknown benchmark 'counting'.*plugin FILE"):
        trompe.report(tmp_path / "run", out=tmp_path / "report.html")
    with pytest.raises(trompe.InputError, match=r"unknown benchmark 'counting'"):
        trompe.evaluate(discs, model="baseline:truth", out=tmp_path / "run")


def test_data_that_two_benchmarks_claim_needs_a_choice_which_its_run_keeps(load, tmp_path):
    data = table(tmp_path / "data", [{"count": n, "signed_slant": 10.0 * n} for n in (1, 2)])
    options = {"model": "baseline:truth", "out": tmp_path / "run"}
    with pytest.raises(trompe.InputError, match=r"counting \(column count\) and slant .*`benchm"):
        trompe.evaluate(data, **options)
    assert list(trompe.evaluate(data, benchmark="counting", **options).trials["truth"]) == [1, 2]
    assert list(trompe.evaluate(data, **options).trials["truth"]) == [1, 2]
    with pytest.raises(trompe.InputError, match="is a run of the benchmark 'counting'"):
        trompe.evaluate(data, benchmark="slant", **options)


@pytest.mark.parametrize(
    ("column", "values"), [("colour", ["dark", "red"]), ("answer", [3, 12]), ("ok", [True, False])]
)
def test_three_attributes_make_a_benchmark(load, tmp_path, column, values):
    prompts = {"which": {"closed": "Which of {options}?"}}
    fields = {"kind": "small", "truth_column": column, "prompts": prompts}
    trompe.register(type("Small", (trompe.Benchmark,), fields))
    data = table(tmp_path / "data", [{column: value} for value in values])
    found = trompe.evaluate(data, model=lambda prompt, images: f"It is {values[0]}.")
    assert list(found.trials["answer"]) == [values[0]] * 2
    assert found.metrics["accuracy"][0] == 0.5
    assert all(str(value).lower() in found.trials["prompt"][0] for value in values)


def test_too_many_values_to_choose_among_need_a_parser(discs, load, monkeypatch):
    monkeypatch.setattr("trompe.evaluation.benchmarks.base.MAX_CHOICES", 5)
    assert trompe.evaluate(discs, model="baseline:truth").metrics["accuracy"][0] == 1
    load("counting", "def parse", "def unused")
    with pytest.raises(trompe.InputError, match="8 values, which are too many"):
        trompe.evaluate(discs, model="baseline:truth")


def test_a_pixel_baseline_is_given_the_image_in_its_view(discs, load):
    @trompe.register
    class Darkest(BENCHMARKS["counting"]):
        kind = "darkest"

        def baselines(self):
            return {"min": trompe.PixelBaseline("the darkest", lambda image: np.min(image))}

    found = trompe.evaluate(discs, benchmark="darkest", model="baseline:min", view="plain,blank")
    assert found.trials.groupby("view")["answer"].max().to_dict() == {"plain": 0, "blank": 128}


def test_the_audit_finds_that_luminance_tells_the_count(load, tmp_path):
    data = table(tmp_path / "data", [{"count": n // 30} for n in range(60)])
    [shortcut] = [line for line in audit(str(data), None)[1] if line.group == "shortcut"]
    assert (shortcut.subject, shortcut.flagged) == ("luminance → count", True)


def test_what_an_observer_adjusts_stays_with_its_replies(discs, load, tmp_path, capsys):
    class Strict(trompe.ChatObserver):
        name, fingerprint = "strict", "old"

        def respond(self, prompt, images):
            if self.fingerprint == "old":
                self.adjustments = {"temperature": "The temperature was left out."}
            return "1"

    out, resumed = tmp_path / "run", Strict("")
    run(discs, Strict(""), out, limit=2)
    run(discs, resumed, out, limit=2)
    assert not resumed.adjustments
    page = trompe.report(out, out=tmp_path / "report.html", rescore=True)
    for text in (capsys.readouterr().err, page.read_text(), (out / "metrics.json").read_text()):
        assert "The temperature was left out." in text
    resumed.fingerprint = "new"
    run(discs, resumed, out, limit=2)
    assert not json.loads((out / "run.json").read_text())["adjustments"]
