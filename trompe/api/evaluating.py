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

    The five conditions, from `task` to `view`, take one value or a list, and are crossed.

    Args:
        data: A folder, `REPO[@VERSION]`, or a `datasets.Dataset` or `DatasetDict`.
        subset: Which subset, if the data has several. It names a Dataset that has none.
        model: A function `(prompt: str, images: list[PIL.Image.Image]) -> str`, or one of
            "openai:NAME", "hf:ID", "clip:ID", "baseline:NAME" and "import:FILE".
        out: The run's folder. Without one, nothing stays on disk and nothing can be resumed.
        name: What reports call a function. By default, its own name.
        version: Your label for the function's present code and weights. Replies in `out` are
            reused only if they have the same version, so change it whenever the model changes.
            Without one, the function is asked everything, and old replies are set aside.
        batched: The function takes a list of prompts and a list of lists of images, and returns
            a list of replies in the same order.
        split: By default the only one, or else "test".
        benchmark: The kind of benchmark, if the data has the columns of several.
        limit: How many rows to take, balanced over every factor.
        dry_run: Counts the requests and makes none. The result is then empty.
        task: "slant", "reasoned", "staged" or "graded"; "shape", "scene" or "both".
        style: The wording, such as "technical" or "everyday"; "closed" or "open".
        shots: How many examples come before each image.
        context: What the examples share with an illusion, from "icl1" to "icl4".
        view: "plain", "blank", "multiscale", "shrink:PIXELS", "small:PIXELS" or "blur:PIXELS".
        prompts: A TOML file with your own wording, synonyms and captions.
        seed: Orders the options and picks the examples.
        base_url: The server of an "openai:" model.
        adapter: A folder of LoRA weights for an "hf:" model.
        batch: Requests at a time. A batched function gets up to 8 by default.
        samples: Replies for each "graded" trial.
        temperature: For a chat model that is given by name. By default 0, or 1 for samples.
        max_tokens: The longest reply of a chat model that is given by name.
        set: Settings for a server's requests or an image processor, as `--set` takes them.

    Returns:
        The run, which `trompe.report` takes. Its `trials` is a DataFrame with a row for each
        trial and the dataset's columns, and its `metrics` one with a row for each condition.

    Raises:
        InputError: An argument or the data is wrong.
        TrompeError: The model failed. If it did so only in some trials, the error's `run` has
            all trials, and those have the status "error".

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

    It asks batches of rows near the threshold, until the interval is narrow or the budget is spent.

    Args:
        data: As for `evaluate`. Its rows need an axis of difficulty, such as `signal`.
        subset: Which subset, if the data has several.
        model: As for `evaluate`.
        budget: The most trials in each condition.
        **options: Any other argument of `evaluate` but `limit`, such as `out` or `style`.

    Returns:
        The run. Its `metrics` have `threshold`, `threshold_low`, `threshold_high` and
        `threshold_reason`, and no accuracy, since its rows are not a fair sample of the data.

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
        runs: One run or several. Each is a result of `trompe.evaluate`, or a run's folder.
            In a dict, the keys are what the report calls them.
        out: The page. Its tables and figures go into a folder beside it.
        rescore: Parses the replies in the folders again, and stores the new readings there.
        groups: The classes of each group to score, as in `{"digits": range(10)}`, or a TOML file.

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
