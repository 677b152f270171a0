"""The commands that experiment on the inside of a model."""

import argparse
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from trompe.cli.arguments import add_data, add_set, assigned, count, counts, words
from trompe.cli.scoring import MODULES, add_benchmark
from trompe.errors import InputError, require
from trompe.io.files import user_path

if TYPE_CHECKING:
    from trompe.experiments.experiment import Experiment

LIST: dict[str, Any] = {"type": words, "action": "extend", "default": []}
TRAIN_SUBSET = "another subset of DATA to train on; default: SUBSET"


def add_to(commands: Any) -> None:
    purpose = "fit a linear probe to every layer of a vision tower"
    parser = _command(commands, "probe", purpose, "hf:ID, clip:ID or autoencoder", "images")
    parser.add_argument("--train-subset", metavar="NAME", help=TRAIN_SUBSET)
    parser.add_argument("--no-untrained", action="store_true", help="skip the untrained tower")
    parser.add_argument("--no-spoken", action="store_true", help="don't ask a chat model too")
    _add_questions(parser)
    parser.set_defaults(run=_probe)

    purpose = "train a LoRA adapter, and compare before and after"
    parser = _command(commands, "finetune", purpose, "hf:ID", "examples")
    parser.add_argument("--train-subset", metavar="NAME", help=TRAIN_SUBSET)
    _add_training(parser, steps=750, rate=2e-4)
    parser.add_argument("--rank", type=count, default=16, metavar="N", help="default: 16")
    parser.add_argument("--vision", action="store_true", help="adapt the tower and projector too")
    _add_questions(parser)
    parser.set_defaults(run=_finetune)

    purpose = "hold attention heads at their mean, one at a time"
    parser = _command(commands, "ablate", purpose, "hf:ID", "requests")
    parser.add_argument("--heads", **LIST, help="LAYER.HEAD or LAYER, from 0; default: all")
    _add_questions(parser).add_argument(
        "--shots", **LIST | {"type": counts}, help="examples before each image"
    )
    parser.set_defaults(run=_ablate)

    purpose = "train an encoder on some scenes, and test it on the rest"
    parser = _command(commands, "generalize", purpose, "clip:ID", "images of each scene")
    parser.add_argument("--source", **LIST, help="scenes; default: the simple ones, or else half")
    parser.add_argument("--train", **LIST, help="linear, full; default: both")
    methods = "erm, mixup, regmixup, irm, vrex, groupdro, or NAME:STRENGTH; default: all"
    parser.add_argument("--method", **LIST, help=methods)
    _add_training(parser, steps=1000, rate=5e-5)
    parser.add_argument("--linear-lr", type=_rate, default=1e-3, help="default: 0.001")
    parser.set_defaults(run=_generalize)


def _command(commands: Any, name: str, purpose: str, models: str, batch: str) -> Any:
    parser = commands.add_parser(name, help=purpose)
    add_data(parser, "as for `trompe eval`")
    add_benchmark(parser)
    parser.add_argument("--model", required=True, help=models)
    parser.add_argument("--out", type=user_path, required=True, metavar="RUN", help="its folder")
    parser.add_argument("--split", help="the split to test on; default: test")
    parser.add_argument("--limit", type=count, metavar="N", help="N rows to test on")
    parser.add_argument("--train-limit", type=count, metavar="N", help="N rows to train on")
    parser.add_argument("--batch", type=count, metavar="N", help=f"{batch} at a time")
    parser.add_argument("--bf16", action="store_true", help="compute in bfloat16")
    parser.add_argument("--seed", type=int, default=0, help="for splits, weights and batches")
    parser.add_argument(
        "--prompts", type=user_path, metavar="FILE", help="your own wording, in TOML"
    )
    add_set(parser, "for the image processor, as in do_image_splitting=false")
    parser.set_defaults(
        task=[], style=[], shots=[], max_tokens=None, micro_batch=None, train_subset=None
    )
    return parser


def _add_questions(parser: Any) -> Any:
    group = parser.add_argument_group("what a chat model is asked, as in `trompe eval`")
    group.add_argument("--task", **LIST)
    group.add_argument("--style", **LIST)
    group.add_argument("--max-tokens", type=count, metavar="N")
    return group


def _add_training(parser: Any, steps: int, rate: float) -> None:
    parser.add_argument("--steps", type=count, default=steps, metavar="N", help=f"default: {steps}")
    parser.add_argument("--lr", type=_rate, default=rate, help=f"learning rate; default: {rate}")
    purpose = "images in memory at once, if a whole batch doesn't fit; the gradients are the same"
    parser.add_argument("--micro-batch", type=count, metavar="N", help=purpose)


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and at most 1")


def _experiment(options: argparse.Namespace) -> "Experiment":
    require("eval", *MODULES, "accelerate", "peft", "torch", "transformers")
    if not 0 <= options.seed < 2**32:
        raise InputError(f"--seed is {options.seed}; give one from 0 to {2**32 - 1}.")
    from trompe.evaluation.questions.options import QuestionOptions
    from trompe.evaluation.questions.prompts import PromptFile
    from trompe.experiments.experiment import Experiment

    design = QuestionOptions(
        tasks=options.task,
        styles=options.style,
        shots=options.shots,
        prompts=PromptFile.read(options.prompts),
        limit=options.limit,
        seed=options.seed,
        max_tokens=options.max_tokens,
    )
    return Experiment(
        options.data,
        options.subset,
        options.model,
        options.out,
        design,
        split=options.split,
        train_subset=options.train_subset,
        benchmark=options.benchmark,
        train_limit=options.train_limit,
        batch=options.batch,
        micro_batch=options.micro_batch,
        options=assigned(options.set),
        bf16=options.bf16,
    )


def _probe(options: argparse.Namespace) -> None:
    experiment = _experiment(options)
    from trompe.experiments.probe import probe

    probe(experiment, untrained=not options.no_untrained, spoken=not options.no_spoken)


def _finetune(options: argparse.Namespace) -> None:
    experiment = _experiment(options)
    from trompe.experiments.finetune import finetune

    finetune(experiment, options.steps, options.lr, options.rank, options.vision)


def _ablate(options: argparse.Namespace) -> None:
    experiment = _experiment(options)
    from trompe.experiments.ablate import ablate

    ablate(experiment, options.heads)


def _generalize(options: argparse.Namespace) -> None:
    experiment = _experiment(options)
    from trompe.experiments.generalize import generalize

    choices = (options.source, options.train, options.method)
    generalize(experiment, *choices, options.steps, options.lr, options.linear_lr)
