"""`trompe ablate`: how the answers change when one attention head is held at its mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.generative import Generative
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.questions.plan import DIGITS, QuestionPlan
from trompe.evaluation.questions.prompts import Prompts
from trompe.evaluation.report.page import Findings
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import Table
from trompe.evaluation.statistics.comparisons import add_holm
from trompe.evaluation.statistics.series import Rows, Series
from trompe.evaluation.trials import digest
from trompe.experiments.experiment import Experiment
from trompe.experiments.figures import head_maps
from trompe.experiments.heads import Ablated, heads_named, mean_outputs
from trompe.io.words import counted

CALIBRATION = 64
"""The number of training images over whose prompts the heads' means are taken."""
FEATURED = 3
"""How many of the heads that change most replies are reported in full."""
ANCHORING = ("commonest", "top_1", "unique", "entropy")


def ablate(experiment: Experiment, names: Sequence[str] = ()) -> None:
    """Ablates heads one at a time, and writes a run for each and a report.

    Args:
        experiment: The data, a model `hf:ID` and the output folder.
        names: Heads as LAYER.HEAD, or LAYER for all of its heads. By default, every head.

    Example:
        >>> ablate(Experiment("data", "slant", "hf:my/model", Path("heads")), ["15.2", "20"])
    """
    train_rows, test = experiment.stimuli()
    checkpoint, design = experiment.checkpoint("hf"), _with_answer_in_prompt(experiment, test)
    config = checkpoint.config().get_text_config()
    shape = (getattr(config, "num_hidden_layers", 0), getattr(config, "num_attention_heads", 0))
    heads = heads_named(names, *shape)
    images = len(test.spread(design.limit)) * (1 + sum(design.shots)) + len(DIGITS)
    intact = Generative(checkpoint, experiment.batch, experiment.options, memory=images)
    calibration = replace(design, limit=experiment.train_limit or CALIBRATION)
    questions = list(QuestionPlan(calibration, intact, train_rows, lambda: train_rows).questions())
    with experiment.claimed("ablate", intact.name, test):
        first = experiment.run("intact", intact, test, design)
        key = digest("means", [question.key for question in questions])
        means = experiment.cached(key) or experiment.cache(
            key, mean_outputs(intact.chat, [q.request for q in questions]).tolist()
        )
        rows: Rows = []
        featured: list[tuple[float, Run]] = []
        for head in heads:
            observer = Ablated(intact, head, means[head.layer][head.number])
            run = experiment.run(f"head-{head}", observer, test, design)
            own = list(_changes(str(head), first, run))
            rows += own
            featured.append((max(row["changed"] for row in own), run))
            featured = sorted(featured, key=lambda pair: -pair[0])[:FEATURED]
        add_holm(rows)
        changed, most = featured[0]
        change = f"{most.name} changes most replies ({changed:.0%})."
        summary = (
            f"{counted(len(heads), 'head')} of {intact.name}, each held at its mean over "
            f"{counted(len(questions), 'training prompt')}. "
            + (change if changed else "None changes any reply.")
        )
        table = Table("heads", [*_changes("intact", first, first), *rows])
        findings = Findings("Head ablation", summary, [table], head_maps(rows, shape))
        experiment.write_report([first, *(run for _, run in featured)], findings)


def _with_answer_in_prompt(experiment: Experiment, test: Stimuli) -> QuestionOptions:
    """The options, with an example answer or one shot added unless the user chose the prompts."""
    design, benchmark = experiment.design, test.benchmark
    if design.styles or design.shots or benchmark.default_style:
        return design
    styles = [
        Prompts(benchmark, design.prompts).styles(c.task) for c in design.conditions(benchmark)
    ]
    if all("example" in some for some in styles):
        # Copying the example would hide anchoring, so the default prompt is asked too.
        return replace(design, styles=[styles[0][0], "example"])
    return design if benchmark.examples_from_train else replace(design, shots=[1])


def _row(series: Series) -> dict[str, Any]:
    spread = next(iter(series.details.get("anchoring", [])), {})
    names = (*series.measures.compared, "copy_rate")
    return (
        {"condition": series.setting}
        | {name: series.headline[name] for name in names if name in series.headline}
        | {name: spread[name] for name in ANCHORING if name in spread}
        | {"unparsed": series.headline["unparsed"] + series.headline["truncated"]}
    )


def _changes(head: str, intact: Run, run: Run) -> Iterator[dict[str, Any]]:
    """A row for each condition, with the change in its main measure from the intact model."""
    for before, after in zip(intact.series, run.series, strict=True):
        outcome = after.measures.main(after.condition.task)
        pairs = zip(before.replied(), after.replied(), strict=True)
        yield {
            "head": head,
            **_row(after),
            "changed": fmean(old["reply"] != new["reply"] for old, new in pairs),
            "outcome": outcome,
            "change": after.measures.difference(outcome, before.frame, after.frame),
        }
