import re
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from tests.study.studies import Made, folds, hidden, table
from trompe.cli import main
from trompe.errors import InputError
from trompe.study.records import Study


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    """Runs the command, and returns its exit status and what it said."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def command(data, *flags):
        try:
            main(["study", str(data), "--out", "www/study", *flags])
        except SystemExit as end:
            return end.code, capsys.readouterr().err
        return 0, capsys.readouterr().err

    return command


def test_nothing_in_the_folder_tells_a_row_a_label_or_a_catch_trial(illusions, tmp_path):
    made = Made(illusions, tmp_path, trials=16, catches=3)
    files = contents(made.folder)
    images = sorted(name for name in files if name.startswith("images/"))
    assert len(images) == 80 + 5 * 3
    assert all(re.fullmatch(r"images/[0-9a-f]{24}\.png", name) for name in images)
    assert not any(Image.open(made.folder / name).info for name in images)
    written = [(made.folder / name).stat().st_mtime_ns for name in images]
    assert written == sorted(written)
    for angles in Study.read(made.folder).lists:
        assert list(angles) == sorted(angles)
        assert set(angles.values()) == {None}
    text = b"".join(content for name, content in files.items() if name not in images).decode()
    assert text.count("teapot") == 1  # as a choice
    for row in made.key.rows.values():
        assert not any(row[name] in text for name in ("id", "image", "cluster", "scene"))
    assert "sourceMappingURL=https" not in text


def test_a_name_cannot_be_worked_out_without_the_labels(tmp_path):
    first, second = (
        Made(hidden(tmp_path / name, shapes), tmp_path / f"{name}-study").key
        for name, shapes in (("a", ["cat", "dog"]), ("b", ["dog", "cat"]))
    )
    assert not first.study.lists[0].keys() & second.study.lists[0].keys()


def test_lists_share_out_the_images_and_show_each_mask_once(illusions, tmp_path):
    key = Made(illusions, tmp_path, trials=16).key
    lists = [[key.rows[name] for name in names if name in key.rows] for names in key.study.lists]
    assert len({row["id"] for rows in lists for row in rows}) == 80
    assert [len({row["cluster"] for row in rows}) for rows in lists] == [16] * 5


def test_each_slant_list_has_every_sign_and_field_of_view_equally(slant, tmp_path):
    key = Made(slant, tmp_path, limit=80, trials=40, catches=0).key
    for angles in key.study.lists:
        cells = Counter((fov, key.rows[name]["signed_slant"] < 0) for name, fov in angles.items())
        assert list(cells.values()) == [2] * 20
    assert "918273645" not in key.model_dump_json()


def test_the_same_command_makes_the_same_study_and_another_needs_overwrite(study, tmp_path):
    data, site = hidden(tmp_path / "data"), tmp_path / "www"
    assert "no consent text" in study(data)[1]
    before, key = contents(site), (tmp_path / "study.key.json").read_bytes()
    assert not [name for name in before if "key" in name]
    (site / "study/jspsych/core.js").unlink()
    assert study(data)[0] == 0
    status, said = study(data, "--seed=1")
    assert (status, "--overwrite" in said) == (2, True)
    assert (contents(site), (tmp_path / "study.key.json").read_bytes()) == (before, key)
    assert study(data, "--seed=1", "--overwrite")[0] == 0
    assert not [name for name in contents(site) if "images" in name and name in before]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--key=www/study/key.json", "holds the answers"),
        ("--key=notes.txt --overwrite", "not a study's key"),
        ("--out=data --overwrite", "something other than a study"),
        ("--consent=missing.txt", "no file missing.txt"),
        ("--consent=notes.txt", "UTF-8"),
        ("--response=number", "apply to the illusion benchmark"),
        ("--distance=0.57", "give 10 to 300 cm"),
        ("--id-parameter=?PID={{%PROLIFIC_PID%}}", "only the parameter's name"),
        ("--completion-url=C0DE", "starts with https://"),
        ("--completion-url=javascript:void(0)", "starts with https://"),
        ("--trials=5000", "--trials and --catch add up to over 2,000"),
    ],
)
def test_a_mistake_gets_a_sentence_and_writes_nothing(study, tmp_path, flags, words):
    data = hidden(tmp_path / "data")
    (tmp_path / "notes.txt").write_text("Einwilligungserklärung", encoding="cp1252")
    before = contents(tmp_path)
    status, said = study(data, *flags.split())
    assert (status, words in said) == (2, True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"signed_slant": 30, "surface": "plane"}, "has planes"),
        ({"shapes": ["cat", "dog"], "scene": "Ocean"}, "several shapes"),
        ({"shape": "kite", "scene": "Ocean"}, "a choice needs two"),
    ],
)
def test_data_that_a_study_cannot_ask_about_is_refused(study, tmp_path, row, words):
    status, said = study(table(tmp_path / "data", [row]))
    assert (status, words in said) == (2, True)


def test_the_consent_that_people_gave_is_not_erased_by_a_repeated_command(study, tmp_path):
    data = hidden(tmp_path / "data")
    (tmp_path / "consent.txt").write_text("I agree.")
    assert study(data, f"--consent={tmp_path / 'consent.txt'}")[0] == 0
    status, said = study(data)
    assert (status, "a different consent text" in said) == (2, True)
    assert Study.read(tmp_path / "www" / "study").consent == "I agree."


def test_links_can_be_added_to_a_study_but_not_dropped_by_accident(study, tmp_path):
    data, links = (
        hidden(tmp_path / "data"),
        ["--id-parameter=PID", "--completion-url=https://a.test"],
    )
    assert [study(data, *flags)[0] for flags in ([], links)] == [0, 0]
    assert "give the same --completion-url" in study(data, links[0])[1]
    assert "give the same --id-parameter" in study(data, links[1])[1]


def pixels(made, names):
    return {Image.open(made.folder / "images" / f"{name}.png").tobytes() for name in names}


def test_slant_is_practised_on_the_plainest_training_rows_of_each_sign(slant, tmp_path):
    made = Made(slant, tmp_path, limit=40, catches=0, practice=4)
    practice = made.key.study.practice
    assert sorted(lesson.answer > 0 for lesson in practice) == [False, False, True, True]
    assert min(lesson.degrees for lesson in practice) > 50
    assert all(("ridge" in lesson.text) == (lesson.answer > 0) for lesson in practice)
    shown = pixels(made, (lesson.image for lesson in practice))
    assert len(shown) == 4 and not shown & pixels(made, made.key.rows)


def test_practice_tells_no_answer_to_a_mask_that_is_also_a_trial(illusions, tmp_path):
    made = Made(illusions, tmp_path, limit=64, catches=0, practice=4)
    practice = made.key.study.practice
    assert [(lesson.answer, lesson.text) for lesson in practice] == [(None, "")] * 4
    assert not pixels(made, (lesson.image for lesson in practice)) & pixels(made, made.key.rows)


def test_with_no_row_to_spare_people_practise_on_drawings(tmp_path):
    made = Made(folds(tmp_path / "data"), tmp_path, practice=2)
    study = made.key.study
    for lessons in (study.examples, study.practice):
        assert sorted(lesson.answer > 0 for lesson in lessons) == [False, True]
        for lesson in lessons:  # a fold that is near looks taller than the edges
            ink = (
                np.asarray(Image.open(made.folder / "images" / f"{lesson.image}.png"))[..., 0] < 255
            )
            columns = np.flatnonzero(ink[512])
            fold, edge = (ink[:, x].argmax() for x in (512, columns[2]))
            assert (fold < edge) == (lesson.answer > 0)


@pytest.mark.parametrize(
    ("content", "words"), [("\ufeff \r\n", "is empty"), ("{\\rtf1\\ansi I agree.}", "rich text")]
)
def test_a_consent_file_without_plain_text_is_refused(tmp_path, content, words):
    (consent := tmp_path / "consent.txt").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=words):
        Made(tmp_path / "data", tmp_path, consent=consent)
