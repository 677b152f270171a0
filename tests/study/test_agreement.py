import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from tests.evaluation.runs import run
from tests.study.studies import Made, hidden
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.report.people import people_tables
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import tables_of
from trompe.evaluation.statistics.agreement import error_consistency, split_half


def test_error_consistency_is_cohens_kappa_on_the_images_that_both_saw():
    random = np.random.default_rng(0)
    right = pd.DataFrame(random.random((5, 60)) < random.random(60), dtype=float)
    right = right.mask(random.random(right.shape) < 0.3)
    kappas = error_consistency(right[:3], right[3:].iloc[:, :9:-1])
    for (first, second), kappa in kappas.stack().items():
        pair = right.loc[[first, second], 10:].dropna(axis=1).to_numpy()
        assert kappa == pytest.approx(cohen_kappa_score(*pair))
    assert kappas.shape == (3, 2)


@pytest.mark.parametrize("noise", [1, 3])
def test_split_half_reliability_recovers_the_share_of_variance_that_is_signal(noise):
    random = np.random.default_rng(0)
    lists = pd.Series(np.arange(18) % 3)
    scores = pd.DataFrame(random.normal(size=3000) + noise * random.normal(size=(18, 3000)))
    scores = scores.where(lists.to_numpy()[:, None] == np.arange(3000) % 3)
    assert split_half(scores, lists) == pytest.approx(1 / (1 + noise**2 / 6), abs=0.03)
    assert np.isnan(split_half(scores[:3], lists[:3]))


def test_a_report_sets_each_models_errors_beside_peoples(tmp_path):
    made = Made(data := hidden(tmp_path / "data"), tmp_path)

    def failing_in(scene):
        return lambda row: row["shape"] if row["scene"] != scene else other(row["shape"])

    def other(shape):
        return "dog" if shape == "cat" else "cat"

    runs = [made.collected(made.send(*(made.sitting(n, failing_in("City")) for n in range(3))))]
    for name, scene in (("alike", "City"), ("unlike", "Cloud")):
        run(data, failing_in(scene), tmp_path / name)
        runs.append(Run.read(RunFolder(tmp_path / name)))
    participants, reliability, consistency = (table.rows for table in people_tables(runs))
    assert [row["shape_recall"] for row in participants] == [0.5] * 3
    assert reliability[0]["split_half"] == pytest.approx(1)
    assert {row["against"]: row["kappa"].value for row in consistency} == {
        "each other": 1,
        "alike: shape, closed": 1,
        "unlike: shape, closed": -1,
    }
    assert not people_tables(runs[1:])
    twice = tables_of([*runs[0].series, *made.collected(tmp_path / "inbox").series])
    assert "comparisons" not in [table.kind for table in twice]


def test_peoples_intervals_stay_possible_and_kappa_counts_the_images_that_two_saw(tmp_path):
    made = Made(hidden(tmp_path / "data"), tmp_path, trials=4)

    def wrong(row):
        return "dog" if row["shape"] == "cat" else "cat"

    inbox = made.send(made.sitting(0), made.sitting(1, wrong), made.sitting(2, wrong))
    _, reliability, consistency = people_tables([made.collected(inbox)])
    assert reliability.rows[0]["over_people"][:3] == pytest.approx((1 / 3, 0, 1))
    assert consistency.rows[0]["images"] == 4
