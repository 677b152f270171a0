"""The recipe `pipeline` beside stock diffusers, on tiny random models of three families."""

import json
import shutil

import diffusers
import numpy as np
import pytest
import torch
import transformers
from peft import LoraConfig, get_peft_model_state_dict
from PIL import Image
from safetensors.torch import save_file

import trompe
from tests.generators.illusion import tiny_models
from tests.generators.illusion.silhouettes import pixels
from tests.small import record, rows
from trompe import InputError
from trompe.generators.illusion.recipes.diffusion import loading, random_models

SIZE = 64
LORA = "pytorch_lora_weights.safetensors"

pytestmark = pytest.mark.filterwarnings("ignore")


def build(out, model, recipe=None, **settings):
    recipe = {"kind": "pipeline", "steps": 3, "guidance": 4} | (recipe or {})
    defaults = {"workers": 0, "size": SIZE, "limit": 2, "safety_checker": False}
    return trompe.build("IN", out=out, model=model, recipe=recipe, **defaults | settings)


def gaps(data, pipeline, mask_as="image"):
    """The largest difference of each row from what the pipeline draws, in grey levels."""
    found = []
    for row in rows(data, "IN"):
        (image,) = pipeline(
            prompt=row["prompt"],
            negative_prompt="low quality",
            num_inference_steps=3,
            guidance_scale=4,
            controlnet_conditioning_scale=row["scale"],
            height=SIZE,
            width=SIZE,
            generator=torch.Generator().manual_seed(row["seed"]),
            **{mask_as: Image.fromarray(pixels(row["mask"])).convert("RGB")},
        ).images
        assert np.std(image) > 10
        found.append(np.abs(pixels(row["image"]) - np.asarray(image, int)).max())
    return found


def text_parts(folders):
    base = folders["base"]
    config = transformers.CLIPTextConfig.from_pretrained(base / "text_encoder", projection_dim=16)
    tokenizer = transformers.CLIPTokenizer.from_pretrained(base / "tokenizer")
    return tokenizer, transformers.CLIPTextModelWithProjection(config)


def saved(folder, base, controlnet, **options):
    base.save_pretrained(folder / "base", **options)
    controlnet.save_pretrained(folder / "controlnet")
    return {"base": folder / "base", "controlnet": folder / "controlnet", "vae": "base"}


@pytest.fixture(scope="module")
def sdxl(tiny_folders, tmp_path_factory):
    torch.manual_seed(0)
    tokenizer, encoder = text_parts(tiny_folders)
    unet = diffusers.UNet2DConditionModel(
        **tiny_models.TINY.unet,
        cross_attention_dim=32,
        addition_embed_type="text_time",
        addition_time_embed_dim=8,
        projection_class_embeddings_input_dim=6 * 8 + 16,
    )
    vae = diffusers.AutoencoderKL.from_pretrained(tiny_folders["vae"])
    vae.register_to_config(scaling_factor=0.13025)
    base = diffusers.StableDiffusionXLPipeline(
        vae=vae,
        text_encoder=transformers.CLIPTextModel(encoder.config),
        text_encoder_2=encoder,
        tokenizer=tokenizer,
        tokenizer_2=tokenizer,
        unet=unet,
        scheduler=diffusers.EulerAncestralDiscreteScheduler.from_config(random_models.SCHEDULER),
    )
    controlnet = random_models.controlnet_for(unet, tiny_models.TINY.mask_channels)
    return saved(tmp_path_factory.mktemp("sdxl"), base, controlnet)


def stock_sdxl(model):
    controlnet = diffusers.ControlNetModel.from_pretrained(model["controlnet"])
    kind = diffusers.StableDiffusionXLControlNetPipeline
    return kind.from_pretrained(model["base"], controlnet=controlnet, add_watermarker=False)


def test_stable_diffusion_1_equals_stock_and_is_screened(tiny_folders, tmp_path):
    data = build(tmp_path, tiny_folders, safety_checker=True)
    assert max(gaps(data, tiny_models.load_stock(tiny_folders, "cpu", torch.float32))) == 0
    card = (data / "README.md").read_text()
    assert "Every image passed" in card and "quality of its images has not been checked" in card


def test_sdxl_with_a_lora_equals_stock(sdxl, tmp_path):
    unet = stock_sdxl(sdxl).unet
    unet.add_adapter(LoraConfig(r=4, target_modules=["to_v", "conv1"], init_lora_weights=False))
    diffusers.StableDiffusionXLPipeline.save_lora_weights(
        tmp_path / "lora", unet_lora_layers=get_peft_model_state_dict(unet)
    )
    data = build(tmp_path / "data", sdxl | {"lora": tmp_path / "lora"}, {"lora_scale": 0.5})
    assert list(record(data, "IN")["recipe"]["models"]) == ["base", "controlnet", "lora"]
    pipeline = stock_sdxl(sdxl)
    assert min(gaps(data, pipeline)) > 1
    pipeline.load_lora_weights(tmp_path / "lora", adapter_name="mine")
    pipeline.set_adapters("mine", 0.5)
    assert max(gaps(data, pipeline)) == 0


def test_a_transformer_in_shards_equals_stock(tiny_folders, tmp_path):
    torch.manual_seed(0)
    tokenizer, encoder = text_parts(tiny_folders)
    shape = {
        "sample_size": 8,
        "patch_size": 1,
        "in_channels": 4,
        "out_channels": 4,
        "attention_head_dim": 8,
        "num_attention_heads": 2,
        "joint_attention_dim": 32,
        "caption_projection_dim": 16,
        "pooled_projection_dim": 32,
    }
    vae = diffusers.AutoencoderKL.from_pretrained(tiny_folders["vae"])
    vae.register_to_config(shift_factor=0.06)
    base = diffusers.StableDiffusion3Pipeline(
        transformer=diffusers.SD3Transformer2DModel(num_layers=2, **shape),
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        vae=vae,
        **dict.fromkeys(("text_encoder", "text_encoder_2"), encoder),
        **dict.fromkeys(("tokenizer", "tokenizer_2"), tokenizer),
        **dict.fromkeys(("text_encoder_3", "tokenizer_3")),
    )
    controlnet = diffusers.SD3ControlNetModel(num_layers=1, **shape)
    model = saved(tmp_path, base, controlnet, max_shard_size="100KB")
    assert list(model["base"].glob("*/*.index.json"))
    kind = diffusers.StableDiffusion3ControlNetPipeline
    stock = kind(**base.components, controlnet=controlnet)
    assert max(gaps(build(tmp_path / "data", model, limit=1), stock, "control_image")) == 0


def test_a_seed_gives_the_same_picture_in_half_precision(sdxl, tmp_path, monkeypatch):
    data = build(tmp_path, sdxl, limit=1)
    monkeypatch.setattr(loading, "best_dtype", lambda device: torch.float16)
    (found,) = trompe.verify(data, regenerate=1, model=sdxl).redrawn
    assert found.outcome == "within rounding"


def test_models_and_settings_that_do_not_go_together_are_refused(sdxl, tiny_folders, tmp_path):
    out = tmp_path / "data"
    with pytest.raises(InputError, match='set recipe = "pipeline"'):
        trompe.build("IN", out=out, model=sdxl, safety_checker=False)
    with pytest.raises(InputError, match=r"model\.lora has no effect on the recipe paper"):
        trompe.build("IN", out=out, model={"lora": tmp_path})
    with pytest.raises(InputError, match=r"model\.vae does not fit"):
        build(out, sdxl | {"vae": tiny_folders["vae"]})
    with pytest.raises(InputError, match=r"model\.controlnet does not fit"):
        build(out, sdxl | {"controlnet": tiny_folders["controlnet"]})
    with pytest.raises(InputError, match=r"lora_scale has no effect without model\.lora"):
        build(out, sdxl, {"lora_scale": 0.5})
    (tmp_path / "lora").mkdir()
    save_file({"transformer.to_q.lora_A.weight": torch.ones(4, 4)}, tmp_path / "lora" / LORA)
    with pytest.raises(InputError, match=r"LoRA .* does not fit"):
        build(out, sdxl | {"lora": tmp_path / "lora"})


def test_a_part_that_names_its_own_code_is_refused(sdxl, tmp_path):
    base = shutil.copytree(sdxl["base"], tmp_path / "base")
    (base / "unet/mine.py").write_text("raise SystemExit")
    index = json.loads((base / "model_index.json").read_text()) | {"unet": ["mine", "MyUNet"]}
    (base / "model_index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="runs no code from a model"):
        build(tmp_path / "data", sdxl | {"base": base})
