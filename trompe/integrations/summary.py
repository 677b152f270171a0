"""The measures of `trompe eval`, for replies that another harness has collected."""

from collections.abc import Sequence
from numbers import Real

from trompe.evaluation.folder import About
from trompe.evaluation.statistics.intervals import Estimate, mean
from trompe.evaluation.statistics.series import series_of
from trompe.evaluation.trials import Reply
from trompe.integrations.scoring import Scoring


def summary(replies: Sequence[tuple[str, Reply]]) -> dict[str, float]:
    """The first table of a report and the mean reward, with clustered standard errors.

    Args:
        replies: For each question of one condition, its `scoring` and the reply.

    Returns:
        The main measure comes first. An estimate `x` is followed by `x_stderr`. Trials whose
        examples had the query's own mask are measured apart, as `same_mask_x`.
    """
    trials = []
    for text, reply in replies:
        scoring = Scoring.from_json(text)
        trials.append(scoring.scored(reply) | {"earned": scoring.reward(reply)})
    benchmark, found = scoring.benchmark, dict[str, float]()
    about = About(model="", benchmark=benchmark.kind, subset="", split="")
    for series in series_of("", about, benchmark, trials):
        answered, main = series.replied(), series.measures.main(series.condition.task)
        reward = mean([one["earned"] for one in answered], [one["cluster"] for one in answered])
        measures = {main: None} | series.headline | {"reward": reward}
        for name, value in measures.items():
            name = "same_mask_" * series.same_mask + name
            if isinstance(value, Estimate):
                found |= {name: float(value.value), f"{name}_stderr": float(value.stderr)}
            elif isinstance(value, Real):
                found[name] = float(value)
    return found
