import pytest

import trompe
from tests.evaluation.runs import measured, run
from trompe import InputError
from trompe.cli import main
from trompe.evaluation.audit import audit
from trompe.evaluation.scoring.names import NameReader
from trompe.evaluation.trials import Classes


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Forty images each with none, two and four shapes."""
    settings = {"recipe": "textured", "size": 32, "shapes": [0, 2, 4], "limit": 120, "train": 0.5}
    return trompe.build("IN", out=tmp_path_factory.mktemp("several"), workers=0, **settings)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("cat, car", ["car", "cat"]),
        ("1. A bike\n2. Cat", ["bicycle", "cat"]),
        ("A cat and a bicycle, but not a car.", ["bicycle", "cat"]),
        ("None.", []),
        ("There are no hidden shapes.", []),
        ("Ocean", []),
        ("I can't tell.", None),
        ("a cartoon", None),
    ],
)
def test_a_reply_is_a_set_that_may_be_empty(reply, answer):
    assert NameReader(Classes(("bicycle", "car", "cat"), ("Ocean",))).several(reply) == answer


@pytest.mark.parametrize(
    ("observer", "scores"),
    [
        ("baseline:truth", [1, 0, 1, 0]),
        ("baseline:none", [0, 0, 1 / 3, 0]),
        ("baseline:list", [1, 1, 0, 1]),
        (lambda trial: ", ".join(trial["truth"][:1]) or "a dog", [3 / 8, 1 / 3, 0, 1]),
    ],
)
def test_observers_of_known_behaviour_get_their_scores(data, tmp_path, observer, scores):
    (found,) = measured(data, observer, tmp_path)
    names = ("set_recall", "false_alarms", "exact_set", "control_alarms")
    assert [found[name] for name in names] == pytest.approx(scores, abs=0.02)


def test_the_report_the_export_and_the_audit_know_several_shapes(data, tmp_path):
    exported = trompe.export(data, out=tmp_path / "pictures")
    main(["eval", str(exported), "--model", "baseline:truth", "--out", str(tmp_path / "run")])
    assert "Set recall" in (tmp_path / "run" / "report.html").read_text()
    assert list((tmp_path / "run").rglob("*recall-by-count.pdf"))
    found = {finding.subject: finding for finding in audit(str(data), None)[1]}
    assert found["mask area → number of shapes"].flagged
    assert found["leakage between train and test"].result.endswith("0 masks in both")


def test_examples_are_refused(data, tmp_path):
    with pytest.raises(InputError, match="--shots"):
        run(data, "baseline:truth", tmp_path, shots=[1])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"surface": "plane"}, "textured plane"),
        ({"tilt": 90}, "in any direction"),
        ({}, "vertical fold"),
    ],
)
def test_a_slant_prompt_describes_the_surface_that_is_shown(tmp_path, settings, words):
    trompe.build("slant", out=tmp_path / "data", size=16, limit=20, fov=[10, 30], **settings)
    trials = run(tmp_path / "data", lambda trial: trial["truth"], tmp_path / "run")
    assert words in trials[0]["prompt"]
    main(["report", str(tmp_path / "run"), "--out", str(tmp_path / "report.html")])
