"""Scoring a model, and comparing runs."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trompe.dataset.reader import Data
from trompe.errors import require
from trompe.evaluation import BUDGET, MODULES
from trompe.io.files import user_path

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

    from trompe.evaluation.results import Result

Words = str | Iterable[str] | None


def evaluate(
    data: "Data | Dataset | DatasetDict",
    subset: str | None = None,
    *,
    model: str | Callable[..., Any],
    out: str | os.PathLike[str] | None = None,
    name: str | None = None,
    version: str | int | None = None,
    batched: bool = False,
    split: str | None = None,
    benchmark: str | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    task: Words = None,
    style: Words = None,
    shots: int | Iterable[int] | None = None,
    context: Words = None,
    view: Words = None,
    prompts: str | os.PathLike[str] | None = None,
    seed: int = 0,
    base_url: str | None = None,
    adapter: str | os.PathLike[str] | None = None,
    batch: int | None = None,
    samples: int | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    set: Mapping[str, Any] | None = None,
) -> "Result":
    """Scores a model on one split, as `trompe eval` does. It needs the extra `eval`.

    `task`, `style`, `shots`, `context` and `view` each take one value or a list. Every combination
    of their values is run, and is called a condition. A trial is one image in one condition.

    Args:
        data: A dataset's folder, "OWNER/NAME@VERSION" on the Hub, a folder of images with a
            metadata.csv, or a `datasets.Dataset` or `DatasetDict`.
        subset: The subset to use, if the data has several. For a Dataset with no `subset` column,
            it is the name that reports give the data.
        model: A function `(prompt: str, images: list[PIL.Image.Image]) -> str`, or one of
            "openai:NAME", "hf:ID", "clip:ID", "baseline:NAME" and "import:FILE".
        out: The folder for the results. Without one, the run leaves no files and can't be resumed.
        name: What reports call a function. By default, the function's own name.
        version: Your label for the function's current code and weights. Replies in `out` are
            reused only if they have the same version, so change it whenever the model changes.
            Without a version, every trial is asked again and the old replies are set aside.
        batched: Whether the function takes a list of prompts and a list of lists of images, and
            returns a list of replies in the same order.
        split: The split to test on. By default "test", or the only split.
        benchmark: The benchmark to use, if the data's columns fit more than one.
        limit: How many rows to test on. They are balanced over the data's factors.
        dry_run: Counts the requests without making them. The result is then empty.
        task: What to ask. For slant: "slant", "reasoned", "staged" or "graded". For pairs of
            planes: "compare". For a hidden shape: "shape", "scene" or "both".
        style: The prompt's wording, such as "technical" or "everyday" for slant, and "closed" or
            "open" for a hidden shape.
        shots: How many answered examples to show before each image. By default, 0.
        context: What the examples share with a hidden-shape image: "icl1" (nothing), "icl2" (its
            shape), "icl3" (its scene) or "icl4" (both).
        view: How to show each image: "plain", "blank", "multiscale", "shrink:PIXELS",
            "small:PIXELS" or "blur:PIXELS".
        prompts: A TOML file with your own prompts, synonyms and captions.
        seed: The seed for the order of the options and the choice of examples.
        base_url: The server of an "openai:" model.
        adapter: A folder of LoRA weights to add to an "hf:" model.
        batch: How many requests to make at a time. A batched function gets up to 8 by default.
        samples: How many replies to sample for each trial of the task "graded".
        temperature: The sampling temperature of an "openai:" or "hf:" model. By default 0, or 1
            when the task "graded" takes samples.
        max_tokens: The length at which a reply of an "openai:" or "hf:" model is cut off.
        set: Settings for the server or the image processor, such as
            `{"do_image_splitting": False}`.

    Returns:
        The run, which `trompe.report` takes. `run.trials` is a DataFrame with a row for each trial,
        including the dataset's columns. `run.metrics` has a row for each condition.

    Raises:
        InputError: An argument or the data is wrong.
        TrompeError: The model failed. If only some trials failed, the error's attribute `run` has
            the result, in which those trials have the status "error".

    Example:
        >>> run = trompe.evaluate("data", "slant", model=lambda prompt, images: "30", limit=100)
        >>> run.trials.groupby("fov")["answer"].mean()
    """
    return _run(dict(locals()))


def threshold(
    data: "Data | Dataset | DatasetDict",
    subset: str | None = None,
    *,
    model: str | Callable[..., Any],
    budget: int = BUDGET,
    **options: Any,
) -> "Result":
    """Finds a model's threshold, as `trompe threshold` does. It needs the extra `eval`.

    The threshold is the faintest shape, or the smallest difference in slant, that the model sees.
    Rows near it are chosen batch by batch, until the estimate is precise or the budget is spent.

    Args:
        data: As for `evaluate`. It needs levels of difficulty, as slant_pairs and IN_photo have.
        subset: The subset to use, if the data has several.
        model: A function or a model's name, as for `evaluate`.
        budget: The largest number of trials to ask in each condition.
        **options: Any other argument of `evaluate` except `limit`, such as `out` or `style`.

    Returns:
        The run. Its `metrics` have the columns `threshold`, `threshold_low`, `threshold_high` and
        `threshold_reason`. They have no accuracy, since the chosen rows are not a fair sample.

    Example:
        >>> run = trompe.threshold("data", "slant_pairs", model=my_model, out="runs/mine")
        >>> run.metrics[["threshold", "threshold_low", "threshold_high"]]
    """
    given = inspect.signature(evaluate).bind(data, subset, model=model, **options)
    given.apply_defaults()
    return _run(given.arguments | {"budget": BUDGET if budget is None else budget})


def _run(given: dict[str, Any]) -> "Result":
    require("eval", *MODULES)
    from trompe.evaluation.options import Options
    from trompe.evaluation.results import flags_as_keywords, result_of

    with flags_as_keywords():
        return result_of(Options.checked(given))


def report(
    runs: "Result | Data | Iterable[Result | Data] | Mapping[str, Result | Data]",
    *,
    out: str | os.PathLike[str] = "report.html",
    rescore: bool = False,
    groups: Mapping[str, Iterable[object]] | str | os.PathLike[str] | None = None,
) -> Path:
    """Compares runs on one page, as `trompe report` does. It needs the extra `eval`.

    Args:
        runs: One run or several. Each is a run's folder, or a result of `trompe.evaluate` or
            `trompe.threshold`. In a dict, the keys are the names to show in the report.
        out: The HTML file to write. Its tables and figures also go into a folder beside it.
        rescore: Parses the stored replies again, and saves the new scores in the runs' folders.
        groups: Groups of classes to score too, as in `{"digits": range(10)}`, or a TOML file.

    Returns:
        The path of the page.

    Example:
        >>> run = trompe.evaluate("data", "slant", model="baseline:sign")
        >>> trompe.report({"Sign only": run, "Qwen": "runs/qwen"}, out="report.html")
    """
    require("eval", *MODULES)
    from trompe.evaluation.report.command import report
    from trompe.evaluation.results import flags_as_keywords, sources_of

    page = user_path(out)
    grouped = user_path(groups) if isinstance(groups, str | os.PathLike) else groups
    with flags_as_keywords():
        report(sources_of(runs), page, rescore, grouped)
    return page
