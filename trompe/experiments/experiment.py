"""What every experiment is given, and its folder of runs and findings."""

import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from trompe import __version__
from trompe.errors import InputError, TrompeError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.folder import METRICS, REPORT, RunFolder, json_text, read_json
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.report.command import publish
from trompe.evaluation.report.page import Findings
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import flat
from trompe.evaluation.report_files import ReportFiles
from trompe.evaluation.run import evaluate
from trompe.evaluation.trials import Question, Reply, digest
from trompe.experiments.splits import train_and_test
from trompe.io.files import write_whole
from trompe.io.outputs.folder import OutputFolder

ABOUT = "experiment.json"
KINDS = ("probe", "finetune", "ablate", "generalize")
ADAPTER_KEY = "adapter/key"
ADAPTER_FILES = (ADAPTER_KEY, "adapter/adapter_config.json", "adapter/adapter_model.safetensors")


@dataclass(frozen=True)
class Experiment:
    """The arguments that all experiments share, named as on the command line."""

    data: str
    subset: str | None
    model: str
    out: Path
    design: QuestionOptions = field(default_factory=QuestionOptions)
    """How the model is asked. Its limit is on the test rows, and its seed is the experiment's."""
    split: str | None = None
    train_subset: str | None = None
    benchmark: str | None = None
    train_limit: int | None = None
    batch: int | None = None
    micro_batch: int | None = None
    """How many images of a training batch go through the model at once. None means all."""
    options: Mapping[str, Any] = field(default_factory=dict)
    bf16: bool = False

    def checkpoint(self, *kinds: str) -> Checkpoint:
        """The model's checkpoint. Raises InputError unless it is of one of the kinds, as "hf"."""
        kind, _, name = self.model.partition(":")
        if kind not in kinds or not name:
            forms = " or ".join(f"{kind}:ID" for kind in kinds)
            raise InputError(f"This experiment needs --model {forms}, not {self.model!r}.")
        found = Checkpoint.find(name)
        return found.in_bf16() if self.bf16 else found

    def all_stimuli(self) -> tuple[Stimuli, Stimuli]:
        """All rows to train on, and all rows to test on."""
        seed = self.design.seed
        return train_and_test(
            self.data, self.subset, self.split, seed, self.train_subset, self.benchmark
        )

    def stimuli(self) -> tuple[Stimuli, Stimuli]:
        """The training rows within their limit, and all test rows."""
        train, test = self.all_stimuli()
        return train.with_rows(train.spread(self.train_limit)), test

    @cached_property
    def folder(self) -> OutputFolder:
        """The files that we may replace. Each run keeps its own list, and the cache has none."""
        return OutputFolder(self.out, "experiment", self._older_files)

    @contextmanager
    def claimed(self, kind: str, model: str, test: Stimuli, *files: str) -> Iterator[None]:
        """Locks the folder. `files` are what this kind of experiment writes besides its report."""
        about = {"experiment": kind, "model": model, "subset": test.subset, "split": test.split}
        self._check(about, files)  # first, so that we put no lock file in someone else's folder
        with self.folder.claimed():
            self._check(about, files)
            self.folder.write(ABOUT, json_text(about))
            try:
                yield
            except torch.OutOfMemoryError:
                flag = "--micro-batch" if kind in ("finetune", "generalize") else "--batch"
                raise TrompeError(f"{model} ran out of memory; give a smaller {flag}.") from None

    def cached(self, key: str) -> Any:
        """What `cache` stored under this key, or None."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.out / "cache" / f"{key}.json").read_bytes())
        return None

    def cache(self, key: str, content: Any) -> Any:
        """Stores a JSON value, and returns it."""
        write_whole(self.out / "cache" / f"{key}.json", json_text(content))
        return content

    def run(self, name: str, observer: Observer, rows: Stimuli, design: QuestionOptions) -> Run:
        """An ordinary run in runs/NAME, read back with this design's conditions, in order."""
        folder = RunFolder(self.out / "runs" / name)
        evaluate(self.data, self.subset, observer, folder.path, design, stimuli=rows)
        run = Run.read(folder)
        folder.write_json(METRICS, run.metrics())
        asked = design.conditions(rows.benchmark)
        planned = {name: run.about.planned[name] for name in map(str, asked)}
        series = [one for condition in asked for one in run.series if one.condition == condition]
        return replace(run, about=run.about.model_copy(update={"planned": planned}), series=series)

    def write_report(self, runs: Sequence[Run], findings: Findings, **settings: Any) -> None:
        """Writes metrics.json and report.html, and prints the summary."""
        tables = {table.kind: [flat(row) for row in table.rows] for table in findings.tables}
        common = {"seed": self.design.seed, "set": self.options, "bf16": self.bf16}
        common |= {"train_subset": self.train_subset} if self.train_subset else {}
        about = read_json(self.out / ABOUT) | {"trompe": __version__}
        measured = {"runs": {run.name: run.metrics()["conditions"] for run in runs}}
        metrics = about | {"settings": common | settings} | tables | measured
        self.folder.write(METRICS, json_text(metrics))
        print(findings.summary)
        publish(runs, self.out / REPORT, findings)

    def _check(self, about: dict[str, str], files: Sequence[str]) -> None:
        """Refuses a folder that holds other files, or the trials of another experiment."""
        self.folder.check_place()
        if not (old := self._about()) and not self.folder.is_free():
            raise InputError(
                f"{self.out} holds something other than an experiment; choose another --out."
            )
        if old and old != about and any(self.out.glob("runs/*/trials.jsonl")):
            raise InputError(
                f"{self.out} holds a {old['experiment']} of {old['model']} on "
                f"{old['subset']} ({old['split']}); choose another --out."
            )
        self.folder.check({*self.folder.names(), ABOUT, METRICS, *files})
        ReportFiles(self.out / REPORT).check()
        for run in filter(RunFolder.is_run, map(RunFolder, self.out.glob("runs/*"))):
            run.check()

    def _about(self) -> dict[str, str]:
        """The content of experiment.json if trompe wrote it, and otherwise nothing."""
        about = read_json(self.out / ABOUT)
        is_ours = about.keys() == {"experiment", "model", "subset", "split"}
        return about if is_ours and about["experiment"] in KINDS else {}

    def _older_files(self) -> dict[str, str]:
        """Releases up to 0.2 kept no record, so their files are known by name and by form."""
        if not self._about():
            return {}
        metrics = [METRICS] if "trompe" in read_json(self.out / METRICS) else []
        adapter = ADAPTER_FILES if (self.out / ADAPTER_KEY).exists() else ()
        return self.folder.as_they_are([ABOUT, *metrics, *adapter])


class Predictions(Observer):
    """Answers that were computed beforehand, by task and then by id."""

    def __init__(self, name: str, answers: Mapping[str, Mapping[str, str]]) -> None:
        self.name, self.fingerprint, self._answers = name, digest(answers), answers

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        for question in questions:
            yield question, Reply(self._answers[question.trial["task"]][question.trial["id"]])
