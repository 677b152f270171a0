import math

import pytest

from tests.study.studies import Made, hidden, table
from trompe.errors import InputError
from trompe.study.collect import collect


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
    assert verdicts == ["kept", "kept", "failed catch trials", "unfinished"]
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
    made = Made(data, tmp_path, response=response)
    ways = [lambda wanted: wanted + near, lambda wanted: wanted - far, abs]
    viewing = {"width_cm": 114 * math.tan(math.radians(7.5)), "distance_cm": 57}
    inbox = made.send(*(made.sitting(n, caught=way, **viewing) for n, way in enumerate(ways)))
    people = made.collected(inbox)
    assert [person["caught"] for person in people.participants] == [2, 0, 1]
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
        (lambda s: s.update(name="Ada"), "not a file that the study's page saved"),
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
