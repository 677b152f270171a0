import pytest

from trompe.evaluation.scoring.names import NameReader
from trompe.evaluation.trials import Classes

SCENES = ("mountains", "paintbrushes", "sand_dunes", "poppies", "boxes", "moss", "cats")


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The shape is a mountain.", "mountains"),
        ("paintbrush", "paintbrushes"),
        ("a sand dune", "sand_dunes"),
        ("Poppy.", "poppies"),
        ("box", "boxes"),
        ("mos", None),
        ("a cat", "cat"),
        ("cats", "cats"),
        ("a glass", None),
    ],
)
def test_a_scene_with_a_plural_name_is_also_named_by_its_singular(reply, answer):
    assert NameReader(Classes(("cat", "glasses"), SCENES)).one(reply, "shape") == answer
