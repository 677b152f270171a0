"""The commands that probe, train and ablate a local model."""

import argparse
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from trompe.cli.arguments import add_command, add_data, add_set, assigned, count, counts
from trompe.cli.scoring import (
    WORDS,
    add_benchmark,
    add_limit,
    add_prompts,
    add_run_folder,
    add_split,
)
from trompe.errors import InputError, require
from trompe.evaluation import MODULES

if TYPE_CHECKING:
    from trompe.experiments.experiment import Experiment


def add_to(commands: Any) -> None:
    for add in (_add_probe, _add_finetune, _add_ablate, _add_generalize):
        add(commands)


def _add_probe(commands: Any) -> None:
    parser = add_command(
        commands,
        "probe",
        "fit a linear probe to each layer of a model's vision encoder",
        details="Shows which layers hold the answer. A chat model is also asked about the same "
        "images, to compare what it says with what its encoder holds.",
        example="data slant --model hf:ID --out runs/probe",
    )
    _add_shared(parser, "hf:ID, clip:ID, or autoencoder to train one", "encode N images at a time")
    _add_train_subset(parser)
    parser.add_argument(
        "--no-untrained",
        action="store_true",
        help="skip the control that probes the same encoder with random weights",
    )
    parser.add_argument(
        "--no-spoken", action="store_true", help="only probe a chat model, and don't ask it"
    )
    _add_questions(parser)
    parser.set_defaults(run=_probe)


def _add_finetune(commands: Any) -> None:
    parser = add_command(
        commands,
        "finetune",
        "train a LoRA adapter, and compare the model before and after",
        details="The adapter is saved in RUN/adapter, which `trompe eval --adapter` takes.",
        example="data slant --model hf:ID --out runs/lora",
    )
    _add_shared(parser, "a local chat model, as hf:ID", "train on N examples in each step")
    _add_train_subset(parser)
    _add_training(parser, steps=750, rate=2e-4)
    parser.add_argument(
        "--rank", type=count, default=16, metavar="N", help="the LoRA rank (default: %(default)s)"
    )
    parser.add_argument(
        "--vision", action="store_true", help="also train the vision encoder and the projector"
    )
    _add_questions(parser)
    parser.set_defaults(run=_finetune)


def _add_ablate(commands: Any) -> None:
    parser = add_command(
        commands,
        "ablate",
        "measure how each attention head affects a model's answers",
        details="Replaces the output of one head at a time with its mean, and asks the model "
        "again. Every head needs a pass over the test rows, so give --limit.",
        example="data slant --model hf:ID --limit 100 --out runs/heads",
    )
    _add_shared(parser, "a local chat model, as hf:ID", "make N requests at a time")
    parser.add_argument(
        "--heads",
        **WORDS,
        help="the heads to test, counting from 0: 15.2,20 means head 2 of layer 15 and all heads "
        "of layer 20 (default: all)",
    )
    _add_questions(parser).add_argument(
        "--shots",
        **WORDS | {"type": counts},
        metavar="N",
        help="how many answered examples to show before each image",
    )
    parser.set_defaults(run=_ablate)


def _add_generalize(commands: Any) -> None:
    parser = add_command(
        commands,
        "generalize",
        "train an encoder on shapes in some scenes, and test it in the others",
        details="Compares methods of domain generalisation. --source, --train and --method each "
        "take a list with commas.",
        example="data IN --model clip:ID --out runs/scenes",
    )
    _add_shared(
        parser, "a local image-text encoder, as clip:ID", "train on N images of each scene a step"
    )
    parser.add_argument(
        "--source",
        **WORDS,
        metavar="SCENES",
        help="the scenes to train on (default: the simple scenes, or else the first half by name)",
    )
    parser.add_argument(
        "--train",
        **WORDS,
        metavar="MODE",
        help="linear trains only the classifier, and full the encoder too (default: both)",
    )
    parser.add_argument(
        "--method",
        **WORDS,
        help="erm, mixup, regmixup, irm, vrex or groupdro, with an optional strength as in irm:10 "
        "(default: all)",
    )
    _add_training(parser, steps=1000, rate=5e-5)
    parser.add_argument(
        "--linear-lr",
        type=_rate,
        default=1e-3,
        metavar="RATE",
        help="the learning rate for --train linear, in place of --lr (default: %(default)s)",
    )
    parser.set_defaults(run=_generalize)


def _add_shared(parser: argparse.ArgumentParser, model_help: str, batch_help: str) -> None:
    add_data(parser)
    parser.add_argument("--model", required=True, help=model_help)
    add_run_folder(parser)
    add_split(parser)
    add_benchmark(parser)
    add_limit(parser)
    parser.add_argument("--train-limit", type=count, metavar="N", help="use N training rows")
    parser.add_argument("--batch", type=count, metavar="N", help=batch_help)
    parser.add_argument("--bf16", action="store_true", help="compute in bfloat16")
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the seed for held-out rows, random weights and batches (default: %(default)s)",
    )
    add_prompts(parser)
    add_set(parser, "pass a setting to the image processor, as in do_image_splitting=false")
    parser.set_defaults(
        task=[], style=[], shots=[], max_tokens=None, micro_batch=None, train_subset=None
    )


def _add_train_subset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--train-subset", metavar="NAME", help="the subset of DATA to train on (default: SUBSET)"
    )


def _add_questions(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("questions", "`trompe eval --help` lists their values.")
    group.add_argument("--task", **WORDS, help="what to ask a chat model")
    group.add_argument("--style", **WORDS, help="the prompt's wording")
    group.add_argument("--max-tokens", type=count, metavar="N", help="end a reply after N tokens")
    return group


def _add_training(parser: argparse.ArgumentParser, steps: int, rate: float) -> None:
    parser.add_argument(
        "--steps",
        type=count,
        default=steps,
        metavar="N",
        help="train for N steps (default: %(default)s)",
    )
    parser.add_argument(
        "--lr",
        type=_rate,
        default=rate,
        metavar="RATE",
        help="the learning rate (default: %(default)s)",
    )
    parser.add_argument(
        "--micro-batch",
        type=count,
        metavar="N",
        help="process each batch N images at a time, to save memory; the gradients are the same",
    )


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
