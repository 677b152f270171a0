import json
import shutil

import datasets
import numpy as np
import pytest
from torch.utils.data import DataLoader

import trompe
from tests.manual.pages import ROOT
from tests.small import subset
from trompe import InputError
from trompe.generators.illusion.masks import SHIPPED
from trompe.generators.streaming import Stream, for_training
from trompe.registry import load_plugin


def endless(preset="slant_controlled", **arguments):
    return trompe.questions(preset, endless=True, **{"size": 32} | arguments)


def ids(rows, count=20):
    return [row["id"] for row in rows.take(count)]


def trials(rows, count):
    return [json.loads(row["scoring"])["trial"] for row in rows.take(count)]


def test_each_image_is_the_one_that_its_answer_is_about():
    drawn = Stream(subset("slant_controlled", size=32, seed=4)).rows("questions")
    by_id = {row["id"]: row for row in (next(drawn) for _ in range(48))}
    rows = list(endless(seed=4).take(48))
    for row in rows:
        own = by_id.pop(row["id"])
        assert np.array_equal(np.asarray(row["images"][0])[..., 1], own["image"])
        assert row["answer"] == f"{round(own['signed_slant'])} degrees"
    signs = [row["answer"].startswith("-") for row in rows]
    assert signs != [True, False] * 24


def test_no_pattern_is_a_datasets_and_no_slant_a_held_out_one():
    stored = {row["pattern_id"] for row in subset("slant_controlled").rows()}
    found = trials(endless(), 48)
    assert not stored & {trial["pattern_id"] for trial in found}
    assert not any(34 < trial["physical_slant"] < 41 for trial in found)


def test_seeds_ranks_epochs_shards_and_shuffles_each_have_rows_of_their_own(monkeypatch):
    rows = endless()
    assert ids(rows) == ids(endless())
    later = endless()
    later.set_epoch(1)
    streams = [rows, endless(seed=1), *(rows.shuffle(seed, buffer_size=4) for seed in (1, 2))]
    monkeypatch.setenv("RANK", "1")
    found = [id for stream in [*streams, endless()] for id in ids(stream)]
    found += [row["id"] for _, row in zip(range(20), later, strict=False)]
    assert len(set(found)) == 120


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("shuffled", [False, True])
def test_every_worker_draws_and_none_repeats_another(shuffled):
    def collate(rows):
        from torch.utils.data import get_worker_info

        return [(get_worker_info().id, row["id"]) for row in rows]

    rows = endless().shuffle(0, buffer_size=4) if shuffled else endless()
    loader = DataLoader(rows, 10, num_workers=2, collate_fn=collate, timeout=120)
    pairs = [pair for _, batch in zip(range(4), loader, strict=False) for pair in batch]
    assert [len(set(column)) for column in zip(*pairs, strict=True)] == [2, 40]


def test_two_benchmarks_can_be_mixed_and_resumed():
    mixed = datasets.interleave_datasets([endless(), endless("slant_pairs", shots=0)])
    rows = list(mixed.take(6))
    assert [row["answer"] in ("left", "right") for row in rows] == [False, True] * 3
    assert np.array_equal(rows[4]["images"][0], list(endless().take(3))[2]["images"][0])
    assert [trompe.reward([row["answer"]], **row) for row in rows] == [[1]] * 6
    first, second = endless(), endless()
    reading = iter(first)
    next(reading)
    second.load_state_dict(first.state_dict())
    assert next(iter(second))["id"] == next(reading)["id"]


def test_examples_are_fresh_too():
    row = next(iter(endless(shots=2, size=16)))
    assert (len(row["images"]), len(row["prompt"])) == (3, 5)


def test_shapes_are_spare_masks_and_every_prompt_allows_for_controls():
    tested = subset("IN_orientation")
    spares = for_training(tested, given=()).generator.masks
    assert len({mask.label for mask in spares}) == 15
    assert not {mask.digest for mask in spares} & {mask.digest for mask in tested.generator.masks}
    found = trials(endless("IN_orientation", size=64, signal=[0, 0.5, 1]), 16)
    assert {t["mask_id"] for t in found if t["signal"]} <= {mask.id for mask in spares}
    assert {trial["truth"] == "none" for trial in found} == {True, False}
    assert all('"none"' in t["prompt"] and t["prompt"].count(", ") >= 14 for t in found)


def test_your_own_masks_need_a_train_split_unless_you_name_them_for_training(tmp_path):
    for label in ("cat", "dog"):
        for number, file in enumerate(sorted((SHIPPED / "IN" / label).iterdir())[:2]):
            (tmp_path / label).mkdir(exist_ok=True)
            shutil.copy(file, tmp_path / label / f"{number}.png")
    spec = {"subsets": {"IN_orientation": {"masks": str(tmp_path)}}}
    with pytest.raises(InputError, match="All of these masks are in the test split"):
        endless(spec, size=64)
    for changes, count in (({"train": 0.5}, 2), ({"masks": str(tmp_path)}, 4)):
        assert len({t["mask_id"] for t in trials(endless(spec, size=64, **changes), 16)}) == count


def test_a_plug_in_has_endless_questions_and_rewards():
    for name in ("numerosity", "counting"):
        load_plugin(ROOT / "examples" / f"{name}.py")
    row = next(iter(endless("numerosity", size=50)))
    replies = [f"I count {row['answer']}.", "0", f"{row['answer']} or 9"]
    assert trompe.reward(replies, **row) == [1, 0, 0]
