import pytest

from trompe.evaluation.benchmarks.shapes import Shapes, published
from trompe.evaluation.benchmarks.shapes.parser import paper_says
from trompe.evaluation.scoring.names import SYNONYMS
from trompe.evaluation.scoring.trials import scored
from trompe.evaluation.trials import Classes

CLASSES = {
    subset: Classes(tuple(published.shapes_of(subset)), tuple(published.scenes()))
    for subset in published.SHAPES
} | {"mine": Classes(("bike", "bicycle", "butterfly", "no_entry", "c++", "c", "éclair"), ("Reef",))}
EVERYTHING = CLASSES["IN"].shapes + CLASSES["IN"].scenes


def answer(reply, task="shape", subset="IN"):
    return scored({"task": task, "reply": reply, "shape": "", "subset": subset}, Shapes(CLASSES))[
        "answer"
    ]


@pytest.mark.parametrize(
    ("reply", "name"),
    {
        "cat": "cat",
        "**Cat**.": "cat",
        "Two cats": "cat",
        "A cat's head": "cat",
        "paper clip": "paper_clip",
        "Paper_clip": "paper_clip",
        "a paperclip": "paper_clip",
        "paper-clips": "paper_clip",
        "A bike": "bicycle",
        "Puppies!": "dog",
        "sand dune": "Sand_dune",
        "Times Square, New York City": "Time_square",
        "A cartoon dog": "dog",
        "Not a cat but a dog": "dog",
        "Not a cat, a dog.": "dog",
        "It isn\u2019t a cat. It is a dog.": "dog",
        "A dog, not a cat": "dog",
        "A dog rather than a cat": "dog",
        "It is not a cat, a bird or a panda, but a dog": "dog",
        "Neither a cat nor a bird; a dog": "dog",
        "I'm not sure, but it looks like a dog": "dog",
        "No, it's a dog": "dog",
        "No doubt a dog": "dog",
        "The forest forms a dog": "dog",
        "dog (a puppy)": "dog",
        "<think>cat? bird?</think>dog": "dog",
        "It could be a cat or a bird.\nAnswer: dog": "dog",
        "Answer: dog. Parked cars form its legs.": "dog",
        "Dog\n\nParked cars form its legs.": "dog",
        '{"answer": "dog"}': "dog",
        "I see no dog, only a forest.": "Forest",
    }.items(),
)
def test_a_reply_gives_the_one_class_that_it_commits_to(reply, name):
    assert answer(reply) == name


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "A cartoon",
        "A scattered carpet of dogma",
        "not a cat",
        "There is no cat.",
        "It doesn't look like a cat",
        "I can't see a cat or a dog",
        "A cat or a dog",
        "A cat is not visible. I see a dog.",
        "The hidden shape is a dog. Parked cars form its legs.",
        "A cat or a dog in a forest",
        "Answer: cat or dog",
        "Answer: cat\ndog\nbird",
        "The shape is a cat. Or the shape is a dog.",
        "Cat. It could also be a dog.",
        "Cat. Or maybe it is a dog.",
        "I thought of a cat. Answer: none of them",
        "<think>It is a cat",
        ", ".join(EVERYTHING),
        "\n".join(f"{number}. {name}" for number, name in enumerate(EVERYTHING, 1)),
    ],
)
def test_parts_of_words_denials_and_lists_earn_nothing(reply):
    assert answer(reply) is None


def test_the_scene_task_takes_the_scene_from_a_reply_that_names_both():
    assert answer("Sand dunes that form a cat", "scene") == "Sand_dune"


@pytest.mark.parametrize(
    ("reply", "both"),
    [
        ("Shape: cat\nScene: Sand dune", {"shape": "cat", "scene": "Sand_dune"}),
        ("A cat in the woods", {"shape": "cat", "scene": "Forest"}),
        ("Shape: cat or dog\nScene: City", {"shape": None, "scene": "City"}),
        ("Shape: City\nScene: cat", None),
        ("Shape: Cloud\nScene: City", {"shape": None, "scene": "City"}),
        ("Nothing", None),
    ],
)
def test_shape_and_scene_are_read_apart(reply, both):
    assert answer(reply, "both") == both


def test_a_synonym_counts_only_where_its_class_is_offered():
    assert [answer("a dog", subset=name) for name in ("IN", "ICON", "LOGO")] == [
        "dog",
        "animal",
        None,
    ]
    assert answer("McDonald's", subset="LOGO") == "mcdonalds"
    assert answer("Mercedes-Benz", subset="LOGO") == "mercedes_benz"


def test_a_users_own_classes_are_read_by_their_own_names():
    replies = ["bike", "Butterflies", "no entry", "Éclair", "c++", "C"]
    expected = ["bike", "butterfly", "no_entry", "éclair", "c++", "c"]
    assert [answer(reply, subset="mine") for reply in replies] == expected


@pytest.mark.parametrize("subset", published.SHAPES)
def test_every_published_class_and_synonym_is_read_as_that_class(subset):
    for label in CLASSES[subset].shapes + CLASSES[subset].scenes:
        for name in [label, *SYNONYMS.get(label.lower(), [])]:
            assert answer(name, subset=subset) == label


def test_the_papers_test_keeps_its_known_faults():
    assert paper_says("a cartoon", "car") and paper_says("Not a CAT", "cat")
    assert not paper_says("paper clip", "paper_clip") and not paper_says("bike", "bicycle")
