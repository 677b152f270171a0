from dataclasses import replace
from functools import cache

import pytest
import torch
import transformers
from pytest import approx

from tests.evaluation import tiny_models
from tests.evaluation.runs import Simulated, run
from tests.machines import stub_nvidia_smi
from trompe.errors import InputError, TrompeError
from trompe.evaluation.observers import checkpoints, observer_named
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.pictures import digit_picture
from trompe.evaluation.scoring.text import without_thoughts
from trompe.evaluation.trials import Reply, Request, Turn


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The folder of a tiny model, by its name."""
    return cache(
        lambda name: tiny_models.save(getattr(tiny_models, name), tmp_path_factory.mktemp(name))
    )


@pytest.fixture(scope="module")
def chat_model(saved):
    return saved("smolvlm")


@pytest.fixture(scope="module")
def encoder(saved):
    return saved("siglip")


def requests_of(data, out, **design):
    recorder = Simulated(lambda _: "")
    run(data, recorder, out, **design)
    return [question.request for question in recorder.asked]


@pytest.mark.parametrize(
    ("family", "passes"),
    # Cached, the tower sees 5 digits, 3 queries and 3 examples. Plain pixels take a pass a batch.
    [("smolvlm", 5 + 3 + 3), ("qwen", 5 + 3 + 3), ("onevision", 5 + 3 + 1), ("llama", 3)],
)
def test_batched_replies_equal_a_plain_generate(saved, family, passes, slant, tmp_path):
    design = {"styles": ["technical", "everyday"], "shots": [0, 1], "limit": 3, "max_tokens": 6}
    observer = observer_named(f"hf:{saved(family)}")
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
    assert len(encoded) == passes


@pytest.mark.parametrize("family", ["smolvlm", "qwen", "onevision", "llama"])
def test_likelihoods_equal_those_of_each_whole_conversation(saved, family, slant, tmp_path):
    [asked] = requests_of(slant, tmp_path, shots=[1], limit=1)
    options = ["5", "7 a", "7 b", "-4", "90"]
    chat = observer_named(f"hf:{saved(family)}", batch=3).chat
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


def scripted(chat, *replies):
    """Makes each row of a batch say its text. Returns a list that grows by one at every step."""
    scripts = [chat.processor.tokenizer(reply)["input_ids"] for reply in replies]
    steps = []

    def force(_, __, logits):
        tokens = torch.tensor([script[len(steps) % len(script)] for script in scripts])
        steps.append(1)
        return logits + 1e4 * torch.nn.functional.one_hot(tokens, 112)[:, None]

    chat.model.get_output_embeddings().register_forward_hook(force)
    return steps


QUESTION = Request((Turn("How slanted?", digit_picture("1")),))
THOUGHT = f"<think>{'Is it 20? ' * 10}</think>"


def test_only_a_reply_that_thinks_gets_more_than_the_usual_tokens(saved):
    observer = observer_named(f"hf:{saved('thinker')}", options={"enable_thinking": False})
    observer.chat.processor.tokenizer.pad_token = "<end>"  # padding must not pass for an end
    steps = scripted(observer.chat, f"{THOUGHT}45<end>", "la", f"{THOUGHT}{'la' * 200}")
    thoughtful, endless, both = dict(observer.reply([QUESTION] * 3)).values()
    assert thoughtful == Reply(f"{THOUGHT}45")
    assert endless == Reply("la" * 32, truncated=True)
    assert both.truncated and len(steps) == 3 * 64
    assert "thinks first" in observer.adjustments["thinking"]


def test_a_model_that_does_not_think_stops_where_it_always_did(chat_model):
    observer = observer_named(f"hf:{chat_model}")
    steps = scripted(observer.chat, "la")
    assert next(observer.reply([QUESTION]))[1].truncated
    assert len(steps) == 64 and not observer.adjustments


@pytest.mark.parametrize(
    ("options", "max_tokens", "said"),
    [({}, None, "45"), ({}, 70, 70), ({"enable_thinking": False}, None, 64)],
)
def test_a_thought_that_the_template_opens_has_room_unless_the_user_says_otherwise(
    saved, options, max_tokens, said
):
    chat = observer_named(f"hf:{saved('thinker')}", options=options).chat
    scripted(chat, f"{'x' * 100}</think>45<end>")
    [reply] = chat.say([replace(QUESTION, max_tokens=max_tokens)])
    assert (len(reply.reply) if reply.truncated else without_thoughts(reply.said)) == said


def test_a_thought_that_the_model_never_closes_is_no_answer(saved):
    chat = observer_named(f"hf:{saved('thinker')}").chat
    scripted(chat, "The dots are denser on the left, so it could be 20 degrees.<end>")
    assert chat.say([QUESTION])[0].said == ""


@pytest.mark.parametrize("opened_by_template", [True, False])
def test_a_thinking_model_is_graded_by_samples(saved, opened_by_template):
    options = {"enable_thinking": opened_by_template}
    observer = observer_named(f"hf:{saved('thinker')}", batch=10, options=options)
    steps = scripted(observer.chat, "<think></think>45<end>")
    observer.chat.model.register_forward_pre_hook(
        lambda _, __, given: steps.clear() if given["input_ids"].shape[1] > 1 else None,
        with_kwargs=True,
    )
    [(_, reply)] = observer.reply([replace(QUESTION, graded=True, options={"7": "", "8": ""})])
    assert reply.weights == {"<think></think>45": 1}
    assert "10 samples" in observer.adjustments["samples"]


@pytest.mark.parametrize(
    ("family", "value", "message"),
    [("smolvlm", False, "has no enable_thinking"), ("thinker", "no", "has no effect")],
)
def test_a_switch_for_thinking_that_would_do_nothing_is_refused(saved, family, value, message):
    with pytest.raises(InputError, match=message):
        Checkpoint.find(str(saved(family))).processor({"enable_thinking": value})


def test_only_a_chat_model_is_spread_over_gpus(encoder, monkeypatch):
    gpu, maps = torch.device("cuda", 0), []
    monkeypatch.setattr(checkpoints, "torch_device", lambda: gpu)
    monkeypatch.setattr(
        Checkpoint, "_load", lambda *_, **how: maps.append(how["device_map"]) or torch.nn.Module()
    )
    for auto_class in ("AutoModel", "AutoModelForImageTextToText"):
        Checkpoint.find(str(encoder)).model(auto_class)
    assert maps == [gpu, "auto"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch can use this machine's GPU")
def test_a_gpu_that_torch_cannot_use_is_named_before_any_weights_load(
    chat_model, slant, tmp_path, monkeypatch
):
    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla V100")
    with pytest.raises(TrompeError, match=r"can't use GPU 0 \(Tesla V100\)"):
        run(slant, f"hf:{chat_model}", tmp_path / "run", limit=1)
