"""`trompe finetune`: trains LoRA on the right replies, and compares the model before and after."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.generative import Generative
from trompe.evaluation.questions.plan import QuestionPlan
from trompe.evaluation.report.page import Findings
from trompe.evaluation.trials import Condition, digest
from trompe.experiments.experiment import ADAPTER_FILES, ADAPTER_KEY, Experiment
from trompe.experiments.figures import loss_curve
from trompe.experiments.frozen_tower import FrozenTower
from trompe.experiments.lora import Example, reply_losses, with_lora
from trompe.experiments.training import Schedule, delete_checkpoints, train
from trompe.io.outputs.folder import OutputFolder

BATCH = 8


def finetune(
    experiment: Experiment, steps: int, rate: float, rank: int, vision: bool = False
) -> None:
    """Trains a LoRA adapter, and writes it with the runs `before` and `after` and a report.

    Args:
        experiment: The data, a model `hf:ID` and the output folder.
        steps: How many batches to train on.
        rate: The highest learning rate, which is reached after a twentieth of the steps.
        rank: The adapter's rank.
        vision: Adapt the vision tower and the projector too.

    Example:
        >>> finetune(Experiment("data", "slant", "hf:my/model", Path("lora")), 750, 2e-4, 16)
    """
    train_rows, test = experiment.stimuli()
    checkpoint, design = experiment.checkpoint("hf"), experiment.design
    micro_batch, options = experiment.micro_batch, experiment.options

    def observer_with(adapter: Path | None) -> Generative:
        batch = micro_batch or experiment.batch
        if vision:
            return Generative(checkpoint, batch, options, adapter)
        return FrozenTower(checkpoint, batch, options, experiment.out / "cache", adapter)

    observer = observer_with(None)
    by_key = _examples(experiment, observer, train_rows)
    schedule = Schedule(steps, experiment.batch or BATCH, rate, design.seed)
    settings = vars(schedule) | {"rank": rank, "vision": vision}
    examples = list(by_key.values())
    key = digest(schedule.digest(), rank, vision, [(k, e.reply) for k, e in by_key.items()])
    adapter, work = experiment.out / "adapter", experiment.out / "cache" / f"training-{key}"
    with experiment.claimed("finetune", observer.name, test, *ADAPTER_FILES):
        before = experiment.run("before", observer, test, design)
        record = experiment.cached(key)
        if not (record and _has_adapter(experiment.out, key)):
            chat = observer.chat
            torch.manual_seed(design.seed)
            model = with_lora(chat.model, rank, vision)
            history = train(
                model,
                lambda rows: reply_losses(chat, [examples[i] for i in rows], micro_batch, vision),
                [range(len(examples))],
                schedule,
                work,
                "LoRA",
                warmup_steps=steps // 20,
            )
            weights = model.get_nb_trainable_parameters()[0]
            record = experiment.cache(key, {"losses": history.losses, "weights": weights})
            _save(model, checkpoint.name, key, experiment.folder)
            delete_checkpoints(work)
            del model, chat
        observer = observer_with(adapter)
        gc.collect()  # frees the first model, since two may not fit on the device
        after = experiment.run("after", observer, test, design)
        losses = record["losses"]
        tenth = max(len(losses) // 10, 1)
        summary = (
            f"LoRA of rank {rank} ({record['weights']:,} weights) on {checkpoint.name}, for "
            f"{steps:,} steps of {schedule.batch} from {len(train_rows.rows):,} images of "
            f"{train_rows.subset}. The loss went from {sum(losses[:tenth]) / tenth:.2f} in the "
            f"first tenth of the steps to {sum(losses[-tenth:]) / tenth:.2f} in the last."
        )
        findings = Findings("Fine-tuning", summary, [], loss_curve(losses))
        experiment.write_report(
            [before, after], findings, train_rows=len(train_rows.rows), **settings
        )


def _examples(experiment: Experiment, observer: Generative, rows: Stimuli) -> dict[str, Example]:
    """Each question about the training rows with its right reply, by the question's key."""
    # A limit on replies changes no example, so it must not change their keys.
    design, examples = replace(experiment.design, limit=None, max_tokens=None), {}
    for question in QuestionPlan(design, observer, rows, lambda: rows).questions():
        request, condition = question.request, Condition.of(question.trial)
        if request.graded or request.lengthy or request.follow_up:
            raise InputError(
                f"The task {condition.task} has no one right reply to train on; train without "
                "it, and then ask it with `trompe eval --adapter`."
            )
        [reply] = rows.benchmark.right_replies(question.trial, condition)
        examples[question.key] = Example(request.turns, reply)
    return examples


def _has_adapter(out: Path, key: str) -> bool:
    is_whole = all((out / name).is_file() for name in ADAPTER_FILES)
    return is_whole and (out / ADAPTER_KEY).read_text() == key


def _save(model: Any, base: str, key: str, folder: OutputFolder) -> None:
    """The key is written last, so that a kill can't leave it beside other weights."""
    model.peft_config["default"].base_model_name_or_path = base
    folder.remove([ADAPTER_KEY])
    with folder.replacing("adapter/") as staging:
        model.save_pretrained(staging, save_embedding_layers=False)
        (staging / "README.md").unlink(missing_ok=True)  # peft's empty model card
    folder.write(ADAPTER_KEY, key.encode())
