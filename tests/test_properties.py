"""Seeded random input, for what examples can't cover."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.small import build_slant, contents
from tests.test_pipeline import STAGES, interrupt
from trompe import InputError
from trompe.evaluation.benchmarks.slant.parser import angle_in
from trompe.evaluation.scoring.names import NameReader
from trompe.evaluation.trials import Classes
from trompe.generators.base import GENERATORS
from trompe.generators.slant.textures.dots import Dots
from trompe.spec import read_spec


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


KEYS = sorted({key for generator in GENERATORS.values() for key in generator.model_fields})
INNER = st.sampled_from(["kind", "min", "max", "test", "size", "word", "name", *Dots.model_fields])
WORDS = ["dots", "image", "flat", "plane", "fast", "textured", "preset:IN/cat", "random", "", "\0"]
VALUES = st.recursive(
    st.booleans()
    | st.integers(-5, 100)
    | st.integers()
    | st.floats()
    | st.floats(0, 1)
    | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(INNER, inner, max_size=3),
    max_leaves=4,
)


@seeded(1500)
@given(st.dictionaries(st.sampled_from([*KEYS, "seed", "limit"]), VALUES, min_size=1, max_size=2))
def test_any_settings_give_a_plan_or_a_sentence(overrides):
    few = {"subsets": {"slant": {}, "IN": {"masks": "preset:IN/dog"}}}
    try:
        subsets = read_spec([few], overrides)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert all(subset.sample(2) and subset.generator.expanded() for subset in subsets)


@seeded(300)
@given(st.text() | st.text("-−0123456789.°, \nconcavexdegrsto<>/think"))
def test_any_reply_gives_an_angle_in_range_or_none(reply):
    angle = angle_in(reply)
    assert angle is None or -90 <= angle <= 90


@seeded(200)
@given(
    st.integers(-89, 89),
    st.sampled_from(["{}", "{}°", "It is about {} degrees.", "Answer: **{}**"]),
    st.sampled_from("-−–"),
)
def test_an_angle_is_read_back_however_it_is_dressed(angle, form, minus):
    assert angle_in(form.format(str(angle).replace("-", minus))) == angle


@seeded(200)
@given(st.text("bxyz .,\n"), st.text("bxyz", min_size=1))
def test_a_class_counts_only_as_a_whole_word(noise, letters):
    reader = NameReader(Classes(("cat", "car"), ("Ocean",)))
    assert reader.one(f"{noise}\nAnswer: cat", "shape") == "cat"
    for word in (f"{letters}cat", f"car{letters}"):
        assert reader.one(f"{noise}\nAnswer: {word}", "shape") is None


@seeded(15)
@given(
    st.lists(st.tuples(st.integers(1, 16), st.sampled_from(STAGES), st.integers(0, 2)), max_size=4)
)
def test_any_history_of_limits_and_interruptions_ends_in_the_same_folder(history):
    with tempfile.TemporaryDirectory() as scratch:
        for limit, (owner, name, _), after in history:
            with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
                interrupt(patch, owner, name, after)
                build_slant(Path(scratch, "data"), limit=limit, overwrite=True)
        finished, clean = (contents(build_slant(Path(scratch, name))) for name in ("data", "clean"))
    assert finished == clean
