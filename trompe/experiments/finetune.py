"""`trompe finetune`: LoRA on the right answers, with the model before and after in one report."""

import gc
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import peft
import torch
from torch.nn.utils.rnn import pad_sequence

from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.chat_model import ChatModel
from trompe.evaluation.observers.generative import Generative
from trompe.evaluation.questions.plan import Plan, right_replies
from trompe.evaluation.report.page import Findings
from trompe.evaluation.trials import Condition, Question, digest
from trompe.experiments.experiment import ADAPTER_FILES, ADAPTER_KEY, Experiment
from trompe.experiments.figures import loss_curve
from trompe.experiments.training import Schedule, tidy, train
from trompe.io.outputs.folder import OutputFolder

BATCH = 8
TRAINABLE = ("slant", "shape", "scene", "both")
IGNORED = -100


def finetune(
    experiment: Experiment, steps: int, rate: float, rank: int, vision: bool = False
) -> None:
    known, test = experiment.stimuli()
    checkpoint, design = experiment.checkpoint("hf"), experiment.design
    observer = Generative(checkpoint, experiment.batch, experiment.options)
    questions = _lessons(experiment, observer, known)
    schedule = Schedule(steps, experiment.batch or BATCH, rate, design.seed)
    settings = vars(schedule) | {"rank": rank, "vision": vision}
    lessons = [(question.key, _reply(question)) for question in questions]
    key = digest(schedule.digest(), rank, vision, lessons)
    adapter, work = experiment.out / "adapter", experiment.out / "cache" / f"training-{key}"
    with experiment.claimed("finetune", observer.name, test, *ADAPTER_FILES):
        before = experiment.run("before", observer, test, design)
        record = experiment.remembered(key)
        if not (record and _has_adapter(experiment.out, key)):
            chat = observer.chat
            torch.manual_seed(design.seed)
            model = with_lora(chat.model, rank, vision)
            history = train(
                model,
                lambda rows: answer_loss(chat, [questions[row] for row in rows]),
                [range(len(questions))],
                schedule,
                work,
                "LoRA",
                warmup_steps=steps // 20,
            )
            weights = model.get_nb_trainable_parameters()[0]
            record = experiment.remember(key, {"losses": history.losses, "weights": weights})
            _save(model, checkpoint.name, key, experiment.folder)
            tidy(work)
            del model, chat
        observer = Generative(checkpoint.adapted(adapter), experiment.batch, experiment.options)
        gc.collect()  # the first model is in cycles, and two may not fit on the device
        after = experiment.run("after", observer, test, design)
        losses = record["losses"]
        tenth = max(len(losses) // 10, 1)
        summary = (
            f"LoRA of rank {rank} ({record['weights']:,} weights) on {checkpoint.name}, for "
            f"{steps:,} steps of {schedule.batch} from {len(known.rows):,} images. The loss went "
            f"from {sum(losses[:tenth]) / tenth:.2f} in the first tenth of the steps to "
            f"{sum(losses[-tenth:]) / tenth:.2f} in the last."
        )
        findings = Findings("Fine-tuning", summary, [], loss_curve(losses))
        experiment.conclude([before, after], findings, train_rows=len(known.rows), **settings)


def with_lora(model: Any, rank: int, vision: bool) -> Any:
    """On the linear layers of the language model, or of the tower and projector too."""
    [decoder] = [name for name, part in model.named_modules() if part is model.get_decoder()]
    inside = f"{model.base_model_prefix}." if vision else f"{decoder}."
    names = [
        name
        for name, part in model.named_modules()
        if isinstance(part, torch.nn.Linear) and name.startswith(inside)
    ]
    # Otherwise peft writes the model's path into every file, and asks the Hub at every save.
    model.name_or_path = model.config.name_or_path = ""
    targets = "|".join(map(re.escape, names))  # a list would be cut down to ambiguous suffixes
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
    return peft.get_peft_model(model, config)


def answer_loss(chat: ChatModel, questions: Sequence[Question]) -> torch.Tensor:
    """Mean cross-entropy of the right replies' tokens and of the token that ends them."""
    tokenizer, ends = chat.processor.tokenizer, chat.ends.reshape(-1).tolist()
    end = torch.tensor([tokenizer.eos_token_id if tokenizer.eos_token_id in ends else ends[0]])
    replies = [torch.cat([chat.tokens_of(q.request.turns, _reply(q)), end]) for q in questions]
    inputs = dict(chat.inputs([question.request.turns for question in questions]))
    prompts = inputs["input_ids"]
    labels = pad_sequence(replies, batch_first=True, padding_value=IGNORED).to(prompts.device)
    # Prompts are padded on the left, so that all replies start in one column.
    said = labels[:, :-1]
    tails = {
        "input_ids": said.where(said != IGNORED, tokenizer.pad_token_id),
        "attention_mask": said != IGNORED,
    }
    for name, value in inputs.items():
        if name in tails or name.endswith("token_type_ids"):
            tail = tails.get(name, torch.zeros_like(said))
            inputs[name] = torch.cat([value, tail.to(value.dtype)], dim=1)
    logits = chat.model(**inputs, use_cache=False, logits_to_keep=labels.shape[1]).logits
    return torch.nn.functional.cross_entropy(
        logits.float().flatten(0, 1), labels.flatten().to(logits.device), ignore_index=IGNORED
    )


def _lessons(experiment: Experiment, observer: Generative, known: Stimuli) -> list[Question]:
    # A limit on replies changes no lesson, so it must not change their keys.
    plan = Plan(
        replace(experiment.design, limit=None, max_tokens=None), observer, known, lambda: known
    )
    for condition in plan.conditions:
        if condition.task not in TRAINABLE:
            raise InputError(
                f"The task {condition.task} has no one right reply to train on; train without "
                "it, and then ask it with `trompe eval --adapter`."
            )
    return list(plan.questions())


def _reply(question: Question) -> str:
    return right_replies(question.trial, Condition.of(question.trial))[0]


def _has_adapter(out: Path, key: str) -> bool:
    is_whole = all((out / name).is_file() for name in ADAPTER_FILES)
    return is_whole and (out / ADAPTER_KEY).read_text() == key


def _save(model: Any, base: str, key: str, folder: OutputFolder) -> None:
    """The key is absent while the weights change, so that it never vouches for the wrong ones."""
    model.peft_config["default"].base_model_name_or_path = base
    folder.remove([ADAPTER_KEY])
    with folder.replacing("adapter/") as draft:
        model.save_pretrained(draft, save_embedding_layers=False)
        (draft / "README.md").unlink(missing_ok=True)  # an empty form
    folder.write(ADAPTER_KEY, key.encode())
