"""Time three epochs of LoRA beside a plain PEFT loop on the same batches.

    python -m benchmarks.finetuning [--images N] [--batch N] [--bf16]

It downloads SmolVLM-256M-Instruct (0.5 GB). Loading it is not timed.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.evaluation import MODEL, requests_of, slant, timed
from trompe.evaluation.observers.chat_model import ChatModel
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.experiments.frozen_tower import FrozenTower
from trompe.experiments.lora import IGNORED, Example, reply_losses, with_lora
from trompe.experiments.training import Schedule, train

EPOCHS = 3


def plain(chat: ChatModel, examples: list[Example], schedule: Schedule, _: Path) -> list[float]:
    """Pixels and labels go to the model, under the mixed precision that Trainer would use."""
    torch.manual_seed(0)
    model, losses = with_lora(chat.model, 16, vision=False).train(), []
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    adam = torch.optim.AdamW(weights, schedule.rate, weight_decay=0, fused=True)
    decay = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, schedule.steps)
    for rows in schedule.batches([range(len(examples))]):
        batch = [examples[row] for row in rows]
        inputs = chat.processor.apply_chat_template(
            [_messages(example) for example in batch],
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True, "do_image_splitting": False},
        ).to(model.device, dtype=model.dtype)
        labels = torch.full_like(inputs["input_ids"], IGNORED)
        for row, example in enumerate(batch):
            reply = slice(-len(chat.tokens_of(*example)) - 2, -1)  # then its end, and a new line
            labels[row, reply] = inputs["input_ids"][row, reply]
        with torch.autocast(model.device.type, torch.bfloat16, model.dtype == torch.bfloat16):
            loss = model(**inputs, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        adam.step()
        decay.step()
        adam.zero_grad()
        losses.append(loss.item())
    return losses


def _messages(example: Example) -> list[dict[str, object]]:
    [(text, picture)] = example.turns
    question = [{"type": "image", "image": picture.open()}, {"type": "text", "text": text}]
    reply = [{"type": "text", "text": example.reply}]
    return [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]


def ours(chat: ChatModel, examples: list[Example], schedule: Schedule, work: Path) -> list[float]:
    torch.manual_seed(0)
    return train(
        with_lora(chat.model, 16, vision=False),
        lambda rows: reply_losses(chat, [examples[row] for row in rows], None, vision=False),
        [range(len(examples))],
        schedule,
        work,
        "LoRA",
    ).losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=8)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--bf16", action="store_true")
    options = parser.parse_args()
    checkpoint = Checkpoint.find(MODEL)
    checkpoint = checkpoint.in_bf16() if options.bf16 else checkpoint
    schedule = Schedule(EPOCHS * options.images // options.batch, options.batch, 2e-4, seed=0)
    seconds = []
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        requests = requests_of(slant(scratch, 1, 256), scratch, limit=options.images)
        examples = [Example(r.turns, f"{30 - 7 * i} degrees") for i, r in enumerate(requests)]
        for loop in (plain, ours):
            chat = FrozenTower(checkpoint, None, {"do_image_splitting": False}, scratch).chat
            took = timed(lambda loop=loop, c=chat: loop(c, examples, schedule, scratch / "work"))
            seconds.append(took.cpu)
            losses = ", ".join(f"{loss:.3f}" for loss in took.result)
            print(f"{loop.__name__}: {took.cpu:.1f} CPU seconds; losses {losses}")
    print(f"{seconds[0] / seconds[1]:.2f} times as fast over {EPOCHS} epochs")


if __name__ == "__main__":
    main()
