import pytest
import torch
import transformers
from pytest import approx

from tests.evaluation import tiny_models
from tests.evaluation.runs import Simulated, run
from trompe.errors import InputError, TrompeError
from trompe.evaluation.observers import observer_named
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.trials import Request, Turn


@pytest.fixture(scope="module", params=[tiny_models.smolvlm, tiny_models.qwen])
def chat_model(request, tmp_path_factory):
    return tiny_models.save(request.param, tmp_path_factory.mktemp("chat"))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_models.save(tiny_models.siglip, tmp_path_factory.mktemp("encoder"))


def requests_of(data, out, **design):
    recorder = Simulated(lambda _: "")
    run(data, recorder, out, **design)
    return [question.request for question in recorder.asked]


def test_batched_replies_from_kept_features_equal_a_plain_generate(chat_model, slant, tmp_path):
    design = {"styles": ["technical", "everyday"], "shots": [0, 1], "limit": 3, "max_tokens": 6}
    observer = observer_named(f"hf:{chat_model}")
    chat, expected = observer.chat, []
    for request in requests_of(slant, tmp_path / "plain", **design):
        inputs = chat.inputs([request.turns])
        tokens = chat.model.generate(**inputs, max_new_tokens=6, do_sample=False)
        new = tokens[0, inputs["input_ids"].shape[1] :]
        expected.append(chat.processor.decode(new, skip_special_tokens=True).strip())
    encoded, tower = [], chat.model.get_encoder(modality="image")
    tower.register_forward_hook(lambda *_: encoded.append(1))
    trials = run(slant, observer, tmp_path / "run", **design)
    assert [trial["reply"] for trial in trials] == expected
    assert len(set(expected[::4])) > 1  # the image matters
    assert len(encoded) == 5 + 3 + 3  # digits, queries and examples


def test_likelihoods_equal_those_of_each_whole_conversation(chat_model, slant, tmp_path):
    [asked] = requests_of(slant, tmp_path, shots=[1], limit=1)
    options = ["5", "7 a", "7 b", "-4", "90"]
    chat = observer_named(f"hf:{chat_model}", batch=3).chat
    totals = []
    for option in options:
        inputs = chat.inputs([[*asked.turns, Turn(option)]])
        start = chat.inputs([asked.turns])["input_ids"].shape[1]
        with torch.no_grad():
            scores = chat.model(**inputs).logits[0].log_softmax(-1)
        tokens = inputs["input_ids"][0]
        totals.append(sum(scores[i - 1, tokens[i]] for i in range(start, start + len(option))))
    found = chat.likelihoods(Request(asked.turns, options=dict.fromkeys(options, "")))
    assert torch.tensor(list(found.values())).log().tolist() == approx(
        torch.stack(totals).log_softmax(0).tolist(), abs=1e-3
    )


def test_a_reply_that_never_ends_is_cut_off_and_one_that_ends_is_not(chat_model, slant, tmp_path):
    observer = observer_named(f"hf:{chat_model}")
    [request] = requests_of(slant, tmp_path, limit=1, max_tokens=2)
    head = observer.chat.model.get_output_embeddings()
    for token, truncated in ((40, True), (1, False)):
        forced = torch.nn.functional.one_hot(torch.tensor(token), 112)
        with head.register_forward_hook(lambda _, __, logits, f=forced: logits + 1e4 * f):
            assert observer.chat.say([request])[0].truncated == truncated


def test_a_local_model_is_graded_by_likelihoods_or_by_samples(chat_model, slant, tmp_path):
    design = {"tasks": ["graded"], "limit": 1, "max_tokens": 1}
    [trial] = run(slant, f"hf:{chat_model}", tmp_path, **design)
    assert len(trial["weights"]) == 37 and sum(trial["weights"].values()) == approx(1, abs=1e-4)
    assert trial["status"] == "ok"
    observer = observer_named(f"hf:{chat_model}", batch=4)
    [request] = requests_of(slant, tmp_path / "b", samples=10, temperature=5, **design)
    assert len({reply.reply for reply in observer.chat.say([request] * 10)}) > 2


def test_an_encoder_picks_the_caption_that_its_own_forward_pass_prefers(encoder, slant, tmp_path):
    trials = run(slant, f"clip:{encoder}", tmp_path / "a", tasks=["graded"], limit=3)
    model = transformers.AutoModel.from_pretrained(encoder)
    processor = transformers.AutoProcessor.from_pretrained(encoder)
    for trial, request in zip(trials, requests_of(slant, tmp_path / "b", limit=3), strict=True):
        captions, image = list(request.options.values()), request.turns[0].picture.open()
        inputs = processor(
            image, captions, padding="max_length", max_length=64, return_tensors="pt"
        )
        expected = model(**inputs).logits_per_image[0].softmax(0)
        assert list(trial["weights"].values()) == approx(expected.tolist(), abs=1e-5)
        assert trial["reply"] == list(request.options)[expected.argmax()]


def test_a_finished_run_loads_no_model_until_its_weights_change(illusions, tmp_path, monkeypatch):
    model = tiny_models.save(tiny_models.siglip, tmp_path / "encoder")
    first = run(illusions, f"clip:{model}", tmp_path / "run", limit=4)
    assert {trial["status"] for trial in first} == {"ok"}
    monkeypatch.setattr(Checkpoint, "model", lambda *_: pytest.fail("loaded"))
    assert run(illusions, f"clip:{model}", tmp_path / "run", limit=4) == first
    tiny_models.save(tiny_models.siglip, model, seed=1)
    with pytest.raises(pytest.fail.Exception):
        run(illusions, f"clip:{model}", tmp_path / "run", limit=4)
    assert str(tmp_path) not in (tmp_path / "run" / "run.json").read_text()


def test_the_wrong_kind_of_model_or_task_is_named(encoder, illusions, tmp_path):
    with pytest.raises(InputError, match="only picks one caption"):
        run(illusions, f"clip:{encoder}", tmp_path, shots=[1])
    with pytest.raises(InputError, match="clip: a contrastive encoder"):
        run(illusions, f"hf:{encoder}", tmp_path, limit=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"do_resise": False}, "did you mean 'do_resize'"), ({"do_resize": "no"}, "can't be 'no'")],
)
def test_a_mistyped_processor_option_is_not_ignored(encoder, illusions, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run(illusions, observer_named(f"clip:{encoder}", options=options), tmp_path, limit=1)


def test_running_out_of_memory_names_the_flag_to_lower(chat_model, slant, tmp_path):
    def overflow(*_):
        raise torch.OutOfMemoryError

    observer = observer_named(f"hf:{chat_model}")
    observer.chat.model.register_forward_hook(overflow)
    with pytest.raises(TrompeError, match="--batch 8; lower that"):
        run(slant, observer, tmp_path, limit=1)
