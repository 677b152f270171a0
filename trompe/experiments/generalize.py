"""`trompe generalize`: does an encoder that learns shapes in some scenes find them in others?"""

import re
from collections.abc import Sequence
from dataclasses import replace

from trompe.errors import InputError
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.report.page import Findings
from trompe.evaluation.report.tables import Table
from trompe.evaluation.statistics.series import Rows
from trompe.experiments.domains import PARTS, Domains
from trompe.experiments.experiment import Experiment, Predictions
from trompe.experiments.figures import method_bars
from trompe.experiments.generalization_trainer import Candidate, GeneralizationTrainer
from trompe.experiments.objectives import METHODS
from trompe.experiments.training import Schedule
from trompe.io.words import unknown

BATCH = 32
MODES = ("linear", "full")


def generalize(
    experiment: Experiment,
    sources: Sequence[str] = (),
    modes: Sequence[str] = (),
    methods: Sequence[str] = (),
    steps: int = 1000,
    rate: float = 5e-5,
    linear_rate: float = 1e-3,
) -> None:
    """Trains a classifier with each method, and writes its runs on the other scenes and a report.

    Args:
        experiment: The data, a model `clip:ID` and the output folder.
        sources: The scenes to train on. By default the simple ones, or else the first half.
        modes: "linear" trains only the classifier, and "full" the tower too. By default, both.
        methods: Names in `METHODS`, each with an optional strength, as in "irm:10". By default all.
        steps: How many batches to train on.
        rate: The learning rate of "full".
        linear_rate: The learning rate of "linear".

    Example:
        >>> generalize(Experiment("data", "IN", "clip:my/model", Path("scenes")), modes=["linear"])
    """
    for mode in set(modes) - set(MODES):
        raise InputError(f"--train: {unknown('way to train', mode, MODES)}")
    if experiment.micro_batch and "full" not in (modes or MODES):
        raise InputError("--micro-batch is for --train full; add that, or leave it out.")
    schedule = Schedule(steps, experiment.batch or BATCH, rate, experiment.design.seed)
    schedules = {"linear": replace(schedule, rate=linear_rate), "full": schedule}
    penalised = {name: objective.has_penalty for name, (objective, _) in METHODS.items()}
    candidates = [Candidate()] + [
        Candidate(mode, name, strength, replace(schedules[mode], with_replacement=penalised[name]))
        for mode in dict.fromkeys(modes or MODES)
        for name, strength in dict.fromkeys(
            _method(text, schedule.batch) for text in methods or METHODS
        )
    ]
    domains = Domains.of(experiment, sources)
    trainer = GeneralizationTrainer(experiment, domains)
    correct = domains.train.benchmark.measures.correct(trainer.task)
    with experiment.claimed("generalize", trainer.pretrained.name, domains.unseen):
        rows: Rows = []
        runs = []
        for one in candidates:
            result, pair = trainer.result(one), {}
            for part in ("shared", "unseen"):
                observer = Predictions(f"{trainer.pretrained.name} {one.name}", result[part])
                stimuli = getattr(domains, part)
                pair[part] = experiment.run(
                    f"{one.name}-{part}", observer, stimuli, QuestionOptions()
                )
            recalls = {f"{k}_masks": v.series[0].headline[correct] for k, v in pair.items()}
            chosen = {name: result[name] for name in ("step", "validation")}
            rows.append({"trained": one.trained, "method": one.title} | chosen | recalls)
            runs.append(pair.values())
        winners = [
            max((row for row in rows if row["trained"] == mode), key=lambda row: row["validation"])
            for mode in dict.fromkeys(row["trained"] for row in rows)
        ]
        for row in winners:
            row["selected"] = "yes"
        shown = [run for row, two in zip(rows, runs, strict=True) if row in winners for run in two]
        scores = "; ".join(
            f"{row['trained']} {row['method']}".strip()
            + f" {row['shared_masks'].value:.0%} and {row['unseen_masks'].value:.0%}"
            for row in winners
        )
        others = "scenes" if "scene" in domains.train.rows[0] else "pairs of textures"
        summary = (
            f"{trainer.pretrained.name}, trained on {len(domains.train.rows):,} images of "
            f"{', '.join(domains.sources)}. In the other {others}, with shared and with unseen "
            f"masks, the selected models score: {scores}."
        )
        figures = method_bars(rows, 1 / len(trainer.classes))
        findings = Findings("Domain generalisation", summary, [Table("methods", rows)], figures)
        sizes = {f"{part}_rows": len(getattr(domains, part).rows) for part in PARTS}
        settings = vars(schedule) | sizes | {"linear_rate": linear_rate, "sources": domains.sources}
        experiment.write_report(shown, findings, **settings)


def _method(text: str, batch: int) -> tuple[str, float]:
    name, _, given = text.lower().partition(":")
    if name not in METHODS:
        raise InputError(f"--method: {unknown('method', name, METHODS)}")
    if given and (name == "erm" or not re.fullmatch(r"\d*\.?\d+", given) or not float(given)):
        raise InputError(f"--method {text}: write a strength above 0, as in irm:10; erm has none.")
    if batch < 2 and METHODS[name][0].has_penalty:
        raise InputError(f"--method {name} can't estimate its penalty; give --batch 2 or more.")
    return name, float(given or METHODS[name][1])
