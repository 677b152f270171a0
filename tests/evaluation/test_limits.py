"""Which rows `--limit` takes."""

import itertools
import random
from collections import Counter

import pytest

from tests.evaluation.runs import Simulated, run, trials
from tests.study.studies import Made
from trompe.evaluation.benchmarks.base import benchmark_for
from trompe.evaluation.benchmarks.shapes import Shapes
from trompe.evaluation.data.limits import limited


def unevenness(rows, factor, levels):
    counts = Counter(row[factor] for row in rows)
    assert len(counts) == levels
    return max(counts.values()) - min(counts.values())


def taken(rows, limit):
    benchmark = benchmark_for({"image", *rows[0]}, "rows")
    return [rows[place] for place in limited(rows, limit, benchmark)]


def hidden(masks, **factors):
    combinations = itertools.product(masks, *factors.values())
    return [
        {"id": str(n), "shape": mask[0], "cluster": mask} | dict(zip(factors, levels, strict=True))
        for n, (mask, *levels) in enumerate(combinations)
    ]


def test_twenty_slants_show_every_level_once_with_each_sign(slant, tmp_path):
    found = run(slant, "baseline:zero", tmp_path / "run", limit=20)
    assert unevenness(found, "optical_slant", 10) == unevenness(found, "fov", 10) == 0
    assert set(Counter(trial["cluster"] for trial in found).values()) == {2}
    study = Made(slant, tmp_path, limit=20).key.rows.values()
    assert {row["id"] for row in study} == {trial["id"] for trial in found}


def test_columns_that_follow_from_others_do_not_unbalance_them():
    rows = hidden([a + b for a in "abcdefgh" for b in "12"], scene="ABCDEFGHIJ", scale=range(12))
    rows = [row | {"difficulty": "Easy" if row["scale"] > 9 else "Hard"} for row in rows]
    factors = {"shape": 8, "cluster": 16, "scene": 10, "scale": 12}
    found = {name: unevenness(taken(rows, 48), name, levels) for name, levels in factors.items()}
    assert found == {"shape": 0, "cluster": 0, "scene": 1, "scale": 0}


def test_controls_and_images_with_a_shape_each_get_every_scene():
    rows = hidden([a + b for a in "abcd" for b in "123"], scene="ABCDEF", signal=[0, 0.7])
    rows = [row if row["signal"] else row | {"shape": "none", "cluster": row["id"]} for row in rows]
    found = taken(rows, 24)
    controls, others = ([row for row in found if row["signal"] == level] for level in (0, 0.7))
    assert unevenness(controls, "scene", 6) == unevenness(others, "scene", 6) == 0
    assert len(controls) == 12 and unevenness(others, "shape", 4) == 0


def test_a_users_lopsided_folder_is_balanced_whatever_the_order_of_its_lines():
    rows = hidden("ccccccccd", light=["day", "dusk", "night"], take=range(3))
    rows = [row | {"note": f"photo {row['id']}"} for row in rows]
    found = taken(rows, 12)
    assert unevenness(found, "shape", 2) == unevenness(found, "light", 3) == 0
    assert taken(random.Random(0).sample(rows, len(rows)), 12) == found


def test_a_continuous_factor_is_covered_and_pairs_stay_whole_beside_single_rows():
    draw = random.Random(0)
    rows = []
    for pattern in range(300):
        angles = {"fov": draw.uniform(0, 100), "optical_slant": draw.uniform(20, 60)}
        for sign in (-1, 1)[: 1 if pattern % 7 == 0 else 2]:
            slant = sign * (angles["optical_slant"] + sign * angles["fov"] / 8)
            rows.append(
                {"id": f"{pattern}{sign}", "cluster": pattern, "signed_slant": slant} | angles
            )
    everything = taken(rows, len(rows))
    assert len({row["id"] for row in everything}) == len(rows)
    for limit in range(2, 80, 6):
        found = taken(rows, limit)
        assert found == everything[:limit]
        counts = Counter(row["cluster"] for row in found)
        assert all(count == 2 for pattern, count in counts.items() if pattern % 7)
    assert {row["fov"] // 20 for row in everything[:20]} == {0, 1, 2, 3, 4}


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_limit_beyond_the_data_takes_every_row(count):
    rows = hidden("a" * count)
    assert sorted(limited(rows, 10, Shapes())) == list(range(count))


def test_replies_to_rows_that_a_limit_no_longer_takes_are_kept_and_come_back(slant, tmp_path):
    first = run(slant, Simulated(lambda _: 5), tmp_path, limit=20)
    run(slant, Simulated(lambda _: 5), tmp_path, limit=4)
    assert trials(tmp_path, "set_aside.jsonl") == first[4:]
    assert run(slant, Simulated(lambda _: 99), tmp_path, limit=20) == first
