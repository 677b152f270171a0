"""The functions that `import trompe` offers. Keyword `**settings` work as `--set` does."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from trompe import pipeline
from trompe.builders.folder import Folder
from trompe.dataset.reader import Data, open_dataset
from trompe.errors import require
from trompe.evaluation import MODULES
from trompe.generators.settings import paths_named
from trompe.io.files import user_path
from trompe.io.outputs.places import refuse_overlap, refuse_public
from trompe.ray_jobs.executor import Executor
from trompe.spec import Source, read_subset

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

    from trompe.builders.push import Pushed
    from trompe.builders.verify import Verdict
    from trompe.evaluation.results import Result
    from trompe.generators.streaming import Stream

Seed = int | Literal["random"] | None
Words = str | Iterable[str] | None


def build(
    *specs: Source,
    out: str | os.PathLike[str] = "data",
    seed: Seed = None,
    limit: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    **settings: Any,
) -> Path:
    """Builds presets, spec files, spec tables or datasets into the folder `out`, and returns it."""
    folder = user_path(out)
    overrides = {"seed": seed, "limit": limit, **settings}
    executor = Executor(workers, address)
    pipeline.run(specs, overrides, folder, executor, overwrite=overwrite, dry_run=dry_run)
    return folder


def load(
    spec: Source,
    subset: str | None = None,
    *,
    seed: Seed = None,
    limit: int | None = None,
    workers: int | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> "DatasetDict":
    """The splits of one subset, drawn on first use and kept in the cache of `datasets`."""
    from trompe.builders.dataset import SHARDS, Builder

    cache = user_path(cache_dir) if cache_dir else None
    with paths_named() as inputs:
        chosen = read_subset(spec, subset, {"seed": seed, "limit": limit, **settings}).pinned()
    if cache:
        refuse_public(cache)
        refuse_overlap(cache / SHARDS, inputs)

    def fill(path: Path) -> None:
        pipeline.build([chosen], Folder(path), Executor(workers), overwrite=False)

    return Builder(chosen, fill, cache).load()


def stream(
    spec: Source, subset: str | None = None, *, seed: Seed = None, **settings: Any
) -> "Stream":
    """Endless fresh rows for a DataLoader, drawn in its workers with no Ray and no disk."""
    from trompe.generators.streaming import Stream

    return Stream(read_subset(spec, subset, {"seed": seed, **settings}).pinned())


def verify(data: Data, *, regenerate: int = 0, **settings: Any) -> "Verdict":
    """Checks a folder or REPO[@VERSION], and redraws so many rows. See the verdict's `ok`."""
    from trompe.builders.verify import verify

    return verify(open_dataset(data), regenerate, settings)


def push(folder: Data, repo: str, *subsets: str, version: str, public: bool = False) -> "Pushed":
    """Publishes a folder's subsets, or those named, as the tag v`version` of a Hub repo."""
    from trompe.builders.push import push

    return push(user_path(folder), repo, subsets, version, public)


def export(data: Data, subset: str | None = None, *, out: str | os.PathLike[str]) -> Path:
    """Writes one subset as PNG files and metadata.csv into a new folder, and returns it."""
    from trompe.builders.export import export

    folder = user_path(out)
    export(open_dataset(data), subset, folder)
    return folder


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
        limit: How many rows to take, balanced over every factor.
        dry_run: Counts the requests and makes none. The result is then empty.
        task: "slant", "reasoned", "staged" or "graded"; "shape", "scene" or "both".
        style: The wording, such as "technical" or "everyday"; "closed" or "open".
        shots: How many examples come before each image.
        context: What the examples share with an illusion, from "icl1" to "icl4".
        view: "plain", "blank", "shrink:PIXELS" or "blur:PIXELS".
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
    given = dict(locals())
    require("eval", *MODULES)
    from trompe.evaluation.options import Options
    from trompe.evaluation.results import flags_as_keywords, result_of

    with flags_as_keywords():
        return result_of(Options.checked(given))


def report(
    runs: "Result | Data | Iterable[Result | Data]",
    *,
    out: str | os.PathLike[str] = "report.html",
    rescore: bool = False,
) -> Path:
    """Compares runs on one page, as `trompe report` does. It needs the extra `eval`.

    Args:
        runs: One run or several. Each is a result of `trompe.evaluate`, or a run's folder.
        out: The page. Its tables and figures go into a folder beside it.
        rescore: Parses the replies in the folders again, and stores the new readings there.

    Returns:
        The path of the page.

    Example:
        >>> run = trompe.evaluate("data", "slant", model="baseline:sign")
        >>> trompe.report([run, "runs/other"], out="report.html")
    """
    require("eval", *MODULES)
    from trompe.evaluation.report.command import report
    from trompe.evaluation.results import flags_as_keywords, sources_of

    page = user_path(out)
    with flags_as_keywords():
        report(sources_of(runs), page, rescore)
    return page
