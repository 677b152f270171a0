"""The commands that score models and compare the runs."""

import argparse
from typing import TYPE_CHECKING, Any

from trompe.cli.arguments import add_command, add_data, add_set, assigned, count, counts, words
from trompe.errors import require
from trompe.evaluation import BUDGET, MODULES
from trompe.io.files import user_path

if TYPE_CHECKING:
    from trompe.evaluation.folder import RunFolder

WORDS: dict[str, Any] = {"type": words, "action": "extend", "default": []}
"""An option that takes a list with commas, and can be repeated."""


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "eval",
        "score a model on a dataset",
        details="Asks the model about each image of one split, prints the scores, and writes the "
        "replies and report.html to --out. Run the same command again to resume.",
        example="data slant --model baseline:ideal --out runs/ideal",
    )
    _add_run(parser)
    add_limit(parser)

    parser = add_command(
        commands,
        "threshold",
        "find the faintest shape or smallest slant difference that a model sees",
        details="Chooses images near the model's threshold, batch by batch, until the estimate is "
        "precise or --budget is spent. The data needs levels of difficulty, as the presets "
        "slant_pairs and IN_photo have.",
        example="pairs --model baseline:ideal --out runs/pairs",
    )
    _add_run(parser)
    parser.set_defaults(limit=None)
    parser.add_argument(
        "--budget",
        type=count,
        default=BUDGET,
        metavar="N",
        help="ask at most N trials in each condition (default: %(default)s)",
    )

    parser = add_command(
        commands,
        "report",
        "compare runs on one HTML page",
        details="Also writes each table and figure to a folder beside the page. It needs neither "
        "the models nor the data.",
        example="runs/qwen Guessing=runs/random --out report.html",
    )
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="[NAME=]RUN",
        help="a run's folder, with an optional name to show in the report",
    )
    parser.add_argument(
        "--out",
        type=user_path,
        default="report.html",
        metavar="FILE",
        help="the page to write (default: %(default)s)",
    )
    parser.add_argument(
        "--rescore",
        action="store_true",
        help="parse the stored replies again, and save the new scores in the runs",
    )
    parser.add_argument(
        "--groups",
        type=user_path,
        metavar="FILE",
        help='also score groups of classes, from a TOML file with lines like pets = ["cat", "dog"]',
    )
    parser.set_defaults(run=_report)


def _add_run(parser: Any) -> None:
    add_data(parser)
    parser.add_argument(
        "--model",
        required=True,
        help="hf:ID (a local chat model), clip:ID (a local image-text encoder), openai:NAME (a "
        "model on an OpenAI-compatible server), baseline:NAME (a fixed strategy, such as random) "
        "or import:FILE (replies collected elsewhere)",
    )
    add_run_folder(parser)
    add_split(parser)
    add_benchmark(parser)
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="count the requests and print the first prompt, without asking the model",
    )
    crossed = (
        "--task, --style, --shots, --context and --view take lists with commas. Every combination "
        "of their values is run."
    )
    add_conditions(parser.add_argument_group("conditions", crossed))
    _add_model_options(parser.add_argument_group("model options"))
    parser.set_defaults(run=_eval)


def add_run_folder(parser: Any) -> None:
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="RUN", help="the folder for the results"
    )


def add_split(parser: Any) -> None:
    parser.add_argument("--split", help="the split to test on (default: test, or the only split)")


def add_limit(parser: Any) -> None:
    parser.add_argument(
        "--limit", type=count, metavar="N", help="test on N rows, balanced over the data's factors"
    )


def add_benchmark(parser: Any) -> None:
    parser.add_argument(
        "--benchmark",
        metavar="KIND",
        help="the benchmark to use, if the data's columns fit more than one",
    )


def add_prompts(parser: Any) -> None:
    parser.add_argument(
        "--prompts",
        type=user_path,
        metavar="FILE",
        help="a TOML file with your own prompts, synonyms and captions",
    )


def add_conditions(group: Any) -> None:
    group.add_argument(
        "--task",
        **WORDS,
        help="what to ask. For slant: slant (default), reasoned, staged or graded. For pairs of "
        "planes: compare. For a hidden shape: shape (default), scene or both",
    )
    group.add_argument(
        "--style",
        **WORDS,
        help="the prompt's wording. For slant: technical (default), everyday or example. For a "
        "hidden shape: closed (default), open or shapes_only. Or a style from --prompts",
    )
    group.add_argument(
        "--shots",
        **WORDS | {"type": counts},
        metavar="N",
        help="how many answered examples to show before each image (default: 0)",
    )
    group.add_argument(
        "--context",
        **WORDS,
        help="what the examples share with a hidden-shape image: icl1 (nothing; default), icl2 "
        "(its shape), icl3 (its scene) or icl4 (both)",
    )
    group.add_argument(
        "--view",
        **WORDS,
        help="how to show each image: plain (default), blank (grey, as a control), shrink:N (down "
        "to N pixels and back up), small:N (sent at N pixels), blur:N (a Gaussian of N pixels) or "
        "multiscale (with three smaller copies)",
    )
    add_prompts(group)
    group.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the seed for the order of options and the choice of examples (default: %(default)s)",
    )


def _add_model_options(group: Any) -> None:
    group.add_argument("--base-url", metavar="URL", help="the server of an openai: model")
    group.add_argument(
        "--adapter", type=user_path, metavar="DIR", help="LoRA weights to add to an hf: model"
    )
    group.add_argument("--batch", type=count, metavar="N", help="make N requests at a time")
    group.add_argument(
        "--samples", type=count, metavar="N", help="for --task graded, sample N replies an image"
    )
    group.add_argument(
        "--temperature",
        type=float,
        metavar="T",
        help="the sampling temperature (default: 0, or 1 when --task graded takes samples)",
    )
    group.add_argument("--max-tokens", type=count, metavar="N", help="end a reply after N tokens")
    add_set(
        group,
        "pass a setting to the server or the image processor, as in do_image_splitting=false",
    )


def _eval(arguments: argparse.Namespace) -> None:
    require("eval", *MODULES)
    from trompe.evaluation.options import Options

    Options.checked(vars(arguments) | {"set": assigned(arguments.set)}).run(_summarise)


def _summarise(folder: "RunFolder") -> None:
    from trompe.evaluation.report.command import summarise  # seconds to import

    summarise(folder)


def _report(options: argparse.Namespace) -> None:
    require("eval", *MODULES)
    from trompe.evaluation.report.command import report
    from trompe.evaluation.report.names import named_run

    report([*map(named_run, options.runs)], options.out, options.rescore, options.groups)
