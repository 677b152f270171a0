"""The published remedies: an image that is sent small, and one that is sent at four scales."""

import numpy as np
import pytest
from PIL import Image
from pytest import approx

import trompe
from tests.evaluation import tiny_models
from tests.evaluation.runs import run
from tests.evaluation.server import images_in
from trompe.evaluation.observers import observer_named
from trompe.evaluation.pictures import Picture, View, encoded
from trompe.evaluation.trials import Request, Turn

MULTISCALE = View.named("multiscale")


def waves(*cycles):
    """Vertical gratings of these many cycles across 1000 px, added up."""
    phase = 2 * np.pi * np.arange(1000) / 1000
    row = 128 + sum(30 * np.cos(count * phase) for count in cycles)
    content = encoded(Image.fromarray(np.tile(row.round().astype(np.uint8), (1000, 1))))
    return Picture.of(lambda: content)


def test_a_small_image_is_not_enlarged_again():
    assert View.named("small:40").of(Image.new("RGB", (512, 256))).size == (40, 20)


def test_each_multiscale_copy_keeps_its_own_band_at_full_contrast_on_a_white_page():
    picture = waves(8, 18, 35, 70)
    original, *copies = (np.asarray(part.open()) for part in picture.seen(MULTISCALE).parts())
    assert (original == np.asarray(picture.open())).all()
    for page, side, kept in zip(copies, (100, 200, 400), ([8], [8, 18], [8, 18, 35]), strict=True):
        inside = slice(500 - side // 2, 500 + side // 2)
        row = page[500, inside, 0].astype(float)
        strengths = np.abs(np.fft.rfft(row - row.mean()))
        assert np.flatnonzero(strengths > strengths.max() / 10).tolist() == kept
        assert np.ptp(row) > 240
        assert page.shape == original.shape and page[: inside.start].min() == 255


def test_an_even_image_gains_no_pattern_from_the_stretching():
    for part in MULTISCALE.parts():
        assert np.unique(part.of(Image.new("RGB", (90, 70), (77, 77, 77)))).tolist() == [77]


def test_a_server_gets_all_four_images_in_one_request(slant, server, tmp_path):
    observer = observer_named("openai:model", base_url=server.url)
    run(slant, observer, tmp_path, views=["multiscale", "small:8"], limit=1)
    sizes = sorted([image.width for image in images_in(request)] for request in server.requests)
    assert sizes == [[8], [16] * 4]


def test_a_function_gets_all_four_images_of_the_query_and_of_each_example(slant):
    calls = []

    def model(prompt, images):
        calls.append((prompt.count("[Image "), len(images)))
        return "30"

    trompe.evaluate(slant, model=model, view="multiscale", shots=[0, 1], limit=1)
    assert sorted(calls[-2:]) == [(0, 4), (8, 8)]


@pytest.mark.parametrize("build", [tiny_models.smolvlm, tiny_models.qwen])
def test_a_chat_model_gets_the_tokens_of_all_four_images(build, tmp_path):
    chat = observer_named(f"hf:{tiny_models.save(build, tmp_path)}").chat
    turns = [Turn("?", waves(8).seen(MULTISCALE))]
    one, four = chat.inputs([[Turn("?", waves(8))]]), chat.inputs([turns])
    assert (four["input_ids"] == 2).sum() == 4 * (one["input_ids"] == 2).sum()
    cached, plain = (chat.model(**inputs).logits[0, -1] for inputs in (chat.encoded([turns]), four))
    assert cached.tolist() == approx(plain.tolist(), abs=1e-3)


def test_an_encoder_answers_from_the_mean_of_the_four_embeddings(tmp_path):
    observer = observer_named(f"clip:{tiny_models.save(tiny_models.siglip, tmp_path)}")
    picture, options = waves(2).seen(MULTISCALE), {"a": "a", "b": "bbb"}
    [(_, reply)] = observer.reply([Request((Turn("", picture),), options=options, graded=True)])
    model, processor = observer.loaded
    images = [part.open() for part in picture.parts()]
    each = model.get_image_features(**processor(images=images, return_tensors="pt")).pooler_output
    mean = (each / each.norm(dim=1, keepdim=True)).mean(0)
    cosines = observer.embed_texts(["a", "bbb"]).clone() @ (mean / mean.norm())
    expected = (model.logit_scale.exp() * cosines).softmax(0).tolist()
    assert list(reply.weights.values()) == approx(expected, abs=1e-4)
