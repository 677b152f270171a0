"""Questions and rewards for your own trainer or harness."""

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

    `task`, `style`, `shots`, `context` and `view` each take one value or a list. There is a row for
    every image in every combination of their values.

    Args:
        data: A dataset, in any form that `trompe.evaluate` takes. With `endless`, it says what to
            draw instead: a preset's name, a spec, or a dataset whose settings to use.
        subset: The subset to use, if there are several.
        endless: Draws new rows without end. Each DataLoader worker and each rank gets different
            rows, and none of them shows a pattern or a mask of the test split.
        split: The split to ask about. By default "test", or the only split.
        benchmark: The benchmark to use, if the data's columns fit more than one.
        limit: How many of the data's rows to use. They are balanced over its factors.
        task: What to ask, such as "slant" or "shape". `trompe.evaluate` lists the values of this
            argument and of the next four.
        style: The prompt's wording, such as "everyday" or "open".
        shots: How many answered examples to show before each image.
        context: What the examples share with a hidden-shape image, from "icl1" to "icl4".
        view: How to show each image, such as "plain" or "shrink:64".
        prompts: A TOML file with your own prompts and synonyms.
        seed: The seed for the order of the options and the choice of examples. With `endless`, it
            is also the seed of the images.
        **settings: With `endless`, changes to the spec, such as `size` or `signal`.

    Returns:
        A `datasets.Dataset`, or with `endless` an `IterableDataset`. Its columns are `id`, `prompt`
        (chat messages), `images` (in the order in which the prompt shows them), `answer` (the right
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
                f"`{name}` is no argument of trompe.questions. If it is a setting of the spec, add "
                "endless=True, or build a dataset with that setting first."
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
    """Scores replies to `trompe.questions` from 0 to 1. It is a reward function for TRL's trainers.

    A class's name scores 1 if it is right. An angle scores 1 within half a degree of the truth, and
    its score falls to 0 at an error of 15°. A list of guesses, a range, an unclear reply and an
    unfinished thought all score 0.

    Args:
        completions: The replies. Each is a string, or chat messages that end with the reply.
        scoring: The column `scoring` of `trompe.questions`. Give a value for each completion, or
            one value for all.
        completion_ids: The tokens of each completion, which TRL passes.
        max_tokens: The trainer's limit on a completion's length. A completion that reaches it was
            cut off, and scores 0. With TRL, the default is the trainer's `max_completion_length`.
        **columns: Accepts the row's other columns and the trainer's other arguments, so that you
            can pass a whole row.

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
        raise InputError(
            "trompe.reward needs the column `scoring` of trompe.questions. Pass it with "
            "scoring=row['scoring'], or pass the whole row with **row."
        )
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
            raise InputError(
                "`max_tokens` needs `completion_ids`, the tokens of each completion; pass both."
            )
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
            "Endless questions have no `split` and no `limit`, so leave those out. To get N "
            "questions, call .take(N) on the result."
        )
    subset = read_subset(options.data, options.subset, {"seed": options.seed, **settings})
    subset = for_training(subset, given=settings.keys())
    return EndlessQuestions(subset, options.design(), options.benchmark).dataset()
