"""Images with no shape among images with one, and replies that name a scene instead."""

import csv

import pytest

from tests.evaluation.runs import SCENES, SHAPES, measured, run
from tests.study.studies import Made, table
from trompe.cli import main
from trompe.errors import InputError
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.questions.prompts import PromptFile
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import tables_of


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Twelve images with a shape, and twelve without."""
    rows = [
        {"shape": shape if signal else None, "scene": scene, "signal": signal}
        for signal in (0.0, 0.7)
        for shape in SHAPES[:4]
        for scene in SCENES[:3]
    ]
    return table(tmp_path_factory.mktemp("controls"), rows)


@pytest.mark.parametrize(
    ("observer", "recall", "alarms"),
    [
        ("baseline:truth", 1, 0),
        ("baseline:scene", 0, 0),
        ("baseline:list", 0, None),
        (lambda _: "a cat", 1 / 4, 1),
        (lambda _: "None.", 0, 0),
        (lambda _: "There is no hidden shape.", 0, 0),
        (lambda trial: "cat" if trial["scene"] == "City" else "none", 1 / 12, 1 / 3),
    ],
)
def test_controls_count_as_alarms_and_never_in_recall(data, tmp_path, observer, recall, alarms):
    (found,) = measured(data, observer, tmp_path)
    assert [found["shape_recall"], found["control_alarms"]] == pytest.approx([recall, alarms])


def test_our_prompts_allow_none_only_where_there_are_controls(data, illusions, tmp_path):
    (tmp_path / "p.toml").write_text("[shape]\nopen = 'Mine'")
    design = {"prompts": PromptFile.read(tmp_path / "p.toml"), "styles": ["closed", "open"]}
    ours, theirs, *_ = run(data, lambda _: "none", tmp_path / "a", **design)
    assert '"none"' in ours["prompt"] and theirs["prompt"] == "Mine"
    (trial,) = run(illusions, lambda _: "none", tmp_path / "b", limit=1)
    assert "none" not in trial["prompt"] and trial["status"] == "unparsed"


def test_a_control_is_never_an_example(data, tmp_path):
    found = run(data, "baseline:truth", tmp_path, shots=[2], contexts=["icl1", "icl3"])
    controls = {trial["id"] for trial in found if trial["shape"] == "none"}
    assert len(controls) == 12 and not any(controls & {*trial["examples"]} for trial in found)


def test_the_reports_own_baselines_leave_controls_out_of_recall(data, tmp_path):
    run(data, "baseline:truth", tmp_path, tasks=["shape", "both"])
    shape, both, *_ = tables_of(Run.read(RunFolder(tmp_path)).series)
    rows = {row["run"]: row for row in shape.rows}
    assert rows["always the scene"]["control_alarms"].value == 0
    assert 0.5 < rows["a random class"]["control_alarms"].value <= 1
    assert (both.rows[0]["shape_recall"].value, both.rows[0]["control_alarms"].value) == (1, 0)


def test_people_may_answer_none_and_are_not_told_to_guess(data, tmp_path):
    made = Made(data, tmp_path)
    assert made.key.study.choices == [*SHAPES[:4], "none"]
    assert "guess" not in made.key.study.instructions[0]
    people = made.collected(made.send(made.sitting(), made.sitting(says=lambda _: "cat")))
    found = people.series[0].headline
    assert (found["shape_recall"].value, found["control_alarms"].value) == (5 / 8, 1 / 2)
    main(["report", str(tmp_path / "people"), "--out", str(tmp_path / "report.html")])
    with next(tmp_path.rglob("*.participants.csv")).open(encoding="utf-8-sig") as file:
        assert {float(row["control_alarms"]) for row in csv.DictReader(file)} == {0, 1}


def test_a_class_named_none_is_refused_beside_controls(tmp_path):
    rows = [{"shape": "None", "signal": 1}, {"shape": None, "signal": 0}]
    with pytest.raises(InputError, match="rename the class"):
        run(table(tmp_path / "data", rows), "baseline:truth", tmp_path / "run")


def test_naming_a_wrong_scene_counts_as_naming_a_scene(illusions, tmp_path):
    says = {"City": "City", "Cloud": "City", "Forest": "Ocean", "Ocean": "cat", "Sand_dune": "?"}
    (found,) = measured(illusions, lambda trial: says[trial["scene"]], tmp_path)
    assert (found["any_scene"], found["scene_recall"]) == (3 / 5, 1 / 5)
