"""Training one classifier on the source scenes, and its answers in the target scenes."""

from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from trompe.dataset.columns import Row
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.questions.prompts import Prompts
from trompe.evaluation.trials import digest
from trompe.experiments.classifier import Classifier, PretrainedEncoder
from trompe.experiments.domains import PARTS, Domains
from trompe.experiments.experiment import Experiment
from trompe.experiments.features import features_of
from trompe.experiments.objectives import METHODS
from trompe.experiments.splits import content_digest
from trompe.experiments.training import PLAIN_ADAM, Schedule, delete_checkpoints, train

INFERENCE_BATCH = 32


@dataclass(frozen=True)
class Candidate:
    """One way to train: a mode, and a method with its strength. The default is no training."""

    trained: str = "zero-shot"
    method: str = ""
    strength: float = 0
    schedule: Schedule | None = None

    @property
    def title(self) -> str:
        if not self.method:
            return ""
        kind, usual = METHODS[self.method]
        return kind.title + f":{self.strength:g}" * (self.strength != usual)

    @property
    def name(self) -> str:
        return f"{self.trained}-{self.title}".strip("-").replace(":", "-").lower()


class GeneralizationTrainer:
    """Trains candidates on the source scenes, and keeps their results in the experiment's cache."""

    def __init__(self, experiment: Experiment, domains: Domains) -> None:
        self._experiment, self._domains = experiment, domains
        parts = domains.train, domains.unseen
        offered = (classes for part in parts for classes in part.classes.values())
        self.classes = sorted({name for classes in offered for name in classes.shapes})
        self.task = next(iter(domains.train.benchmark.tasks))
        known = {name: text for part in parts for name, text in self._captions(part).items()}
        captions = [known[name] for name in self.classes]
        experiment.checkpoint("clip")
        model = experiment.model.removeprefix("clip:")
        self.pretrained = PretrainedEncoder(model, experiment.options, captions, experiment.bf16)
        contents = [content_digest(getattr(domains, part)) for part in PARTS]
        self._key = digest(self.pretrained.fingerprint, captions, contents)
        self._embeddings: dict[Stimuli, torch.Tensor] = {}

    def result(self, candidate: Candidate) -> Any:
        """The chosen step, its validation accuracy, and its answers by part, task and id."""
        schedule = candidate.schedule
        key = digest(self._key, asdict(candidate), schedule and schedule.digest())
        if known := self._experiment.cached(key):
            return known
        work, domains = self._experiment.out / "cache" / f"training-{key}", self._domains
        model, step = self._trained(candidate, work)
        result = {"step": step, "validation": self._accuracy(model)}
        for part, stimuli in (("shared", domains.shared), ("unseen", domains.unseen)):
            said = zip(stimuli.rows, self._predict(model, stimuli), strict=True)
            result[part] = {self.task: {row["id"]: name for row, name in said}}
        self._experiment.cache(key, result)
        delete_checkpoints(work)
        return result

    def _captions(self, stimuli: Stimuli) -> dict[str, str]:
        benchmark, design = stimuli.benchmark, self._experiment.design
        [condition], prompts = design.conditions(benchmark), Prompts(benchmark, design.prompts)
        each = (benchmark.options(subset, condition, prompts, True) for subset in stimuli.classes)
        return {name: caption for options in each for name, caption in options.items()}

    def _truth(self, row: Row) -> str:
        benchmark = self._domains.train.benchmark
        return benchmark.as_reply(benchmark.truth(row, self.task))

    def _trained(self, candidate: Candidate, work: Path) -> tuple[Classifier, Any]:
        if not (schedule := candidate.schedule):
            return Classifier(self.pretrained, None, full=False), 0
        scenes, known = self._domains.scenes(), self._domains.train
        objective = METHODS[candidate.method][0](len(scenes), schedule.steps, candidate.strength)
        is_full = candidate.trained == "full"
        model = Classifier(self.pretrained, objective, is_full, self._experiment.micro_batch)
        labels = torch.tensor([self.classes.index(self._truth(row)) for row in known.rows])

        def loss_of(rows: list[int]) -> Any:
            inputs = self._inputs(model, known, rows)
            return [objective(model, inputs, labels[rows].to(model.weight.device))]

        history = train(
            model,
            loss_of,
            scenes,
            schedule,
            work,
            candidate.name,
            lambda: self._accuracy(model),
            **PLAIN_ADAM,
        )
        return model, history.best_step

    def _accuracy(self, model: Classifier) -> float:
        stimuli = self._domains.validation
        said = zip(stimuli.rows, self._predict(model, stimuli), strict=True)
        return fmean(self._truth(row) == name for row, name in said)

    @torch.no_grad()
    def _predict(self, model: Classifier, stimuli: Stimuli) -> list[str]:
        chunks = torch.arange(len(stimuli.rows)).split(INFERENCE_BATCH)
        logits = torch.cat([model(self._inputs(model, stimuli, rows.tolist())) for rows in chunks])
        return [self.classes[index] for index in logits.argmax(1).tolist()]

    def _inputs(self, model: Classifier, stimuli: Stimuli, rows: list[int]) -> torch.Tensor:
        if model.tower:
            return self.pretrained.pixels([stimuli.picture(stimuli.rows[i]).open() for i in rows])
        if stimuli not in self._embeddings:
            pictures = [stimuli.picture(row) for row in stimuli.rows]
            found = features_of(
                pictures, self.pretrained, self._experiment.out, INFERENCE_BATCH, "embedding"
            )
            self._embeddings[stimuli] = torch.from_numpy(found["embedding"])
        return self._embeddings[stimuli][rows]
