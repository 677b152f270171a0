import dataclasses
import subprocess
import sys
from functools import partial

import diffusers
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.generators.illusion import tiny_models
from tests.generators.illusion.tiny_models import load_ours
from trompe.errors import InputError, TrompeError
from trompe.generators.illusion.recipes.diffusion import (
    benchmark,
    denoiser,
    loading,
    random_models,
    stock,
    timing,
    tuning,
)
from trompe.generators.illusion.recipes.diffusion import models as models_module
from trompe.generators.illusion.recipes.diffusion import sampler as sampler_module
from trompe.generators.illusion.recipes.diffusion.sampler import Sampler
from trompe.generators.illusion.recipes.diffusion.sampling import SAMPLINGS, Sampling

SIZE = 64
BRIEF = Sampling(first_steps=2, second_steps=2)
ROWS = tiny_models.rows(3, SIZE)
TOLERANCE = 2

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


@pytest.fixture(autouse=True)
def one_thread():
    # On a busy machine, threads that wait for each other make tiny layers a hundred times slower.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def folders(tiny_folders):
    return tiny_folders


@pytest.fixture(scope="module")
def models(folders):
    return load_ours(folders)


def draw(models, rows, sampling=BRIEF):
    sampler = Sampler(models, sampling, rows[0]["mask"].width, rows=len(rows))
    return list(sampler.draw(*tiny_models.columns(rows)))


def gap(one, other):
    return np.abs(np.asarray(one, dtype=int) - np.asarray(other, dtype=int)).max()


def largest_gap(pictures, others):
    return max(gap(a.pixels, b.pixels) for a, b in zip(pictures, others, strict=True))


def assert_equal_to_stock(folders, rows, sampling):
    pictures = draw(load_ours(folders), rows, sampling)
    assert all(picture.fault is None and picture.pixels.std() > 10 for picture in pictures)
    pipeline = tiny_models.load_stock(folders, "cpu", torch.float32)
    images = [stock.reproduce(row, pipeline, **sampling.model_dump()) for row in rows]
    for picture, image in zip(pictures, images, strict=True):
        assert gap(picture.pixels, image) <= TOLERANCE
        # Rounding moves a few values. A small mistake, such as another resize filter, moves many.
        assert np.mean(picture.pixels != np.asarray(image)) < 0.01


def watch_batches(monkeypatch, *, fits=99, error=torch.OutOfMemoryError):
    """Record the width of each call to the networks, and fail those wider than `fits`."""
    widths, predict = [], sampler_module.predict

    def watched(unet, controlnet, latents, *rest):
        widths.append(len(latents))
        if len(latents) > fits:
            raise error
        return predict(unet, controlnet, latents, *rest)

    monkeypatch.setattr(sampler_module, "predict", watched)
    return widths


@pytest.mark.parametrize("recipe", SAMPLINGS)
def test_every_row_of_a_mixed_batch_equals_the_stock_pipelines(folders, recipe):
    assert_equal_to_stock(folders, ROWS, SAMPLINGS[recipe])


@pytest.mark.parametrize(
    "settings",
    [
        {"guidance": 1},
        {"second_steps": 5, "strength": 0.7, "guided_fraction": 0.4, "negative_prompt": ""},
    ],
)
def test_overridden_settings_equal_the_stock_pipelines(folders, settings):
    sampling = Sampling(**BRIEF.model_dump() | settings)
    assert_equal_to_stock(folders, ROWS[:2], sampling)


def test_latents_of_odd_size_and_the_bases_own_vae_equal_the_stock_pipelines(folders):
    without_vae = {role: folders[role] for role in ("base", "controlnet")}
    assert_equal_to_stock(without_vae, tiny_models.rows(2, 80), BRIEF)


def test_the_linear_projections_of_stable_diffusion_2_equal_the_stock_pipelines(tmp_path):
    unet = tiny_models.TINY.unet | {"use_linear_projection": True, "layers_per_block": 2}
    folders = tiny_models.save(
        tmp_path, architecture=dataclasses.replace(tiny_models.TINY, unet=unet)
    )
    assert_equal_to_stock(folders, ROWS[:2], BRIEF)


def test_noise_is_what_the_stock_pipelines_draw_from_one_generator(folders, models):
    row = ROWS[0]
    parts = tiny_models.load_stock(folders, "cpu", torch.float32).components
    parts["scheduler"] = diffusers.EulerDiscreteScheduler.from_config(random_models.SCHEDULER)
    shared = {
        "prompt": row["prompt"],
        "negative_prompt": BRIEF.negative_prompt,
        "num_inference_steps": 2,
        "controlnet_conditioning_scale": row["scale"],
        "generator": torch.Generator().manual_seed(row["seed"]),
    }
    first = diffusers.StableDiffusionControlNetPipeline(**parts)
    small = first(image=row["mask"], height=32, width=32, output_type="latent", **shared).images
    doubled = small.repeat_interleave(2, dim=2).repeat_interleave(2, dim=3)
    second = diffusers.StableDiffusionControlNetImg2ImgPipeline(**parts)
    (image,) = second(image=doubled, control_image=row["mask"], strength=1.0, **shared).images
    assert gap(draw(models, [row])[0].pixels, image) <= TOLERANCE


@pytest.mark.parametrize("column", ["mask", "prompt", "scale", "seed"])
def test_changing_one_column_changes_the_picture(models, column):
    one, other = draw(models, [ROWS[0], ROWS[0] | {column: ROWS[1][column]}])
    assert gap(one.pixels, other.pixels) > 5 * TOLERANCE


@pytest.mark.parametrize(("images", "method"), [(2, "Timed on whole images"), (None, "Estimated")])
def test_the_benchmark_finds_parity_also_in_half_precision(monkeypatch, images, method):
    monkeypatch.setattr(benchmark, "PAPER", BRIEF)
    monkeypatch.setattr(benchmark, "SAMPLINGS", {"paper": BRIEF})
    monkeypatch.setattr(loading, "best_dtype", lambda device: torch.float16)
    result = benchmark.compare_with_stock("tiny", size=32, images=images)
    assert result.ok and result.half_precision_distance > 0
    assert list(result.seconds) == ["stock", "paper"] and method in str(result)
    result.grey_levels["stock"] = 3
    assert "Parity FAILS" in str(result)


def test_an_estimate_from_four_steps_equals_the_time_of_whole_images(folders, models, monkeypatch):
    # On this clock, a step takes a second for each value of one layer, and decoding takes 1,000.
    clock, sampling = np.zeros(2), Sampling(first_steps=3, second_steps=5, guided_fraction=0.6)
    monkeypatch.setattr(timing, "_now", clock.copy)
    pipeline = benchmark.load_stock(folders, "cpu", torch.float32)

    def tick(seconds):
        clock[:] += seconds

    for nets, run in (
        (models, lambda sampling: draw(models, ROWS[:1], sampling)),
        (pipeline, lambda sampling: stock.reproduce(ROWS[0], pipeline, **sampling.model_dump())),
    ):
        with (
            nets.unet.conv_act.register_forward_hook(lambda _, __, out: tick(out.numel())),
            nets.vae.decoder.register_forward_hook(lambda *_: tick(1000)),
        ):
            estimate = timing.estimated(run, nets, {"mine": sampling}, SIZE)["mine"]
            assert estimate.tolist() == timing.timed(partial(run, sampling)).tolist()
            assert estimate[0] > 1000


def test_a_diffusers_whose_blocks_do_something_new_is_refused_on_loading(folders, monkeypatch):
    block = diffusers.models.attention.BasicTransformerBlock
    forward = block.forward
    monkeypatch.setattr(block, "forward", lambda *args, **more: 1.05 * forward(*args, **more))
    loading.release()
    with pytest.raises(TrompeError, match=r"does not match diffusers .*one step differs by"):
        load_ours(folders)


def test_a_layer_that_diffusers_no_longer_has_is_explained(folders, monkeypatch):
    monkeypatch.setattr(denoiser, "_embed_time", lambda net, *_: net.renamed_layer)
    loading.release()
    with pytest.raises(TrompeError, match=r"does not match diffusers .*renamed_layer"):
        load_ours(folders)


@pytest.mark.parametrize(
    "setting", [{"controlnet_conditioning_channel_order": "bgr"}, {"global_pool_conditions": True}]
)
def test_a_controlnet_that_our_denoiser_would_misread_is_refused(folders, tmp_path, setting):
    diffusers.ControlNetModel.from_pretrained(folders["controlnet"], **setting).save_pretrained(
        tmp_path
    )
    with pytest.raises(TrompeError, match='recipe = "pipeline"'):
        load_ours(folders | {"controlnet": tmp_path})


def test_pictures_are_yielded_before_the_next_batch_is_drawn(models, monkeypatch):
    widths = watch_batches(monkeypatch)
    sampler = Sampler(models, BRIEF, SIZE, rows=3)
    sampler.batch = 2
    pictures = sampler.draw(*tiny_models.columns(ROWS))
    next(pictures), next(pictures)
    assert set(widths) == {2}
    assert len(list(pictures)) == 1


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")]
)
def test_running_out_of_memory_halves_the_batch_and_changes_no_picture(models, monkeypatch, error):
    rows = tiny_models.rows(8, SIZE)
    expected = draw(models, rows)
    widths = watch_batches(monkeypatch, fits=3, error=error)
    assert largest_gap(draw(models, rows), expected) <= TOLERANCE
    assert widths[:2] == [8, 4]
    assert set(widths[2:]) == {2}


def test_running_out_of_memory_on_one_image_is_explained(models, monkeypatch):
    watch_batches(monkeypatch, fits=0)
    with pytest.raises(TrompeError, match="lower size"):
        draw(models, ROWS)


def test_other_errors_are_not_taken_for_lack_of_memory(models, monkeypatch):
    watch_batches(monkeypatch, fits=1, error=RuntimeError("device lost"))
    with pytest.raises(RuntimeError, match="device lost"):
        draw(models, ROWS)


@pytest.mark.filterwarnings("ignore")
def test_a_pass_compiles_to_one_graph_and_a_short_last_batch_is_not_compiled(
    folders, models, monkeypatch, caplog
):
    sampling = Sampling(first_steps=1, second_steps=3)
    expected, graphs = draw(models, ROWS, sampling), []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    # As on a GPU, the weights are not packed.
    monkeypatch.setattr(models_module, "pack_for_cpu", lambda net: None)
    loading.release()
    second_pass = len(ROWS) * sampling.passes(SIZE)[1].tflop(guided=True)
    monkeypatch.setattr(tuning, "repays_compiling", lambda _, tflop: tflop == second_pass)
    monkeypatch.setattr(tuning, "batch_size", lambda *_: 2)
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend, fullgraph=True))
    assert largest_gap(draw(load_ours(folders), ROWS, sampling), expected) <= TOLERANCE
    assert len(graphs) == 1 and "torch.compile failed" not in caplog.text
    loading.release()


def test_a_host_that_cannot_compile_draws_the_same_pictures_and_says_so(
    models, monkeypatch, caplog
):
    expected, attempts = draw(models, ROWS), []

    def no_compiler(*arguments):
        attempts.append(arguments)
        raise RuntimeError("no working compiler")

    monkeypatch.setattr(tuning, "repays_compiling", lambda *_: True)
    monkeypatch.setattr(torch, "compile", lambda *_, **__: no_compiler)
    assert largest_gap(draw(models, ROWS), expected) == 0
    assert len(attempts) == len(BRIEF.passes(SIZE))
    assert "goes on without it: no working compiler" in caplog.text


def test_a_row_that_goes_nan_is_faulted_and_spares_its_batch(models):
    pictures = draw(models, [ROWS[0], ROWS[1] | {"scale": float("inf")}, ROWS[2]])
    assert [picture.fault for picture in pictures] == [None, "NaN", None]


def test_a_black_picture_is_faulted(folders, models):
    vae = diffusers.AutoencoderKL.from_pretrained(folders["vae"])
    torch.nn.init.constant_(vae.decoder.conv_out.bias, -100)
    (picture,) = draw(dataclasses.replace(models, vae=vae), ROWS[:1])
    assert picture.fault == "all black"


@pytest.mark.parametrize(
    ("flags", "screen", "fault"),
    [
        ("everything", True, "flagged by the safety checker"),
        ("everything", False, None),
        ("nothing", True, None),
    ],
)
def test_the_safety_checker_faults_a_picture_and_leaves_its_pixels(
    tmp_path, models, flags, screen, fault
):
    screened = draw(load_ours(tiny_models.save(tmp_path, flags=flags), screen=screen), ROWS[:1])
    assert screened[0].fault == fault
    assert largest_gap(screened, draw(models, ROWS[:1])) == 0


def test_a_process_holds_only_the_last_set_of_models(folders):
    first = load_ours(folders)
    assert load_ours(folders) is first
    load_ours(folders, screen=True)
    assert load_ours(folders) is not first


@pytest.mark.parametrize("part", ["unet", "text_encoder"])
@pytest.mark.parametrize("damage", ["cut short", "a layer missing"])
def test_damaged_weights_are_refused_by_folder(tmp_path, part, damage):
    folders = tiny_models.save(tmp_path)
    (file,) = (folders["base"] / part).glob("*.safetensors")
    if damage == "cut short":
        file.write_bytes(file.read_bytes()[:-100])
    else:
        save_file({k: v.clone() for k, v in list(load_file(file).items())[1:]}, file)
    with pytest.raises(InputError, match=f"{part} are damaged"):
        load_ours(folders)


def test_loading_and_drawing_print_nothing(tmp_path):
    script = f"""
from pathlib import Path
import numpy as np
import torch
torch.set_num_threads(1)
from trompe.generators.illusion.recipes.diffusion import models, sampler, sampling
from trompe.generators.sources import Source
sources = {{role: Source("", Path({str(tmp_path)!r}, role)) for role in ("base", "controlnet")}}
drawer = sampler.Sampler(models.load(sources, screen=True), sampling.SAMPLINGS["fast"], 32, rows=1)
print(next(drawer.draw(["Ocean"], [np.zeros((32, 32), np.uint8)], [1.0], [1])).fault)
"""
    tiny_models.save(tmp_path, flags="everything")
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("flagged by the safety checker\n", "")
