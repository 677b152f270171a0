"""Our questions and rewards, for your own trainer or harness."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from trompe.errors import InputError

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, IterableDataset

    from trompe.api.evaluating import Words
    from trompe.evaluation.options import Options
    from trompe.spec import Source


def questions(
    data: "Source | Dataset | DatasetDict",
    subset: str | None = None,
    *,
    endless: bool = False,
    split: str | None = None,
    benchmark: str | None = None,
    limit: int | None = None,
    task: "Words" = None,
    style: "Words" = None,
    shots: int | Iterable[int] | None = None,
    context: "Words" = None,
    view: "Words" = None,
    prompts: str | os.PathLike[str] | None = None,
    seed: int = 0,
    **settings: Any,
) -> "Dataset | IterableDataset":
    """The questions that `trompe eval` asks, as rows in the chat format of TRL and transformers.

    The five conditions, from `task` to `view`, take one value or a list, and are crossed.

    Args:
        data: A folder, `REPO[@VERSION]`, or a `datasets.Dataset` or `DatasetDict`. With `endless`,
            what to draw: a preset's name, a spec, or a dataset whose settings to use.
        subset: Which subset, if there are several.
        endless: Draws fresh rows for ever, and other ones in each DataLoader worker and each rank.
            They show no pattern or mask of the test split.
        split: By default the only one, or else "test".
        benchmark: The kind of benchmark, if the data has the columns of several.
        limit: How many rows to take, balanced over every factor.
        task: Such as "slant" or "reasoned"; "shape", "scene" or "both".
        style: The wording, such as "technical" or "everyday"; "closed" or "open".
        shots: How many examples come before each image.
        context: What the examples share with an illusion, from "icl1" to "icl4".
        view: Such as "plain", "blank" or "shrink:64".
        prompts: A TOML file with your own wording and synonyms.
        seed: Orders the options and picks the examples. With `endless`, it also draws the rows.
        **settings: With `endless`, changes to the spec, such as `size` or `signal`.

    Returns:
        A `datasets.Dataset`, or with `endless` an `IterableDataset`. Its columns are `id`, `prompt`
        (chat messages), `images` (in the order of their places in the prompt), `answer` (the right
        reply) and `scoring` (JSON, for `trompe.reward`).

    Example:
        >>> rows = trompe.questions("data", "slant")
        >>> rows = trompe.questions("slant_controlled", endless=True, seed=1)
    """
    given = dict(locals())
    from trompe.evaluation.options import Options
    from trompe.evaluation.results import flags_as_keywords

    with flags_as_keywords():
        options = Options.checked(given)
        if endless:
            return _endless(options, settings)
        from trompe.integrations.questions import QuestionSet

        for name in settings:
            raise InputError(
                f"`{name}` is no argument of trompe.questions. If it is a setting, add "
                "endless=True, or build a dataset with it first."
            )
        return QuestionSet.of(options).dataset()


def reward(
    completions: Sequence[Any],
    *,
    scoring: str | Sequence[str] | None = None,
    completion_ids: Sequence[Sequence[int]] | None = None,
    max_tokens: int | None = None,
    **columns: Any,
) -> list[float]:
    """What each completion earns, from 0 to 1. TRL's trainers take it as a reward function.

    A name earns 1 if it is right. An angle earns 1 within half a degree, and falls to 0 at an error
    of 15°. A list, a range, an unclear reply and an unfinished thought earn nothing.

    Args:
        completions: Each is a string, or chat messages of which the last is the reply.
        scoring: That column of `trompe.questions`: a value for each completion, or one for all.
        completion_ids: The tokens of each completion, which TRL passes.
        max_tokens: The trainer's limit on a completion. One that reaches it was cut off, and earns
            nothing. With TRL, the default is its `max_completion_length`.
        **columns: The row's other columns, and the trainer's other arguments.

    Returns:
        A reward for each completion.

    Example:
        >>> row = trompe.questions("data", "slant")[0]
        >>> trompe.reward([row["answer"], "30 or 40"], **row)
        [1.0, 0.0]
    """
    from trompe.evaluation.trials import Reply
    from trompe.integrations.scoring import Scoring, text_of

    if isinstance(completions, str):
        raise InputError("`completions` is one string; put it in a list.")
    if scoring is None:
        raise InputError("trompe.reward needs the column `scoring` of trompe.questions; pass it.")
    each = [scoring] * len(completions) if isinstance(scoring, str) else scoring
    if len(each) != len(completions):
        raise InputError(
            f"`scoring` has {len(each):,} values and `completions` {len(completions):,}; "
            "repeat each row's value for each of its completions."
        )
    if max_tokens is None:  # TRL passes no limit, but it does pass a method of its trainer
        trainer = getattr(columns.get("log_metric"), "__self__", None)
        max_tokens = getattr(trainer, "max_completion_length", None)
    cut_off = [False] * len(completions)
    if max_tokens is not None:
        if completion_ids is None:
            raise InputError("`max_tokens` needs the tokens of each completion, `completion_ids`.")
        cut_off = [len(tokens) >= max_tokens for tokens in completion_ids]
    return [
        Scoring.from_json(text).reward(Reply(text_of(completion), truncated=is_cut))
        for completion, text, is_cut in zip(completions, each, cut_off, strict=True)
    ]


def _endless(options: "Options", settings: dict[str, Any]) -> "IterableDataset":
    from trompe.generators.streaming import for_training
    from trompe.integrations.endless import EndlessQuestions
    from trompe.spec import read_subset

    if options.split or options.limit:
        raise InputError(
            "Endless questions have no `split` and no `limit`; for a number of them, call .take()."
        )
    subset = read_subset(options.data, options.subset, {"seed": options.seed, **settings})
    subset = for_training(subset, given=settings.keys())
    return EndlessQuestions(subset, options.design(), options.benchmark).dataset()
