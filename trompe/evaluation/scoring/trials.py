"""Fills in a trial's `answer` and `status` from its replies."""

from typing import TYPE_CHECKING, Any

from trompe.evaluation.trials import Reply, Trial

if TYPE_CHECKING:
    from trompe.evaluation.benchmarks.base import Benchmark


def scored(trial: Trial, benchmark: "Benchmark") -> Trial:
    """Only a trial whose status is `ok` has an answer."""
    trial = trial | {"parser": benchmark.version}
    if trial.get("error"):
        return trial | {"answer": None, "status": "error"}
    if trial.get("truncated"):  # "4" may be the start of "45"
        return trial | {"answer": None, "status": "truncated"}
    if "weights" in trial:
        found = benchmark.parse_weights(trial["weights"], trial)
    else:
        found = {"answer": _answer(trial, benchmark)}
    return trial | found | {"status": "unparsed" if found["answer"] is None else "ok"}


def up_to_date(trial: Trial, benchmark: "Benchmark") -> Trial:
    """A stored trial as the benchmark scores it today. People's answers were never text."""
    if trial.get("parser") == benchmark.version or "participant" in trial:
        return trial
    return scored(trial | {"truth": benchmark.truth(trial, trial["task"])}, benchmark)


def needs_follow_up(trial: Trial) -> bool:
    """Whether a scored trial has a whole reply that lacks an answer, and no follow-up so far."""
    if trial["status"] not in ("ok", "unparsed") or "weights" in trial or "follow_up" in trial:
        return False
    return bool(trial["reply"].strip()) and not _is_whole(trial["answer"])


def _answer(trial: Trial, benchmark: "Benchmark") -> Any:
    first, second = benchmark.parse(Reply.of(trial).said, trial), trial.get("follow_up")
    if _is_whole(first) or not second or second.get("truncated"):
        return first
    answer = benchmark.parse_follow_up(Reply.of(second).said, trial)
    if first is None:
        return answer
    return {part: (answer or first)[part] if got is None else got for part, got in first.items()}


def _is_whole(answer: Any) -> bool:
    """An answer of several parts is a dict."""
    return None not in answer.values() if isinstance(answer, dict) else answer is not None
