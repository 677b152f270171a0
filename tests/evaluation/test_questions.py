from collections import Counter

import numpy as np
import pytest
from PIL import Image

from tests.evaluation.runs import SCENES, SHAPES, Simulated, run
from trompe.errors import InputError
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.pictures import View
from trompe.evaluation.questions.prompts import PromptFile
from trompe.evaluation.scoring.trials import scored


def asked(data, out, **design):
    observer = Simulated(lambda _: "")
    run(data, observer, out, **design)
    return observer.asked


def offered(question):
    return question.trial["prompt"].rpartition(": ")[2].rstrip(".").split(", ")


def test_each_image_is_offered_every_class_in_an_order_that_the_seed_decides(illusions, tmp_path):
    first, again, other = (
        [offered(question) for question in asked(illusions, tmp_path / name, seed=seed)]
        for name, seed in (("a", 0), ("b", 0), ("c", 1))
    )
    assert first == again != other
    assert all(sorted(options) == sorted(SHAPES + SCENES) for options in first)
    assert len({options[0] for options in first}) == 11


def test_an_open_question_names_no_class(illusions, tmp_path):
    for question in asked(illusions, tmp_path, tasks=["shape", "scene", "both"], styles=["open"]):
        assert not any(name.lower() in question.trial["prompt"].lower() for name in SHAPES + SCENES)


@pytest.mark.parametrize("shots", [1, 2, 4])
def test_examples_share_with_the_query_exactly_what_their_context_says(illusions, tmp_path, shots):
    contexts = {"icl1": (0, 0), "icl2": (1, 0), "icl3": (0, 1), "icl4": (1, 1)}
    questions = asked(illusions, tmp_path, shots=[shots], contexts=list(contexts))
    rows = {question.trial["id"]: question.trial for question in questions}
    places = set()
    for query, turns in ((question.trial, question.request.turns) for question in questions):
        examples = [rows[id] for id in query["examples"]]
        shapes, scenes, masks = ([e[k] for e in examples] for k in ("shape", "scene", "cluster"))
        shared = shapes.count(query["shape"]), scenes.count(query["scene"])
        assert shared == contexts[query["context"]] and query["id"] not in query["examples"]
        assert len(set(shapes)) == len(set(scenes)) == shots
        both = any((e["shape"], e["scene"]) == (query["shape"], query["scene"]) for e in examples)
        assert both == (query["context"] == "icl4" and shots == 1)
        lone_mask = query["shape"] == "teapot" and shared[0] == 1
        assert (query["cluster"] in masks) == query.get("same_mask", False) == lone_mask
        assert [turn.text for turn in turns[1::2]] == shapes == query["shown"]
        assert [turn.picture.digest for turn in turns[::2]] == [
            e["image"] for e in [*examples, query]
        ]
        places |= {shapes.index(query["shape"])} if shared[0] else set()
    assert places == set(range(shots))
    # The teapot has no second image in any scene.
    assert len(questions) == 320 - 5 * (shots == 1)


def test_slant_examples_come_from_train_with_both_signs(slant, tmp_path):
    questions = asked(slant, tmp_path, shots=[4])
    tested = {question.trial["id"] for question in questions}
    for question in questions:
        shown = question.trial["shown"]
        assert not tested & set(question.trial["examples"])
        assert sum(angle < 0 for angle in shown) == 2
        assert [turn.text for turn in question.request.turns[1::2]] == [
            f"{a} degrees" for a in shown
        ]


def test_an_example_of_sign_then_magnitude_takes_both_turns(slant, tmp_path):
    [question] = asked(slant, tmp_path, tasks=["staged"], shots=[1], limit=1)
    [angle], turns = question.trial["shown"], question.request.turns
    sign = "concave" if angle < 0 else "convex"
    assert [turn.text for turn in turns[1::2]] == [sign, f"{abs(angle)} degrees"]
    assert [bool(turn.picture) for turn in turns] == [True, False, False, False, True]


def test_limits_nest_keep_pairs_and_cover_the_design(slant, illusions, tmp_path):
    few, more = (run(slant, "baseline:zero", tmp_path / str(n), limit=n) for n in (20, 46))
    assert [trial["id"] for trial in few] == [trial["id"] for trial in more[:20]]
    assert set(Counter(trial["cluster"] for trial in more).values()) == {2}
    assert len({trial["fov"] for trial in few}) == 10
    shapes = [trial["shape"] for trial in run(illusions, "baseline:list", tmp_path / "i", limit=12)]
    assert sorted(shapes) == sorted(2 * SHAPES)


@pytest.mark.parametrize("view", ["shrink:8", "blur:3"])
def test_shrinking_and_blurring_remove_detail_and_keep_the_outline(view):
    stripes = np.tile([0, 100], (64, 32)) + np.repeat([0, 150], 32)
    seen = np.asarray(View.named(view).of(Image.fromarray(stripes.astype(np.uint8))), float)
    assert seen.shape == (64, 64) and np.ptp(seen[:, 12:18]) < 10
    assert seen[:, 44:].mean() - seen[:, :20].mean() == pytest.approx(150, abs=8)


def test_the_blank_control_blanks_the_query_and_not_its_examples(slant, tmp_path):
    [question] = asked(slant, tmp_path, views=["blank"], shots=[1], limit=1)
    example, query = (np.asarray(turn.picture.open()) for turn in question.request.turns[::2])
    assert np.ptp(query) == 0 < np.ptp(example)


def test_a_users_prompts_add_a_style_and_are_told_apart_from_ours(illusions, tmp_path):
    file = tmp_path / "prompts.toml"
    file.write_text('version = 2\n[shape]\nterse = \'One of {shapes}, as {"answer": ""}\'')
    design = {"prompts": PromptFile.read(file), "styles": ["terse", "closed"], "limit": 1}
    terse, closed = (q.trial for q in asked(illusions, tmp_path / "run", **design))
    assert terse["prompt"].endswith('as {"answer": ""}') and "City" not in terse["prompt"]
    assert "teapot" in terse["prompt"] and "City" in closed["prompt"]
    assert terse["prompts"].startswith("2 (")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[shap]\na = 'b'", "did you mean 'shape'"),
        ("[shape]\na = 'Is it a {truth}?'", "has {truth}, but may have {options}"),
        ("[staged]\na = 'one turn'", "second question"),
        ("[captions]\nshape = '{name}'", "unknown caption 'shape'"),
        ("shape = 'Which?'", r"write \[shape\]"),
        ("[shape]\na = Which?", "is not valid TOML.*line 2"),
    ],
)
def test_a_mistake_in_a_prompts_file_is_named(tmp_path, text, message):
    (tmp_path / "prompts.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        PromptFile.read(tmp_path / "prompts.toml")


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"tasks": ["slant"]}, "unknown illusion task 'slant'"),
        ({"styles": ["opne"]}, "did you mean 'open'"),
        ({"shots": [5]}, "fewer --shots"),
        ({"contexts": ["icl2"]}, "needs --shots"),
        ({"views": ["shrink"]}, "shrink:PIXELS"),
        ({"samples": 5}, "--task graded"),
    ],
)
def test_an_impossible_design_is_refused_before_anything_is_written(
    illusions, tmp_path, design, message
):
    with pytest.raises(InputError, match=message):
        asked(illusions, tmp_path / "run", **design)
    assert not (tmp_path / "run").exists()


def prompts_of(tmp_path, text):
    (tmp_path / "prompts.toml").write_text(text, encoding="utf-8")
    return PromptFile.read(tmp_path / "prompts.toml")


class Encoder(Simulated):
    sees, reads = True, False


def captions(data, out, **design):
    encoder = Encoder(lambda _: "cat")
    run(data, encoder, out, limit=1, **design)
    return encoder.asked[-1].request.options


def test_a_list_of_shapes_alone_is_what_a_model_and_an_encoder_are_offered(illusions, tmp_path):
    [question] = asked(illusions, tmp_path / "a", styles=["shapes_only"], limit=1)
    assert sorted(offered(question)) == SHAPES
    assert list(captions(illusions, tmp_path / "b", styles=["shapes_only"])) == SHAPES
    assert list(captions(illusions, tmp_path / "b")) == SHAPES + SCENES
    mine = {"prompts": prompts_of(tmp_path, "[scene]\nclosed = 'Of {scenes}?'"), "tasks": ["scene"]}
    assert list(captions(illusions, tmp_path / "b", **mine)) == SCENES
    with pytest.raises(InputError, match="--style open lists none"):
        captions(illusions, tmp_path / "b", styles=["open"])


def test_a_class_can_have_its_own_caption(illusions, tmp_path):
    prompts = prompts_of(tmp_path, "[class_captions]\n'Paper clip' = 'a bent wire, or {name}'")
    found = captions(illusions, tmp_path / "a", prompts=prompts)
    assert (found["paper_clip"], found["cat"]) == ("a bent wire, or paper clip", "a photo of a cat")


def test_a_users_synonyms_count_and_cost_no_new_request(illusions, tmp_path):
    observer = Simulated(lambda _: "It is a Kätzchen.")
    assert run(illusions, observer, tmp_path / "a", limit=1)[0]["answer"] is None
    prompts = prompts_of(tmp_path, "[synonyms]\ncat = ['kätzchen']")
    [trial] = run(illusions, observer, tmp_path / "a", limit=1, prompts=prompts)
    assert (trial["answer"], len(observer.asked)) == ("cat", 1)
    assert scored(trial, RunFolder(tmp_path / "a").benchmark()) == trial


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[synonyms]\ncta = ['tabby']", "did you mean 'cat'"),
        ("[synonyms]\ncat = 'tabby'", "must be a list"),
        ("[synonyms]\ncat = ['pet']\ndog = ['Pet']", "names both cat and dog"),
        ("[synonyms]\ncat = ['dog']", "names both dog and cat"),
        ("[class_captions]\nowl = 'an owl'", "unknown class 'owl'"),
        ("[follow_up]\nshap = 'Well?'", "did you mean 'shape'"),
    ],
)
def test_a_synonym_or_caption_that_would_do_nothing_is_refused(illusions, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        asked(illusions, tmp_path / "run", prompts=prompts_of(tmp_path, text))
