"""What a spec or an upload from a client may and may not do."""

import pytest

from tests.service.server import illusion, polygon, slant, submit, upload
from trompe.service.config import Config, Limits
from trompe.service.errors import redacted


def refused(client, spec, status=422):
    answers = [client.post(path, json=spec) for path in ("/api/builds", "/api/preview")]
    assert [answer.status_code for answer in answers] == [status, status], answers[0].text
    assert "a root" not in answers[0].text
    return answers[0].json()["detail"]


@pytest.mark.parametrize("absolute", [True, False])
def test_a_spec_cant_read_a_server_path(client, absolute):
    root = client.service.config.root
    files = {"a.png": polygon(3), "a.txt": b"a secret", "a.csv": b"u,v\n0,0\n"}
    for name, content in files.items():
        (root / name).write_bytes(content)
    folder = str(root) if absolute else "../.."
    for spec in (
        illusion(masks=folder),
        illusion(masks=[f"{folder}/a.png"]),
        illusion(masks=[{"label": "a", "name": "a", "file": f"{folder}/a.png"}]),
        illusion(scenes=f"{folder}/a.txt"),
        slant(texture=[{"kind": "image", "file": f"{folder}/a.png"}]),
        slant(texture={"kind": "dots", "centers": f"{folder}/a.csv"}),
    ):
        assert "lies outside" in refused(client, spec)


def test_a_slip_in_the_json_is_placed(client):
    headers = {"Content-Type": "application/json"}
    answer = client.post("/api/builds", content='{"seed": 7,,}', headers=headers)
    assert answer.json()["detail"].startswith("The body is not JSON at character 11")


def test_a_string_is_never_taken_for_the_path_of_a_spec(client, tmp_path):
    (tmp_path / "spec.toml").write_text("[subsets.slant]")
    assert "JSON object" in refused(client, str(tmp_path / "spec.toml"))
    assert "preset" in refused(client, {"subsets": {"a": {"preset": f"{tmp_path}/spec"}}})


def test_a_spec_cant_say_where_to_write(client):
    assert "a subset's name" in refused(client, {"subsets": {"../up": {"preset": "slant"}}})
    assert "unknown key 'out'" in refused(client, slant() | {"out": "elsewhere"})


@pytest.mark.parametrize(
    "name", ["..%2F..%2Fup.png", "%2Fup.png", "a/b/c.png", ".a.png", "a%00.png", "é" * 120 + ".png"]
)
def test_an_upload_cant_say_where_to_write(client, name):
    before = sorted(client.service.config.root.rglob("*"))
    assert client.put(f"/api/uploads/{name}", content=polygon(3)).status_code == 422
    assert sorted(client.service.config.root.rglob("*")) == before


def test_uploads_are_labelled_by_name_or_folder_and_cant_be_gathered_wholesale(client):
    masks = [upload(client, "tri.png", polygon(3)), upload(client, "box/one.png", polygon(4))]
    [subset] = client.service.validator.read(illusion(masks=masks))
    assert [row["shape"] for row in subset.rows()] == ["box", "tri"]
    assert "holds no" in refused(client, illusion(masks="."))


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", b"a reef, lit\n"), ("a.tsv", b"note\tprompt\nx\ta reef, lit\n")]
)
def test_scenes_are_read_from_an_uploaded_list_or_table(client, name, content):
    [subset] = client.service.validator.read(illusion(scenes=upload(client, name, content)))
    assert {row["scene"] for row in subset.rows()} == {"a reef, lit"}


def test_a_bad_upload_is_named_as_its_owner_named_it(client):
    source = upload(client, "cat.png", b"no picture")
    assert "masks: cat.png is damaged" in refused(client, illusion(masks=source))


@pytest.mark.parametrize(
    "model",
    [
        {"base": "stranger/model"},
        {"detector": "stranger/pickles"},
        {"safety_checker": "stranger/checker"},
        {"vae": "stabilityai/sd-vae-ft-mse@other-branch"},
        {"controlnet": "(a local folder)"},
    ],
)
def test_a_model_that_the_operator_didnt_allow_is_refused(client, model):
    assert "doesn't allow the model" in refused(client, illusion(model=model), 403)


def test_a_lora_needs_the_operators_leave_too(client):
    spec = illusion(recipe="pipeline", model={"lora": "stranger/lora"})
    assert "doesn't allow the model" in refused(client, spec, 403)


def test_the_operators_folder_is_offered_by_a_name_that_is_good_for_nothing_else(connect, tmp_path):
    (folder := tmp_path / "my weights").mkdir()
    (folder / "a.png").write_bytes(polygon(3))
    client = connect(models=(str(folder), "lab/detector"))
    offer = client.get("/api/presets")
    assert {"local/my_weights", "lab/detector"} < set(offer.json()["models"])
    assert tmp_path.name not in offer.text
    spec = illusion(model={"base": "local/my_weights", "detector": "lab/detector"})
    submit(client, spec)
    validator = client.service.validator
    assert validator.models.resolved(validator.read(spec)[0]).generator.model.base.folder == folder
    assert "neither a folder" in refused(client, illusion(model={"base": str(folder)}))
    assert "no folder local/my_weights" in refused(client, illusion(masks="local/my_weights"))


def test_each_limit_refuses_what_is_over_it_and_takes_what_is_not(connect):
    limits = Limits(rows=24, size=32, queue=2, upload_mb=1, upload_megapixels=1, stored_mb=2)
    client = connect(limits=limits)
    assert "limit is 24" in refused(client, slant(repeats={"test": 2}))
    assert "limit is 32 px" in refused(client, slant(size=33))
    first, _ = submit(client, slant(1)), submit(client, slant(2))
    assert client.post("/api/builds", json=slant(3)).status_code == 429
    assert submit(client, slant(1)) == first
    client.post(f"/api/builds/{first}/cancel")
    submit(client, slant(3))
    for name, content, status in (
        ("a.png", polygon(3, 1000), 201),
        ("b.png", polygon(3, 1001), 413),
        ("b.txt", polygon(3, 1001), 413),
        ("a.exe", b"MZ", 415),
        ("c.txt", b"a" * 1_000_001, 413),
        ("c.txt", iter([b"a"]), 411),
        ("c.txt", b"a" * 1_000_000, 201),
        ("d.txt", b"a" * 1_000_000, 413),
        ("c.txt", b"a" * 1_000_000, 201),
    ):
        assert client.put(f"/api/uploads/{name}", content=content).status_code == status, name


def test_a_spec_too_large_to_read_quickly_is_refused(client):
    assert "1.0 MB" in refused(client, illusion(reject="a" * 10**6), 413)
    assert "values" in refused(client, illusion(masks=[{"word": "a"}] * 12_000), 413)
    assert "subsets" in refused(client, {"subsets": {f"s{n}": {} for n in range(17)}}, 413)


@pytest.mark.parametrize(
    "body",
    [
        "{",
        "[]",
        '{"subsets": {"slant": {"fov": NaN}}}',
        '{"subsets": {"slant": {"size": null}}}',
        '{"subsets": {"IN": {"scenes": {"prompt": "\\ud800"}}}}',
        '{"subsets": {"IN": {"masks": "a\\u0000"}}}',
        '{"subsets": {"IN": {"masks": "' + "a" * 5000 + '"}}}',
        '{"subsets": {"slant": {"fov": ' + "[" * 500 + "]" * 500 + "}}}",
    ],
    ids=lambda body: body[:50],
)
def test_a_malformed_spec_gets_one_sentence(client, body):
    answer = client.post("/api/builds", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == 422
    assert answer.json()["detail"].endswith(".")


def test_messages_lose_paths_addresses_and_the_hub_token(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    config = Config(tmp_path / "our root", models=("/models/new weights", "lab/model"))
    words = (
        f"{config.root}/abc, '/models/new weights/unet', /var/cache/a.bin. Bearer hf_secret at "
        "https://me:pw@hub.test/x (lab/model, <label>/*.png, fov / 4)"
    )
    assert redacted(words, config) == (
        "(a path), '(a path)', (a path). Bearer (the token) at "
        "(an address) (lab/model, <label>/*.png, fov / 4)"
    )
