import email.utils
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import constants, get_session

import trompe
from tests import small
from tests.builders import samples
from tests.builders.samples import REPO, files_of, forge, push, run, silhouettes
from tests.loopback_hub import READER, LoopbackHub
from trompe.io import hub as our_client
from trompe.io.locations import Remote

hub, original, data = samples.hub, samples.original, samples.data


def serve(hub, folder):
    repo = hub.add(REPO, files_of(folder))
    repo.tags["v1.0.0"] = repo.commits[-1]
    return f"{REPO}@1.0.0"


def waits(output):
    return [int(seconds) for seconds in re.findall(r"slept (\d+)", output)]


def test_retries_wait_as_long_as_the_hub_asks(hub, data):
    later = email.utils.formatdate(time.time() + 500, usegmt=True)
    for header in ({"Retry-After": "37"}, {"RateLimit": '"api";r=0;t=55'}, {"Retry-After": later}):
        hub.fail("info", status=429, headers=header)
    first, second, third = waits(run(hub, "verify", serve(hub, data)))
    assert (first, second) == (37, 55)
    assert 55 < third <= 500


def test_a_wait_of_an_hour_is_left_to_the_user(hub, data):
    hub.fail("commit", status=429, headers={"Retry-After": "3600"})
    output = push(hub, data, "1.0.0", status=1)
    assert "60 minutes" in output and not waits(output)


def test_retries_back_off_and_end(hub, data):
    hub.fail("commit", status=500, times=-1)
    output = push(hub, data, "1.0.0", status=1)
    assert waits(output) == [1, 2, 4, 8]
    assert f"the dataset {REPO} got error 500. The Hub is probably busy or down" in output


@pytest.mark.parametrize(
    ("env", "status", "words"),
    [
        ({"HF_TOKEN": ""}, 2, "needs a Hub token"),
        ({"HF_TOKEN": "hf_expired"}, 2, "doesn't accept your token"),
        ({"HF_TOKEN": READER}, 2, "You have read access only"),
        ({"HF_HUB_OFFLINE": "1"}, 1, "HF_HUB_OFFLINE is set"),
    ],
)
def test_a_refusal_is_one_line_and_is_not_retried(hub, data, env, status, words):
    [line] = push(hub, data, "1.0.0", status=status, **env).splitlines()
    assert words in line


def test_a_hub_that_is_down_is_named(data, tmp_path):
    with LoopbackHub(tmp_path) as hub:
        pass
    last = push(hub, data, "1.0.0", status=1).splitlines()[-1]
    assert hub.url in last and "Check the network" in last


def test_a_missing_repo_and_a_missing_version_are_told_apart(hub, data):
    serve(hub, data)
    assert "has no version v2.0.0" in run(hub, "verify", f"{REPO}@2.0.0", status=2)
    assert "if it is private" in run(hub, "build", REPO, "--dry-run", status=2, HF_TOKEN="")


@pytest.fixture
def client(hub, tmp_path, monkeypatch):
    """Points this process at the hub, which has the model lab/net."""
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(our_client, "FIRST_WAIT_S", 0)
    monkeypatch.setenv("HF_TOKEN", READER)
    hub.add("lab/net", {"config.json": b"{}", "weights.bin": b"0"})
    return our_client


def test_a_model_that_was_downloaded_is_found_offline(hub, client, monkeypatch):
    hub.fail("info", status=503)
    commit = client.resolve(Remote("lab/net", None), "model")
    folder = client.download(Remote("lab/net", commit), "model", ["*.json"])
    assert commit == hub.repos["lab/net"].commits[-1].id
    assert files_of(folder) == {"config.json": b"{}"}

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert client.resolve(Remote("lab/net", None), "model") == commit
    assert client.download(Remote("lab/net", commit), "model", ["*.json"]) == folder
    with pytest.raises(client.HubUnreachable, match=r"the model lab/net.*HF_HUB_OFFLINE"):
        client.download(Remote("lab/net", commit), "model", ["*.bin"])
    with pytest.raises(client.HubUnreachable, match=r"the model lab/other.*HF_HUB_OFFLINE"):
        client.resolve(Remote("lab/other", None), "model")


def test_a_missing_model_is_called_a_model(client):
    with pytest.raises(client.NotOnHub, match="neither a folder nor a model"):
        client.resolve(Remote("lab/other", None), "model")
    with pytest.raises(client.NotOnHub, match="The model lab/net has no version fp16"):
        client.download(Remote("lab/net", "fp16"), "model", ["*"])


def test_only_our_own_requests_get_a_timeout(hub, client):
    def read_timeout():
        return get_session().get(hub.url).request.extensions["timeout"]["read"]

    def ours_and_another_thread_s():
        with ThreadPoolExecutor() as pool:
            return read_timeout(), pool.submit(read_timeout).result()

    session, hooks = get_session(), [*get_session().event_hooks["request"]]
    assert client.call_hub(Remote(REPO, None), ours_and_another_thread_s) == (120, None)
    assert read_timeout() is None
    assert get_session() is session and session.event_hooks["request"] == hooks


def test_a_version_is_verified_and_exported_from_a_hub_that_falters(hub, data, tmp_path):
    remote = serve(hub, data)
    hub.repos[REPO].commit("Spoil main", {"README.md": None})
    hub.fail("download", status=503, after=2, times=9)
    output = run(hub, "verify", remote, "--regenerate", 6)
    assert len(re.findall("3 rows redrawn, identical", output)) == 2
    run(hub, "export", remote, "known", "--out", tmp_path / "remote")
    local = trompe.export(data, "known", out=tmp_path / "local")
    assert files_of(tmp_path / "remote") == files_of(local)


def test_a_version_is_built_again_from_its_manifest_and_inputs_alone(hub, data, tmp_path):
    run(hub, "build", serve(hub, data), "--out", tmp_path / "copy", "--workers", 0)
    assert files_of(tmp_path / "copy") == files_of(data)
    [dots] = (name for name in files_of(data) if "/inputs/" in name)
    assert {name for route, name in hub.requests if route == "download"} == {"manifest.json", dots}


def test_a_random_seed_makes_fresh_rows_from_the_stored_masks_and_centers(hub, data, tmp_path):
    shapes, fresh = silhouettes(tmp_path), tmp_path / "fresh"
    serve(hub, data)
    push(hub, shapes, "1.1.0")
    run(hub, "build", f"{REPO}@1.1.0", "--seed", "random", "--out", fresh, "--workers", 0)
    for name, folder in (("IN", shapes), ("known", data)):
        old, new = (small.rows(source, name) for source in (folder, fresh))
        assert len(old) == len(new)
        assert {row["id"] for row in old}.isdisjoint(row["id"] for row in new)
        inputs = files_of(folder / name / "inputs")
        assert inputs and files_of(fresh / name / "inputs") == inputs
    assert "published" not in json.loads((fresh / "manifest.json").read_text())


def test_an_altered_input_is_not_built_from(hub, data, tmp_path):
    [dots] = data.glob("known/inputs/*")
    dots.write_text(dots.read_text().replace("0.25", "0.75"))
    output = run(hub, "build", serve(hub, data), "--out", tmp_path / "copy", status=1)
    assert f"{dots.name} doesn't match its digest" in output


@pytest.mark.parametrize(
    ("spec", "words"),
    [("slnat", "did you mean 'slant'"), ("specs/wide.toml", "There is no file specs/wide.toml")],
)
def test_a_mistyped_preset_or_file_is_not_sought_on_the_hub(hub, spec, words):
    assert words in run(hub, "build", spec, "--dry-run", status=2)
    assert not hub.requests


def known(table):
    return table["subsets"]["known"]


def centers(table, path):
    known(table)["recipe"]["settings"]["texture"]["centers"] = path


UP = "../" * 30
HOSTILE = {
    "a setting that names a file": centers,
    "a setting that climbs out": lambda table, path: centers(table, UP + path),
    "an input outside": lambda table, path: known(table)["inputs"][0].update(
        path=f"known/{UP}{path}"
    ),
    "a subset named as a path": lambda table, path: table["subsets"].update({path: known(table)}),
    "a generator that is a module": lambda table, _: known(table)["recipe"].update(generator="os"),
}


@pytest.mark.parametrize(
    ("trick", "remote"),
    [*((trick, False) for trick in HOSTILE), ("a setting that climbs out", True)],
)
def test_a_hostile_manifest_reaches_nothing_outside_its_dataset(hub, data, tmp_path, trick, remote):
    secret, out = tmp_path / "0123456789abcdef.csv", tmp_path / "out"
    secret.write_text("u,v\n0.125,0.125\n")
    forge(data, lambda table: HOSTILE[trick](table, str(secret)))
    words = "outside the dataset's folder|is damaged|which this release doesn't have"
    if remote:
        output = run(hub, "build", serve(hub, data), "--out", out, "--workers", 0, status=2)
        assert re.search(words, output)
    else:
        with pytest.raises(trompe.InputError, match=words):
            trompe.build(data, out=out, workers=0)
    assert secret.read_text() == "u,v\n0.125,0.125\n"
    assert not out.exists()


def test_text_in_a_repo_s_manifest_is_not_run_by_the_card(hub, data):
    forge(data, lambda table: known(table).update(departures=["{{ 6 * 7 * 1001 }}<script>"]))
    serve(hub, data)
    push(hub, samples.build("slant", data.parent / "ours"), "1.1.0")
    card = hub.files(REPO)["README.md"].decode()
    assert "1001" in card and "42042" not in card and "<script>" not in card
