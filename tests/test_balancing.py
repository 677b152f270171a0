import itertools
import time

import numpy as np
import pytest

from trompe.dataset.balancing import balanced, spread_order


def design(*sizes):
    turns = [spread_order(size, axis) for axis, size in enumerate(sizes)]
    return turns, np.array(list(itertools.product(*map(range, sizes))))


def unevenness(rows, turns):
    counts = (np.bincount(at, minlength=len(one)) for at, one in zip(rows.T, turns, strict=True))
    return max(map(np.ptp, counts))


def test_the_steps_that_stored_datasets_were_built_from_stay_as_they_are():
    assert balanced(design(4, 3, 5)[0], 8).tolist() == [37, 4, 55, 21, 33, 12, 54, 15]


@pytest.mark.parametrize("sizes", [(10, 10), (8, 10, 13), (16, 11, 13), (2, 2, 2, 3), (7,)])
@pytest.mark.parametrize("repeats", [1, 3])
def test_a_whole_design_is_even_until_the_rows_that_it_needs_are_used_up(sizes, repeats):
    turns, rows = design(*sizes)
    rows = rows.repeat(repeats, axis=0)
    order = balanced(turns, len(rows) // 2, rows)
    found = [unevenness(rows[order[:n]], turns) for n in range(1, len(order) + 1)]
    assert max(found[:100]) <= 1 and max(found) <= 2


def test_a_design_with_a_third_of_its_rows_missing_is_still_balanced():
    turns, rows = design(8, 10, 13)
    rows = rows[np.random.default_rng(0).random(len(rows)) > 1 / 3]
    order = balanced(turns, 200, rows)
    assert max(unevenness(rows[order[:n]], turns) for n in range(1, 201)) <= 2


def test_limits_nest_and_end_with_every_row_once():
    turns, rows = design(20, 20, 10)
    everything = balanced(turns, 10**6, rows).tolist()
    assert sorted(everything) == list(range(4000))
    assert all(balanced(turns, n, rows).tolist() == everything[:n] for n in (1, 50, 3500))


def test_half_of_a_hundred_thousand_rows_is_chosen_in_seconds():
    turns, rows = design(50, 20, 10, 10)
    start = time.process_time()
    chosen = rows[balanced(turns, 50_000, rows)]
    assert time.process_time() - start < 15
    assert unevenness(chosen, turns) < 50
