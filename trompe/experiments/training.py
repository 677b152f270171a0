"""transformers' Trainer, set up to follow a list of batches and to resume after a kill."""

import json
import random
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from trompe.errors import TrompeError
from trompe.evaluation.trials import digest
from trompe.io.hardware import torch_device
from trompe.io.progress import bar

SECONDS_BETWEEN_SAVES = 60
VALIDATIONS = 5
PLAIN_ADAM: dict[str, Any] = {"lr_scheduler_type": "constant", "max_grad_norm": 0}
"""Arguments for `train` that turn off Trainer's decay of the rate and its clipping."""
TRAINING_VERSION = 2
"""Raised whenever a network, a loss or the optimiser changes, so that no old result is reused."""


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. `rate` is the learning rate."""

    steps: int
    batch: int
    rate: float
    seed: int
    with_replacement: bool = False

    def digest(self) -> str:
        return digest(TRAINING_VERSION, vars(self))

    def batches(self, groups: Sequence[Sequence[int]]) -> list[list[int]]:
        """Each step takes `batch` members of every group, which is reshuffled when it runs out."""
        rng = random.Random(self.seed)
        draw = rng.choices if self.with_replacement else rng.sample

        def endless(group: Sequence[int]) -> Iterator[int]:
            while True:
                yield from draw(group, k=len(group))

        streams = [endless(group) for group in groups]
        return [[i for s in streams for i in islice(s, self.batch)] for _ in range(self.steps)]


class History(NamedTuple):
    losses: list[float]
    best_step: int | None


def train(
    model: torch.nn.Module,
    loss_of: Callable[[list[int]], Iterable[torch.Tensor]],
    groups: Sequence[Sequence[int]],
    schedule: Schedule,
    work: Path,
    label: str,
    validate: Callable[[], float] | None = None,
    **arguments: Any,
) -> History:
    """Trains a model in place with Adam, and goes on from the last checkpoint if there is one.

    Args:
        model: Its parameters that require gradients are trained.
        loss_of: Gives the terms of a batch's loss. Each is backpropagated before the next is
            asked for, so a generator accumulates gradients over parts of the batch.
        groups: Row numbers. Each batch takes equally many from every group.
        schedule: The steps, batch size, learning rate and seed.
        work: The folder for checkpoints, whose name must change with all that decides the result.
            The caller removes it with `delete_checkpoints`, once the result is stored.
        label: For the progress bar.
        validate: Scores the model, higher being better. The model ends at its best scored step.
        **arguments: More of transformers' `TrainingArguments`.

    Returns:
        Each step's loss, and the best step if there was a validation.

    Raises:
        TrompeError: The loss is NaN or infinite.
    """

    class Steps(Trainer):  # type: ignore[misc]
        def training_step(self, _: object, inputs: Mapping[str, Any], *__: Any) -> torch.Tensor:
            model.train()
            total = torch.zeros((), device=self.args.device)
            for term in loss_of(inputs["rows"]):
                self.accelerator.backward(term)
                total += term.detach().to(total)
            if not total.isfinite():  # Trainer would go on, and log this loss as 0
                raise TrompeError(
                    f"Training of {label} diverged: the loss is {total.item()} at step "
                    f"{self.state.global_step + 1:,}. Use a learning rate below {schedule.rate:g}."
                )
            return total

        def evaluate(self, **_: Any) -> dict[str, float]:
            assert validate
            model.eval()
            metrics = {"eval_score": validate()}
            self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
            return metrics

    selection = {
        "eval_strategy": "steps",
        "eval_steps": max(schedule.steps // VALIDATIONS, 1),
        "save_steps": max(schedule.steps // VALIDATIONS, 1),
        "metric_for_best_model": "score",
        "load_best_model_at_end": True,
    }
    settings = _OneReplica(
        output_dir=str(work),
        max_steps=schedule.steps,
        learning_rate=schedule.rate,
        seed=schedule.seed,
        per_device_train_batch_size=1,  # an item is a whole batch
        train_sampling_strategy="sequential",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        use_cpu=torch_device().type == "cpu",
        logging_steps=1,
        save_total_limit=2,
        disable_tqdm=True,
        report_to="none",
        **(selection if validate else {}),
        **arguments,
    )
    batches, resumed = schedule.batches(groups), _last_checkpoint(work)
    with bar(label, schedule.steps, "step") as progress:
        trainer = Steps(
            model,
            settings,
            data_collator=lambda items: {"rows": items[0]},
            train_dataset=batches,
            eval_dataset=batches if validate else None,  # it is only required to be there
            callbacks=[_ProgressAndSaves(progress)],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train(resume_from_checkpoint=resumed)
    model.eval()
    state = trainer.state
    losses = [line["loss"] for line in state.log_history if "loss" in line]
    return History(losses, state.best_global_step)


def delete_checkpoints(work: Path) -> None:
    shutil.rmtree(work, ignore_errors=True)


def _last_checkpoint(work: Path) -> str | None:
    """A checkpoint's state is written last, so an incomplete checkpoint has none that parses."""
    steps = {}
    for state in work.glob("checkpoint-*/trainer_state.json"):
        try:
            steps[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
        except ValueError:
            continue
    return steps[max(steps)] if steps else None


class _OneReplica(TrainingArguments):  # type: ignore[misc]
    @property
    def n_gpu(self) -> int:
        """With more, Trainer would join several of our batches into one step."""
        return int(min(super().n_gpu, 1))


class _ProgressAndSaves(TrainerCallback):  # type: ignore[misc]
    def __init__(self, progress: Any) -> None:
        self._progress, self._saved = progress, time.monotonic()

    def on_step_end(self, _: Any, state: Any, control: Any, **__: Any) -> None:
        self._progress.update(state.global_step - self._progress.n)
        if control.should_save or time.monotonic() - self._saved >= SECONDS_BETWEEN_SAVES:
            control.should_save, self._saved = True, time.monotonic()
