"""`trompe collect`: turns participants' files into a run."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import BENCHMARKS
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.trials import WRONG_SIZE, Condition, Trial, digest
from trompe.io.words import counted, size_of
from trompe.study import catches
from trompe.study.key import Key
from trompe.study.records import Answer, Sitting, Study

MAX_BYTES = 1_000_000
# How far the visual angle may be from the field of view, as a share of it.
SLACK = 0.01
# The rest of a participant's id lets one add to their answers on the service.
CODE = 10


def collect(
    key_file: Path,
    paths: Sequence[Path],
    out: Path,
    *,
    pass_mark: float,
    keep_unfinished: bool = False,
    report: bool = True,
) -> None:
    """Scores the participants in these files. The run holds them and no others.

    Args:
        key_file: The key that `trompe study` wrote.
        paths: Participants' files, or folders of them.
        out: The run's folder.
        pass_mark: The share of catch trials that a participant must pass to be kept.
        keep_unfinished: Keeps those who left early.
        report: Also writes the run's metrics and report.
    """
    if not 0 <= pass_mark <= 1:
        raise InputError(f"--pass-mark is {pass_mark:g}; give a share from 0 to 1.")
    key, folder = Key.read(key_file), RunFolder(out)
    folder.continued(key.about)
    people: list[dict[str, Any]] = []
    kept: list[Trial] = []
    excluded: list[Trial] = []
    for sitting in _sittings(key.study, paths):
        people.append(person := _person(key, sitting, pass_mark, keep_unfinished))
        (kept if person["verdict"] == "kept" else excluded).extend(_trials(key, sitting))
    verdicts = Counter(person["verdict"] for person in people)
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(verdicts.items()))
    tally = f"{counted(len(people), 'participant')} ({tally or 'no answers'})"
    if not kept:
        raise InputError(
            f"No trial is left from {tally}; add files, lower --pass-mark or add --keep-unfinished."
        )
    print(tally, file=sys.stderr)
    with folder.claimed():
        before = {person["participant"] for person in folder.participants.read()}
        if gone := len(before - {person["participant"] for person in people}):
            lost = f"{counted(gone, 'participant')} whose answers are not in these files"
            print(f"Warning: {out} no longer holds {lost}.", file=sys.stderr)
        # By name, so that trials at their true size come first.
        planned = dict(sorted(Counter(str(Condition.of(trial)) for trial in kept).items()))
        folder.describe(key.about.model_copy(update={"planned": planned}))
        folder.participants.write(people, editable=False)
        folder.set_aside.write(excluded, editable=False)
        folder.trials.write(kept, editable=False)
        if report:
            from trompe.evaluation.report.command import summarise  # seconds to import

            summarise(folder)


def _sittings(study: Study, paths: Sequence[Path]) -> list[Sitting]:
    """One a participant, who may have been saved by the service and have sent a file too."""
    found: dict[str, Sitting] = {}
    for path in paths:
        for file in sorted(path.glob("[!.]*.json")) if path.is_dir() else [path]:
            try:
                sitting = _read(file)
                study.check(sitting)
                found[sitting.participant] = found.get(sitting.participant, sitting).joined(sitting)
            except InputError as error:
                raise InputError(f"{file}: {error}") from None
    answered = (sitting for sitting in found.values() if sitting.answers)
    return sorted(answered, key=lambda sitting: (sitting.slot, sitting.participant))


def _read(file: Path) -> Sitting:
    if not file.is_file():
        raise InputError("There is no such file or folder; check its name.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"No participant's file is over {size_of(MAX_BYTES)}; leave it out.")
    try:
        return Sitting.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeError):
        raise InputError("This is not a file that the study's page saved; leave it out.") from None


def _person(key: Key, sitting: Sitting, pass_mark: float, keep_unfinished: bool) -> dict[str, Any]:
    study, number = key.study, key.study.list_of(sitting)
    caught = [
        catches.passed(study.response, key.catches[answer.image], answer.response)
        for answer in sitting.answers
        if answer.image in key.catches
    ]
    verdict = "kept" if sum(caught) >= pass_mark * len(caught) - 1e-9 else "failed catch trials"
    if len(sitting.answers) < len(study.lists[number]) and not keep_unfinished:
        verdict = "unfinished"
    return {
        "participant": sitting.participant[:CODE],
        "slot": sitting.slot,
        "list": number,
        "replies": len(sitting.answers) - len(caught),
        "catches": len(caught),
        "caught": sum(caught),
        "verdict": verdict,
    }


def _trials(key: Key, sitting: Sitting) -> Iterator[Trial]:
    study, participant = key.study, sitting.participant[:CODE]
    benchmark = BENCHMARKS.find(key.about.benchmark)(key.about.classes)
    task = next(iter(benchmark.tasks))
    angles = study.lists[study.list_of(sitting)]
    for position, answer in enumerate(sitting.answers, 1):
        if not (row := key.rows.get(answer.image)):
            continue
        angle = angles[answer.image]
        viewing = _viewing(answer, angle) if angle else {}
        view = "plain" if viewing.get("fits", True) else WRONG_SIZE
        yield {
            "id": row["id"],
            **Condition(task, study.response, view=view)._asdict(),
            "prompt": None,
            "truth": benchmark.truth(row, task),
            **row,
            "observer": study.id,
            "participant": participant,
            "list": study.list_of(sitting),
            "position": position,
            **answer.model_dump(exclude={"image", "response"}, exclude_none=True),
            **viewing,
            "reply": str(answer.response),
            "key": digest(study.id, participant, row["id"]),
            "answer": answer.response,
            "status": "ok",
        }


def _viewing(answer: Answer, wanted: float) -> dict[str, Any]:
    assert answer.width_cm and answer.distance_cm
    angle = 2 * math.degrees(math.atan2(answer.width_cm / 2, answer.distance_cm))
    return {"visual_angle": round(angle, 3), "fits": abs(angle - wanted) <= SLACK * wanted}
