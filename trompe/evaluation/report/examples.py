"""The example trials of a run, as the page words them."""

from collections.abc import Iterator
from typing import Any

from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.thumbnails import verdict

WITHOUT_ANSWER = {"unparsed": "no clear answer", "truncated": "cut off"}


def examples_of(run: Run) -> Iterator[dict[str, Any]]:
    """Each trial that has a thumbnail, with its truth and its answer in words."""
    for one in run.series:
        for trial in (trial for trial in one.trials if trial["key"] in run.thumbnails):
            judged, truth, answer = verdict(trial, one.benchmark), trial["truth"], trial["answer"]
            yield trial | {
                "url": run.thumbnails[trial["key"]],
                "setting": one.setting,
                "truth": _in_words(truth),
                "answer": None if answer is None else _in_words(answer),
                "verdict": WITHOUT_ANSWER.get(judged, judged),
                # Each benchmark has its own words, and these are its words for a perfect answer.
                "is_right": answer is not None and judged == one.benchmark.verdict(truth, truth),
            }


def _in_words(answer: Any) -> str:
    match answer:
        case dict():
            return ", ".join(f"{name}: {_in_words(part)}" for name, part in answer.items())
        case list():
            return ", ".join(map(_in_words, answer)) or "none"
        case bool():
            return "yes" if answer else "no"
        case float():
            return format(answer, ".3g" if abs(answer) < 100 else ".1f").replace("-", "−")
    return "unclear" if answer is None else str(answer)
