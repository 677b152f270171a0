"""`trompe probe`: fits a linear model to each layer, and compares it with the model's replies."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.generative import Generative
from trompe.evaluation.pictures import Picture
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.questions.prompts import Prompts
from trompe.evaluation.report.page import Findings
from trompe.evaluation.report.tables import Table
from trompe.evaluation.statistics.intervals import Estimate
from trompe.evaluation.statistics.series import Rows
from trompe.evaluation.trials import CURVATURES, sign_of
from trompe.experiments.autoencoder import Autoencoder, AutoencoderSettings, perceived_slant
from trompe.experiments.experiment import Experiment, Predictions
from trompe.experiments.features import Features, features_of, only_region
from trompe.experiments.figures import layer_curves
from trompe.experiments.linear import Array, Fit, fit_probes, score
from trompe.experiments.splits import without_controls
from trompe.experiments.towers import Encoder, Tower

PIXELS = 32
MIN_CLUSTERS = 4
SHUFFLES = 10
"""One shuffle of a few hundred labels can agree with the truth enough to score an R² of 0.3."""


class Probes:
    """Probes for all of a benchmark's targets. Features have the training rows first."""

    def __init__(self, train: Stimuli, test: Stimuli, seed: int) -> None:
        self.train, self.test, self._count = train, test, len(train.rows)
        self.clusters = [row["cluster"] for row in train.rows]
        if len(set(self.clusters)) < MIN_CLUSTERS:
            raise InputError(
                f"A probe needs {MIN_CLUSTERS} patterns or masks to train on, and has "
                f"{len(set(self.clusters))}; raise --train-limit, or build more rows."
            )
        labels = pd.DataFrame(map(train.benchmark.probe_targets, [*train.rows, *test.rows]))
        labels = labels.dropna(axis=1)
        known, self._truth = labels[: self._count], labels[self._count :]
        # R² means nothing where the test has one value, such as one field of view.
        constant = self._truth.select_dtypes(float).nunique() == 1
        self.targets = [n for n in known if known[n].nunique() > 1 and not constant.get(n)]
        if not self.targets:
            raise InputError(
                "No label varies in both the training and the test rows, so there is nothing to "
                "probe; raise --limit or --train-limit, or build more levels."
            )
        self._labels, rng = dict(known.items()), np.random.default_rng(seed)
        for number in range(SHUFFLES):
            shuffled = known[self.targets].sample(frac=1, random_state=rng)
            self._labels |= dict(shuffled.add_suffix(f" {number}").items())
        self.pictures = [part.picture(row) for part in (train, test) for row in part.rows]

    def fit(self, features: Features) -> dict[str, dict[str, Fit]]:
        """By layer, and then by target. "TARGET N" has that target's labels in the Nth shuffle."""
        return {
            layer: fit_probes(rows[: self._count], rows[self._count :], self._labels, self.clusters)
            for layer, rows in features.items()
        }

    def score(self, fit: Fit, target: str) -> Estimate:
        return score(fit.predicted, self._truth[target], [row["cluster"] for row in self.test.rows])

    def regions(self) -> Iterator[list[Picture]]:
        """For each of the benchmark's regions, the pictures with all else greyed out."""
        for region in self.train.benchmark.probe_regions:
            yield [only_region(picture, region) for picture in self.pictures]

    def pixels(self) -> Array:
        """Small grey images as features, for a control."""
        size = (PIXELS, PIXELS)
        grey = (p.open().convert("L").resize(size, Image.Resampling.BOX) for p in self.pictures)
        return np.stack([np.asarray(image, np.float32).ravel() for image in grey])


def probe(experiment: Experiment, untrained: bool = True, spoken: bool = True) -> None:
    """Fits a linear probe to every layer, and writes the last one's answers as a run, and a report.

    Args:
        experiment: The data, the output folder, and `hf:ID`, `clip:ID` or `autoencoder`.
        untrained: Also probe the same architecture with random weights, as a control.
        spoken: Also ask a chat model about the test images.

    Example:
        >>> probe(Experiment("data", "slant", "hf:facebook/dinov2-small", Path("probe")))
    """
    train, test = experiment.stimuli()
    test, design = without_controls(test), experiment.design
    tasks = test.benchmark.probe_replies(test.benchmark.probe_targets(test.rows[0]))
    design = replace(design, tasks=design.tasks or list(tasks))
    conditions = design.conditions(test.benchmark)
    test.benchmark.check(conditions, Prompts(test.benchmark, design.prompts), test.subset)
    probes = Probes(train, test.with_rows(test.spread(design.limit)), design.seed)
    name, encoders, chat = _encoders(experiment, train)
    with experiment.claimed("probe", name, test):

        def encoded(label: str) -> Features:
            # Popped, so that only one model is in memory at a time.
            encoder = encoders.pop(label)
            regions = [
                features_of(pictures, encoder, experiment.out, experiment.batch, label)
                for pictures in probes.regions()
            ]
            return {layer: np.hstack([one[layer] for one in regions]) for layer in regions[0]}

        features = encoded("trained")
        fits, last = probes.fit(features), list(features)[-1]
        controls = probes.fit(encoded("untrained")) if untrained else {}
        layers = list(_layers(probes, fits, controls))
        run_name = "autoencoder" if name == "autoencoder" else "probe"
        answers = _answers(probes, fits[last], features[last], by_plane=name == "autoencoder")
        origin = f" trained on {train.subset}" if train.subset != test.subset else ""
        read_out = Predictions(f"probe:{name}{origin}", answers)
        runs = [
            experiment.run(
                run_name, read_out, test, QuestionOptions(list(answers), limit=design.limit)
            )
        ]
        if chat and spoken:
            runs.append(experiment.run("spoken", chat, test, design))
        best = [_best(list(rows)) for _, rows in groupby(layers, key=lambda row: row["target"])]
        scores = "; ".join(f"{r['target']} {r['score'].value:.2f} at {r['layer']}" for r in best)
        summary = (
            f"Probes of {name}, fitted on {len(train.rows):,} images of {train.subset} and "
            f"tested on {len(probes.test.rows):,} of {test.subset}, with other patterns or masks. "
            f"Best layers: {scores}. The run '{run_name}' answers from the last layer ({last})."
        )
        classified = [_title(t) for t in probes.targets if fits[last][t].predicted.dtype != float]
        tables = [Table("best_layers", best), Table("layers", layers)]
        findings = Findings("Linear probes", summary, tables, layer_curves(layers, classified))
        experiment.write_report(runs, findings, train_rows=len(train.rows))


def _encoders(
    experiment: Experiment, train: Stimuli
) -> tuple[str, dict[str, Encoder], Generative | None]:
    """The model's name, its trained and untrained encoders, and the model itself if it can chat."""
    seed, options = experiment.design.seed, experiment.options
    if experiment.model == "autoencoder":
        settings = AutoencoderSettings.of(options)
        stages = {"trained": settings, "untrained": settings.model_copy(update={"steps": 0})}
        encoders: dict[str, Encoder] = {
            label: Autoencoder(stage, train, experiment) for label, stage in stages.items()
        }
        return "autoencoder", encoders, None
    checkpoint = experiment.checkpoint("hf", "clip")
    tower = Tower(checkpoint, options)
    chat = Generative(checkpoint, experiment.batch, options) if tower.is_chat_model else None
    untrained = Tower(checkpoint, options, seed)
    return checkpoint.name, {"trained": tower, "untrained": untrained}, chat


def _layers(
    probes: Probes, fits: dict[str, dict[str, Fit]], untrained: dict[str, dict[str, Fit]]
) -> Iterator[dict[str, Any]]:
    pixels = probes.fit({"pixels": probes.pixels()})["pixels"]
    for target in probes.targets:
        for layer, fit in fits.items():
            row = {
                "target": _title(target),
                "layer": layer,
                "score": probes.score(fit[target], target),
                "cross_validated": fit[target].cross_validated,
                "penalty": fit[target].penalty,
            }
            if untrained:
                row["untrained"] = probes.score(untrained[layer][target], target)
                row["untrained_cross_validated"] = untrained[layer][target].cross_validated
            yield row | {
                "pixels": probes.score(pixels[target], target),
                "shuffled": fmean(
                    probes.score(fit[f"{target} {n}"], target).value for n in range(SHUFFLES)
                ),
            }


def _title(target: str) -> str:
    return target.replace("_", " ")


def _best(layers: Rows) -> dict[str, Any]:
    best = dict(max(layers, key=lambda row: row["cross_validated"]))
    if "untrained" in best:
        control = max(layers, key=lambda row: row["untrained_cross_validated"])
        best |= {name: value for name, value in control.items() if name.startswith("untrained")}
    return best


def _answers(
    probes: Probes, fits: dict[str, Fit], features: Array, by_plane: bool
) -> dict[str, dict[str, str]]:
    """The read-out as replies, by task and id."""
    predicted = pd.DataFrame({target: fit.predicted for target, fit in fits.items()})
    if by_plane and "curvature" in probes.targets:
        slants = np.array([row["signed_slant"] for row in probes.train.rows])
        known, new = np.split(features, [len(slants)])
        angles = perceived_slant(known, new, slants, probes.clusters)
        predicted["curvature"] = [CURVATURES[sign_of(angle)] for angle in angles.tolist()]
        predicted["physical_slant"] = np.abs(angles)
    answers: dict[str, dict[str, str]] = defaultdict(dict)
    for row, targets in zip(probes.test.rows, predicted.to_dict("records"), strict=True):
        for task, reply in probes.test.benchmark.probe_replies(targets).items():
            answers[task][row["id"]] = reply
    return answers
