import math
from pathlib import Path

import pytest

from tests.small import contents
from tests.study.studies import Made, folds, hidden, opposite, pairs, table, truth_of
from trompe.errors import InputError
from trompe.evaluation.folder import RunFolder
from trompe.study.collect import collect

VIEWING = {"width_cm": 114 * math.tan(math.radians(5)), "distance_cm": 57}


@pytest.fixture
def made(tmp_path):
    return Made(hidden(tmp_path / "data"), tmp_path, catches=4)


def test_those_who_fail_catch_trials_or_leave_are_listed_and_not_scored(made):
    early = made.sitting(3)
    del early["answers"][5:]
    inbox = made.send(
        made.sitting(0),
        made.sitting(1, caught=lambda wanted: "dog" if wanted == "cat" else wanted),
        made.sitting(2, says=lambda _: "cat", caught=lambda _: "cat"),
        early,
        made.sitting(4) | {"answers": []},
    )
    people = made.collected(inbox)
    verdicts = [person["verdict"] for person in people.participants]
    assert verdicts == ["kept", "kept", "failed catch trials", "unfinished", "no answers"]
    assert [person["caught"] for person in people.participants[:3]] == [4, 3, 1]
    headline = people.series[0].headline
    assert (headline["replies"], headline["shape_recall"].value) == (16, 1)
    strict = made.collected(inbox, pass_mark=1, keep_unfinished=True)
    assert [person["slot"] for person in strict.participants if person["verdict"] == "kept"] == [
        0,
        3,
    ]


@pytest.mark.parametrize(("response", "near", "far"), [("adjust", 15, 16), ("number", 0, 1)])
def test_a_slant_catch_trial_has_a_tolerance_and_both_signs(tmp_path, response, near, far):
    data = table(tmp_path / "data", [{"signed_slant": 30.0}])
    made = Made(data, tmp_path, catches=4, response=response)
    ways = [lambda wanted: wanted + near, lambda wanted: wanted - far, abs]
    viewing = {"width_cm": 114 * math.tan(math.radians(7.5)), "distance_cm": 57}
    inbox = made.send(*(made.sitting(n, caught=way, **viewing) for n, way in enumerate(ways)))
    people = made.collected(inbox)
    assert [person["caught"] for person in people.participants] == [4, 2, 2]
    assert people.series[0].setting == f"slant, {response}"


def test_someone_in_two_files_counts_once_with_all_their_answers(made):
    whole = made.sitting()
    people = made.collected(made.send(whole | {"answers": whole["answers"][:3]}, whole, whole))
    assert [(person["replies"], person["verdict"]) for person in people.participants] == [
        (8, "kept")
    ]


def test_leaving_a_file_out_removes_its_participant_with_a_warning(made, capsys):
    first, _ = made.send(made.sitting(0), made.sitting(1)).iterdir()
    made.collected(first.parent)
    assert len(made.collected(first).series[0].trials) == 8
    assert "no longer holds 1 participant" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda s: s.update(study="0" * 24), "another study"),
        (lambda s: s.update(name="Ada"), r"page saved \(name: Extra inputs"),
        (lambda s: s["answers"][2].update(ms="900"), r"page saved \(answers\.2\.ms: "),
        (lambda s: s.update(external_id="5f1a"), "stores no participant ids"),
        (lambda s: s.update(participant="=cmd()"), "not a file that the study's page saved"),
        (lambda s: s.update(answers=s["answers"] * 2), "Answer 13 is not"),
        (lambda s: s["answers"][1].update(response="<script>"), "Answer 2 is not"),
        (lambda s: s["answers"][0].update(image="0" * 24), "Answer 1 is not"),
        (lambda s: s["answers"][0].update(response="x" * 10**6), "over 1.0 MB"),
        (lambda s: s.update(answers=s["answers"][:2]), r"1 participant \(1 unfinished\)"),
    ],
)
def test_a_file_that_cannot_be_scored_is_refused_before_anything_is_written(made, change, words):
    change(sitting := made.sitting())
    with pytest.raises(InputError, match=words):
        made.collected(made.send(sitting))
    assert not (made.place / "people").exists()


def test_answers_are_not_written_into_the_public_folder(made):
    with pytest.raises(InputError, match="which is public"):
        collect(made.key_file, [], made.folder / "run", pass_mark=0.75)


@pytest.mark.parametrize(
    "data", [lambda out: folds(out, range(-55, 56, 10)), lambda out: pairs(out, range(1, 7))]
)
def test_someone_who_reverses_every_answer_is_excluded_and_one_who_guesses_is_not(tmp_path, data):
    made = Made(data(tmp_path / "data"), tmp_path, catches=4)
    first = truth_of(next(iter(made.key.rows.values())))
    guessing = made.sitting(0, says=lambda _: first, **VIEWING)
    on_trials, throughout = (
        made.sitting(slot, says=lambda row: opposite(truth_of(row)), **VIEWING) for slot in (1, 2)
    )
    for answer in throughout["answers"]:  # but follows written instructions
        if answer["image"] in made.key.diagrams:
            answer["response"] = opposite(answer["response"])
    inbox = made.send(guessing, on_trials, throughout)
    for keep, verdict in ((False, "reversed answers"), (True, "kept")):
        people = made.collected(inbox, keep_reversed=keep).participants
        assert [one["verdict"] for one in people] == ["kept", verdict, "failed catch trials"]


def test_an_id_counts_once_stays_out_of_the_report_and_can_be_withdrawn(tmp_path):
    made = Made(hidden(tmp_path / "data"), tmp_path, id_parameter="PID")
    sittings = [made.sitting(slot) | {"external_id": "5f1aQ"} for slot in range(3)]
    del sittings[0]["answers"][2:]
    collect(made.key_file, [made.send(*sittings)], run := tmp_path / "people", pass_mark=0.75)
    verdicts = [one["verdict"] for one in RunFolder(run).participants.read()]
    assert verdicts == ["unfinished", "kept", "took part twice"]
    naming = [file for file, content in contents(run).items() if b"5f1aQ" in content]
    assert naming == ["participants.jsonl"]

    for file in (tmp_path / "inbox").iterdir():  # the only participant withdraws
        file.unlink()
    with pytest.raises(InputError, match="No trial is left from 0 participants"):
        made.collected(tmp_path / "inbox")
    left = [
        name for name, content in contents(run).items() if content and Path(name).name[0] != "."
    ]
    assert left == ["run.json"]


def test_files_that_are_not_read_are_named(made, capsys):
    first, second, third = made.send(*map(made.sitting, range(3))).iterdir()
    (inbox := first.parent).joinpath("later").mkdir()
    renamed = [second.rename(inbox / "answers.json.txt"), third.rename(inbox / "later/A.JSON")]
    assert len(made.collected(inbox).participants) == 1
    assert "name it in the command: answers.json.txt, later/" in capsys.readouterr().err
    assert len(made.collected(inbox, renamed[0], inbox / "later").participants) == 3
