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
from trompe.io.files import name_of
from trompe.io.words import counted, size_of
from trompe.study import catches
from trompe.study.key import Key
from trompe.study.records import Answer, Sitting, Study, direction, problem_in

MAX_BYTES = 1_000_000
# The relative difference allowed between the visual angle and the field of view.
ANGLE_TOLERANCE = 0.01
# A run keeps only the start of a participant's id. The whole id can add answers on the server.
CODE_LENGTH = 10
# The significance level of the test for reversed answers.
REVERSED_P = 0.01


def collect(
    key_file: Path,
    paths: Sequence[Path],
    out: Path,
    *,
    pass_mark: float,
    keep_unfinished: bool = False,
    keep_reversed: bool = False,
    report: bool = True,
) -> None:
    """Scores the participants in these files. The run holds them and no others.

    Args:
        key_file: The key that `trompe study` wrote.
        paths: Participants' files, or folders of them.
        out: The run's folder.
        pass_mark: The share of catch trials that a participant must pass to be kept.
        keep_unfinished: Keeps those who left early.
        keep_reversed: Keeps those who gave the wrong sign or side more often than chance allows.
        report: Also writes the run's metrics and report.
    """
    if not 0 <= pass_mark <= 1:
        raise InputError(f"--pass-mark is {pass_mark:g}; give a share from 0 to 1.")
    key, folder = Key.read(key_file), RunFolder(out)
    folder.continued(key.about)
    people: list[dict[str, Any]] = []
    kept: list[Trial] = []
    excluded: list[Trial] = []
    allowed = {"unfinished": keep_unfinished, "reversed answers": keep_reversed}
    for sitting in _sittings(key.study, paths):
        person, trials = _person(key, sitting), list(_trials(key, sitting))
        reasons = _reasons_to_exclude(key.study, person, trials, pass_mark, people)
        person["verdict"] = next((reason for reason in reasons if not allowed.get(reason)), "kept")
        people.append(person)
        (kept if person["verdict"] == "kept" else excluded).extend(trials)
    verdicts = Counter(person["verdict"] for person in people)
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(verdicts.items()))
    tally = f"{counted(len(people), 'participant')} ({tally or 'no answers'})"
    nothing_left = InputError(
        f"No trial is left from {tally}; add files, lower --pass-mark, or add --keep-unfinished "
        "or --keep-reversed."
    )
    # A run that exists is emptied first, since its last participant may have withdrawn.
    if not kept and not folder.is_run():
        raise nothing_left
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
        if not kept:
            folder.remove_summaries()
            raise nothing_left
        print(tally, file=sys.stderr)
        if report:
            from trompe.evaluation.report.command import summarise  # seconds to import

            summarise(folder)


def _sittings(study: Study, paths: Sequence[Path]) -> list[Sitting]:
    """One record for each participant. Someone's saved and downloaded files are merged."""
    found: dict[str, Sitting] = {}
    for path in paths:
        for file in _files_in(path) if path.is_dir() else [path]:
            try:
                sitting = _read(file)
                study.check(sitting)
                found[sitting.participant] = found.get(sitting.participant, sitting).joined(sitting)
            except InputError as error:
                raise InputError(f"{file}: {error}") from None
    return sorted(found.values(), key=lambda sitting: (sitting.slot, sitting.participant))


def _files_in(folder: Path) -> list[Path]:
    """Its .json files. Others are skipped, since moving or renaming one may be a withdrawal."""
    entries = sorted(folder.glob("[!.]*"))
    files = [entry for entry in entries if entry.suffix.lower() == ".json" and entry.is_file()]
    if skipped := [
        name_of(entry) + "/" * entry.is_dir() for entry in entries if entry not in files
    ]:
        print(
            f"Warning: only the .json files directly in {folder} are read. To read any of these, "
            f"name it in the command: {', '.join(skipped)}",
            file=sys.stderr,
        )
    return files


def _read(file: Path) -> Sitting:
    if not file.is_file():
        raise InputError("There is no such file or folder; check its name.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(
            f"This file is over {size_of(MAX_BYTES)}, so it is not a participant's; leave it out."
        )
    try:
        return Sitting.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else problem_in(error)
        raise InputError(
            f"This is not a file that the study's page saved ({cause}). Ask the participant for "
            "the file as they downloaded it, or leave it out."
        ) from None


def _person(key: Key, sitting: Sitting) -> dict[str, Any]:
    caught = [
        catches.passed(
            key.study.response,
            key.catches[answer.image],
            answer.response,
            answer.image in key.diagrams,
        )
        for answer in sitting.answers
        if answer.image in key.catches
    ]
    return {
        "participant": sitting.participant[:CODE_LENGTH],
        **sitting.model_dump(include={"external_id"}, exclude_none=True),
        "slot": sitting.slot,
        "list": key.study.list_of(sitting),
        "replies": len(sitting.answers) - len(caught),
        "catches": len(caught),
        "caught": sum(caught),
    }


def _reasons_to_exclude(
    study: Study,
    person: dict[str, Any],
    trials: list[Trial],
    pass_mark: float,
    earlier: list[dict[str, Any]],
) -> Iterator[str]:
    """Each reason to exclude someone, the most basic first."""
    answers = person["replies"] + person["catches"]
    if not answers:
        yield "no answers"
    if answers < len(study.lists[person["list"]]):
        yield "unfinished"
    if person["caught"] < pass_mark * person["catches"] - 1e-9:
        yield "failed catch trials"
    if study.response != "choice" and _is_reversed(trials):
        yield "reversed answers"
    # Someone who gave up may try again, but someone who finished may not.
    whole = (one for one in earlier if one["verdict"] not in ("no answers", "unfinished"))
    if "external_id" in person and person["external_id"] in (
        one.get("external_id") for one in whole
    ):
        yield "took part twice"


def _is_reversed(trials: list[Trial]) -> bool:
    """A one-sided binomial test. A flat surface, or an answer of 0, has no direction."""
    right = [
        direction(t["answer"]) == direction(t["truth"])
        for t in trials
        if t["answer"] and t["truth"]
    ]
    as_bad = sum(math.comb(len(right), count) for count in range(sum(right) + 1))
    return bool(as_bad / 2 ** len(right) < REVERSED_P)


def _trials(key: Key, sitting: Sitting) -> Iterator[Trial]:
    study, participant = key.study, sitting.participant[:CODE_LENGTH]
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
    return {
        "visual_angle": round(angle, 3),
        "fits": abs(angle - wanted) <= ANGLE_TOLERANCE * wanted,
    }
