"""Pinning and downloading models, through the real client and a Hub on loopback."""

import hashlib
import json
import shutil

import pytest
from huggingface_hub import constants

import trompe
from tests.small import contents, record
from trompe.cli import main
from trompe.errors import InputError, TrompeError
from trompe.generators.illusion.settings import STANDARD_CHECKER
from trompe.spec import read_subset

UNET = "unet/diffusion_pytorch_model.safetensors"
IDS = {role: f"lab/{role}" for role in ("base", "controlnet", "vae")}


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def pinned(model, **settings):
    return read_subset("IN", None, {"model": model, **settings}).pinned()


def downloads(hub):
    return {path for route, path in hub.requests if route == "download"}


@pytest.fixture
def folders(tiny_folders, tmp_path):
    return {role: shutil.copytree(path, tmp_path / role) for role, path in tiny_folders.items()}


@pytest.fixture
def hub(empty_hub, tiny_folders):
    for role, folder in tiny_folders.items():
        empty_hub.add(IDS[role], contents(folder))
    return empty_hub


def test_revisions_are_resolved_once_kept_on_resume_and_fetched_for_offline_use(
    hub, tmp_path, monkeypatch
):
    def build(out, limit):
        recipe = {"first_steps": 1, "second_steps": 1}
        trompe.build("IN", out=out, model=IDS, limit=limit, workers=0, size=32, recipe=recipe)

    old = hub.repos["lab/base"].commits[-1].id
    main(["fetch", "IN", "LOGO", *(f"--set=model.{role}={name}" for role, name in IDS.items())])
    assert hub.count("info") == 3
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    build(tmp_path / "data", limit=1)

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    new = hub.repos["lab/base"].commit("retrain", {"notes.txt": b"new"}).id
    hub.requests.clear()
    build(tmp_path / "data", limit=2)
    trompe.build(tmp_path / "data", out=tmp_path / "copy", workers=0)
    assert hub.requests == []
    assert record(tmp_path / "data", "IN")["recipe"]["models"]["base"] == f"lab/base#{old}"
    assert record(tmp_path / "copy", "IN")["recipe"]["models"]["base"] == f"lab/base#{old}"
    assert pinned(IDS).models()["base"] == f"lab/base#{new}"
    assert pinned(IDS | {"base": f"lab/base@{old}"}).models()["base"].endswith(old)


def test_only_the_files_that_will_be_used_are_downloaded(hub):
    for name in IDS.values():
        twins = [
            file.replace(".safetensors", end)
            for file in hub.files(name)
            for end in (".fp16.safetensors", ".bin")
            if file.endswith(".safetensors")
        ]
        extras = ["all.safetensors", "pipeline.py", "v2/config.json", *twins]
        hub.repos[name].commit("add", dict.fromkeys(extras, b"unused"))
    subset = pinned(IDS, safety_checker=False)
    configs = downloads(hub)
    assert all(name.endswith(".json") and "v2" not in name for name in configs)
    subset.fetch()
    weights = {UNET, "text_encoder/model.safetensors", "diffusion_pytorch_model.safetensors"}
    assert downloads(hub) - configs == weights


def test_weights_that_were_never_fetched_are_missed_offline(hub, monkeypatch):
    subset = pinned(IDS)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(TrompeError, match=r"lacks files of the model lab/base.*trompe fetch"):
        subset.fetch()


def test_the_cached_models_are_listed_without_the_network(hub):
    def cached():
        hub.requests.clear()
        found = read_subset("IN", None, {"model": IDS}).generator.cached_models()
        assert hub.requests == []
        return found

    assert cached() == dict.fromkeys([*IDS.values(), STANDARD_CHECKER], False)
    subset = pinned(IDS)
    assert cached() == dict.fromkeys(IDS.values(), False)
    subset.fetch()
    assert cached() == dict.fromkeys(IDS.values(), True)


def test_a_shard_index_that_leads_to_other_files_is_refused(folders):
    (folders["base"] / UNET).rename(folders["base"] / "unet/weights.bin")
    index = {"weight_map": {"conv_in.weight": "weights.bin"}}
    (folders["base"] / f"{UNET}.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="could load other weights"):
        pinned(folders)


def test_a_model_without_safetensors_is_refused(hub, folders):
    hub.repos["lab/base"].commit("pickle", {UNET: None, "unet/diffusion_pytorch_model.bin": b"0"})
    (folders["base"] / UNET).rename(folders["base"] / "unet/diffusion_pytorch_model.bin")
    for model in (IDS, folders):
        with pytest.raises(InputError, match=f"has no {UNET}"):
            pinned(model).fetch()


def test_a_folders_digest_is_that_of_the_files_that_are_used(folders):
    digest = hashlib.sha256()
    for name, content in sorted(contents(folders["base"]).items()):
        digest.update(name.encode() + hashlib.sha256(content).digest())
    (folders["base"] / "notes.txt").write_text("unused")
    assert pinned(folders).models()["base"] == f"(a local folder)#sha256:{digest.hexdigest()}"


@pytest.mark.parametrize(
    ("file", "changes", "words"),
    [
        ("base/text_encoder/config.json", {"auto_map": {"AutoModel": "my.Model"}}, "auto_map"),
        ("base/text_encoder/config.json", {"transformers_weights": "a.bin"}, "other code"),
        (
            "base/safety_checker/config.json",
            {"vision_config": {"_attn_implementation": "lab/kernel"}},
            "other code",
        ),
        ("base/unet/config.json", {"addition_embed_type": "text_time"}, "cannot be the unet"),
        ("controlnet/config.json", {"_class_name": "AutoencoderKL"}, "cannot be the controlnet"),
        ("controlnet/config.json", {"cross_attention_dim": 1024}, "does not fit"),
        ("base/model_index.json", {"unet": [None, None]}, "has no unet"),
    ],
)
def test_a_config_that_names_code_or_does_not_fit_is_refused(
    folders, tmp_path, file, changes, words
):
    edit(tmp_path / file, **changes)
    with pytest.raises(InputError, match=words):
        pinned(folders)


def test_a_base_without_a_vae_needs_a_separate_one(folders):
    edit(folders["base"] / "model_index.json", vae=[None, None])
    assert pinned(folders).models().keys() == IDS.keys()
    with pytest.raises(InputError, match="no VAE of its own"):
        pinned(folders | {"vae": "base"})


def test_a_prompt_may_fill_the_text_encoder_and_no_more(tiny_folders):
    pinned(tiny_folders, scenes={"prompt": "x" * 75})
    with pytest.raises(InputError, match="by 1 of its tokens"):
        pinned(tiny_folders, scenes={"prompt": "x" * 76})


def test_a_tokenizer_without_a_vocabulary_is_refused(folders):
    (folders["base"] / "tokenizer/tokenizer.json").unlink()
    with pytest.raises(InputError, match="has no vocabulary"):
        pinned(folders)
