"""The commands that score observers."""

import argparse
from typing import TYPE_CHECKING, Any

from trompe.cli.arguments import add_data, add_set, assigned, count, counts, words
from trompe.errors import require
from trompe.evaluation import BUDGET
from trompe.evaluation import MODULES as MODULES
from trompe.io.files import user_path

if TYPE_CHECKING:
    from trompe.evaluation.folder import RunFolder


def add_to(commands: Any) -> None:
    parser = commands.add_parser("eval", help="score a model on a dataset, or finish doing so")
    _add_run(parser)
    parser.add_argument("--limit", type=count, metavar="N", help="N rows, over all conditions")

    parser = commands.add_parser("threshold", help="find a model's threshold, in few trials")
    _add_run(parser)
    parser.set_defaults(limit=None)
    most = f"the most trials in each condition; default: {BUDGET}"
    parser.add_argument("--budget", type=count, default=BUDGET, metavar="N", help=most)

    parser = commands.add_parser("report", help="compare runs on one page")
    parser.add_argument("runs", nargs="+", metavar="[NAME=]RUN", help="a run's folder")
    parser.add_argument("--out", type=user_path, default="report.html", help="default: report.html")
    parser.add_argument("--rescore", action="store_true", help="parse the stored replies again")
    parser.add_argument(
        "--groups", type=user_path, metavar="FILE", help="groups of classes to score, in TOML"
    )
    parser.set_defaults(run=_report)


def _add_run(parser: Any) -> None:
    add_data(parser)
    add_benchmark(parser)
    parser.add_argument(
        "--model", required=True, help="openai:NAME, hf:ID, clip:ID, baseline:NAME or import:FILE"
    )
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="RUN", help="the run's folder"
    )
    parser.add_argument("--split", help="default: test")
    parser.add_argument("--dry-run", action="store_true", help="count the requests, and make none")
    add_conditions(parser.add_argument_group("conditions (lists take commas, and are crossed)"))
    _add_decoding(parser.add_argument_group("the model"))
    parser.set_defaults(run=_eval)


def add_benchmark(parser: Any) -> None:
    parser.add_argument(
        "--benchmark", metavar="KIND", help="which one, if the data has the columns of several"
    )


def add_conditions(group: Any) -> None:
    for flag, kind, meaning in (
        ("--task", words, "slant, reasoned, staged or graded; compare; shape, scene or both"),
        (
            "--style",
            words,
            "technical, everyday or example; closed, open or shapes_only; or your own",
        ),
        ("--shots", counts, "how many examples come before each image; default: 0"),
        ("--context", words, "what examples share with an illusion: icl1 (default) to icl4"),
        (
            "--view",
            words,
            "plain (default), blank, multiscale, or shrink, small or blur with :PIXELS",
        ),
    ):
        group.add_argument(flag, type=kind, action="extend", default=[], help=meaning)
    group.add_argument(
        "--prompts",
        type=user_path,
        metavar="FILE",
        help="your own wording, synonyms and captions, in TOML",
    )
    group.add_argument("--seed", type=int, default=0, help="orders options and picks examples")


def _add_decoding(group: Any) -> None:
    group.add_argument("--base-url", metavar="URL", help="the server of an openai: model")
    group.add_argument(
        "--adapter", type=user_path, metavar="DIR", help="LoRA weights for an hf: model"
    )
    group.add_argument("--batch", type=count, metavar="N", help="requests at a time")
    group.add_argument("--samples", type=count, metavar="N", help="replies a graded trial")
    group.add_argument("--temperature", type=float, metavar="T", help="default: 0; 1 for samples")
    group.add_argument("--max-tokens", type=count, metavar="N", help="the longest reply")
    add_set(group, "for the server's requests or the processor, as in do_image_splitting=false")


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
