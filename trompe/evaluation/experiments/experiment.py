"""What every experiment is given, and its folder of runs and findings."""

import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from trompe import __version__
from trompe.errors import InputError, TrompeError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.experiments.splits import among, train_and_test
from trompe.evaluation.folder import LOCK, RunFolder
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.questions.design import Design
from trompe.evaluation.report.command import publish
from trompe.evaluation.report.page import Findings
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import flat
from trompe.evaluation.run import evaluate
from trompe.evaluation.trials import Question, Reply, digest

ABOUT = "experiment.json"


@dataclass(frozen=True)
class Experiment:
    data: str
    subset: str | None
    model: str
    out: Path
    design: Design = field(default_factory=Design)
    """How the model is asked. Its limit is on the test rows, and its seed is the experiment's."""
    split: str | None = None
    train_limit: int | None = None
    batch: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    bf16: bool = False

    def checkpoint(self, *kinds: str) -> Checkpoint:
        kind, _, name = self.model.partition(":")
        if kind not in kinds or not name:
            forms = " or ".join(f"{kind}:ID" for kind in kinds)
            raise InputError(f"This experiment needs --model {forms}, not {self.model!r}.")
        found = Checkpoint.find(name)
        return found.in_bf16() if self.bf16 else found

    def stimuli(self) -> tuple[Stimuli, Stimuli]:
        """The training rows within their limit, and all test rows."""
        train, test = train_and_test(self.data, self.subset, self.split, self.design.seed)
        return among(train, train.spread(self.train_limit)), test

    @contextmanager
    def claimed(self, kind: str, model: str, test: Stimuli) -> Iterator[None]:
        """Refuses a folder of anything else, unless it is a false start."""
        about = {"experiment": kind, "model": model, "subset": test.subset, "split": test.split}
        found = {path.name for path in self.out.glob("*")} - {LOCK, f".{ABOUT}"}
        if self.out.is_file() or (found and ABOUT not in found):
            raise InputError(f"{self.out} holds something else; choose another --out.")
        if any(self.out.glob("runs/*/trials.jsonl")):
            old = json.loads((self.out / ABOUT).read_bytes())
            if old != about:
                raise InputError(
                    f"{self.out} holds a {old['experiment']} of {old['model']} on "
                    f"{old['subset']} ({old['split']}); choose another --out."
                )
        folder = RunFolder(self.out)
        with folder.claimed():
            folder.write_json(ABOUT, about)
            try:
                yield
            except torch.OutOfMemoryError:
                raise TrompeError(f"{model} ran out of memory; lower --batch.") from None

    def remembered(self, key: str) -> Any:
        path = self.out / "cache" / f"{key}.json"
        return json.loads(path.read_bytes()) if path.exists() else None

    def remember(self, key: str, content: Any) -> Any:
        RunFolder(self.out / "cache").write_json(f"{key}.json", content)
        return content

    def run(self, name: str, observer: Observer, rows: Stimuli, design: Design) -> Run:
        """An ordinary run in runs/NAME, read back with this design's conditions, in order."""
        folder = RunFolder(self.out / "runs" / name)
        evaluate(self.data, self.subset, observer, folder.path, design, stimuli=rows, report=False)
        run = Run.read(folder)
        folder.write_json("metrics.json", run.metrics())
        asked = design.conditions(rows.benchmark, rows.slant_style())
        planned = {name: run.about.planned[name] for name in map(str, asked)}
        series = [one for condition in asked for one in run.series if one.condition == condition]
        return replace(run, about=run.about.model_copy(update={"planned": planned}), series=series)

    def conclude(self, runs: Sequence[Run], findings: Findings, **settings: Any) -> None:
        folder = RunFolder(self.out)
        tables = {table.kind: [flat(row) for row in table.rows] for table in findings.tables}
        common = {"seed": self.design.seed, "set": self.options, "bf16": self.bf16}
        about = json.loads((self.out / ABOUT).read_bytes()) | {"trompe": __version__}
        measured = {"runs": {run.name: run.metrics()["conditions"] for run in runs}}
        folder.write_json(
            "metrics.json", about | {"settings": common | settings} | tables | measured
        )
        print(findings.summary)
        publish(runs, folder.report, findings)


class Predictions(Observer):
    """Answers that were computed beforehand, by task and then by id."""

    def __init__(self, name: str, answers: Mapping[str, Mapping[str, str]]) -> None:
        self.name, self.fingerprint, self._answers = name, digest(answers), answers

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        for question in questions:
            yield question, Reply(self._answers[question.trial["task"]][question.trial["id"]])
