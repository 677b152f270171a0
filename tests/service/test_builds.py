import json

import psutil
import pyarrow.parquet as pq

import trompe
from tests import small
from tests.loopback_hub import WRITER
from tests.service.server import Server, illusion, polygon, slant, submit, until, upload
from trompe.service.job_process import ProgressMeter

LONG = {"fov": 20, "optical_slant": 40, "repeats": {"train": 0, "test": 500}}


def drawing(server, id):
    """The build's process, with some rows drawn and some to go."""
    until(lambda: server.get(f"/builds/{id}")["progress"]["done"])
    (child,) = psutil.Process(server.process.pid).children()
    assert not (server.root / id / "manifest.json").exists()
    return child


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_same_rows_are_one_build_however_the_spec_is_written(client):
    id = submit(client, slant())
    assert submit(client, slant(fov=[40.0, 10], preset="slant", texture="dots")) == id
    assert submit(client, slant(1)) != id
    assert submit(client, slant("random")) != submit(client, slant("random"))
    listed = client.get("/api/builds").json()
    assert [build["ahead"] for build in listed] == [3, 2, 1, 0]
    assert client.get("/api/builds?offset=3").json() == [client.get(f"/api/builds/{id}").json()]


def test_another_mask_under_the_same_name_is_another_build(connect):
    client = connect()
    sources = [upload(client, "shape.png", polygon(sides)) for sides in (3, 4, 3)]
    first, second, third = (submit(client, illusion(masks=source)) for source in sources)
    assert first == third != second


def test_a_cancelled_build_stays_so_after_a_restart_until_it_is_submitted_again(connect, tmp_path):
    client = connect(root=tmp_path)
    ids = [submit(client, slant(seed)) for seed in range(3)]
    assert client.post(f"/api/builds/{ids[0]}/cancel").json()["state"] == "cancelled"
    assert client.get(f"/api/builds/{ids[0]}/download").status_code == 409
    client = connect(root=tmp_path)
    assert [build["ahead"] for build in client.get("/api/builds").json()] == [1, 0, None]
    assert client.post("/api/builds", json=slant(0)).json()["ahead"] == 2
    assert client.get("/api/builds/unknown").status_code == 404


def test_a_build_survives_a_cancel_its_own_death_and_the_servers_with_its_random_seed(
    connect, tmp_path
):
    root = tmp_path / "builds"
    with Server(root, "--workers", "0") as server:
        id = submit(server.client, slant("random", **LONG))
        child = drawing(server, id)
        child.suspend()
        pending = json.loads((root / id / ".trompe/pending.json").read_text())
        seed = pending["slant"]["random_seed"]
        assert str(seed) not in server.client.get("/api/builds").text
        assert server.client.post(f"/api/builds/{id}/cancel").json()["state"] == "cancelled"
        child.resume()
        until(lambda: is_gone(child))
        cancelled = server.get(f"/builds/{id}")
        assert cancelled["state"] == "cancelled"
        assert server.get(f"/builds/{id}/spec")["subsets"]["slant"]["seed"] == seed

        server.client.post(f"/api/builds/{id}/resume").raise_for_status()
        children = psutil.Process(server.process.pid).children
        until(children)
        (first,) = children()
        first.kill()
        until(lambda: set(children()) - {first})
        (second,) = children()
    until(lambda: is_gone(second))
    assert not (root / id / "manifest.json").exists()
    batches = (root / id / ".trompe").rglob("*.parquet")
    on_disk = {key for path in batches for key in pq.read_table(path)["key"].to_pylist()}
    waiting = connect(root=root).get(f"/api/builds/{id}").json()
    assert waiting["progress"]["done"] == len(on_disk) >= cancelled["progress"]["done"] > 0

    with Server(root, "--workers", "0") as server:
        build = server.ended(f"/builds/{id}")
    assert (build["state"], build["progress"]["done"]) == ("done", 1000)
    assert "test: 0 kept" not in (root / f".service/build/{id}.log").read_text().split("slant:")[-2]
    trompe.build(slant(seed, **LONG), out=tmp_path / "direct", workers=0)
    assert small.rows(root / id, "slant") == small.rows(tmp_path / "direct", "slant")


def test_a_queue_that_an_older_release_stored_still_opens(connect, tmp_path):
    subset = {"name": "slant", "preset": "slant", "departures": ["fov"], "splits": {}, "bytes": 1}
    job = {"id": "ab", "state": "failed", "subsets": [subset], "progress": {"total": 24}}
    (queue := tmp_path / ".service/build").mkdir(parents=True)
    (queue / "ab.task").write_text(json.dumps(job))
    (queue / "ab.order").write_text(json.dumps({"id": "ab", "spec": slant("random"), "random": 5}))
    client = connect(root=tmp_path)
    assert client.get("/api/builds").json()[0]["subsets"][0]["seed"] is None
    assert submit(client, client.get("/api/builds/ab/spec").json()) == submit(client, slant(5))
    assert client.post("/api/builds/ab/resume").json()["state"] == "queued"


def test_a_builds_spec_gives_the_same_build_however_it_was_written(connect):
    client = connect()
    id = next(small.subset("slant", **small.SLANT).rows())["id"]
    shared = {"exclude": id, "subsets": slant()["subsets"] | illusion(recipe="fast")["subsets"]}
    for spec in (shared, slant(texture={"spread": 0.1}), slant("random") | {"limit": 2}):
        build = submit(client, spec)
        assert submit(client, client.get(f"/api/builds/{build}/spec").json()) == build


def test_excluding_needs_ids_of_the_builds_own_rows(server, built):
    for ids, status in (({}, 422), ({"IN": []}, 422), ({"IN": ["ab"]}, 422), ({"x": ["ab"]}, 404)):
        assert server.client.post(f"/api/builds/{built}/exclude", json=ids).status_code == status


def test_a_finished_build_is_not_drawn_again_and_cant_be_cancelled(server, built):
    assert server.client.post(f"/api/builds/{built}/resume").json()["state"] == "done"
    assert server.client.post(f"/api/builds/{built}/cancel").status_code == 409


def test_a_failed_build_says_why_without_a_path(server, connect):
    (server.root / submit(connect(), slant(9))).write_text("in the way")
    build = server.ended(f"/builds/{submit(server.client, slant(9))}")
    assert build["state"] == "failed"
    assert build["error"].startswith("(a path) is a file")


def test_a_push_publishes_a_private_version_and_never_shows_the_token(server, lab_hub, built):
    path, to = f"/builds/{built}/push", {"repo": "lab/served", "version": "1.0.0"}
    assert server.client.post(f"/api{path}", json=to | {"version": "one"}).status_code == 422
    assert server.client.post(f"/api{path}", json=to).status_code == 202
    assert server.client.post(f"/api{path}", json=to | {"public": True}).status_code == 409
    push = server.ended(path)
    assert (push["state"], push["tag"]) == ("done", "v1.0.0")
    assert lab_hub.repos["lab/served"].private
    shard = small.record(server.root / built, "IN")["splits"]["test"][0]["path"]
    assert (
        lab_hub.files("lab/served", "v1.0.0")[shard] == (server.root / built / shard).read_bytes()
    )

    lab_hub.fail("create", status=400, headers={"X-Error-Message": f"Bad token {WRITER}"})
    server.client.post(f"/api{path}", json=to | {"repo": "lab/other"})
    error = server.ended(path)["error"]
    assert "Bad token (the token)" in error
    assert WRITER not in error


def test_time_left_goes_by_the_pace_since_the_first_batch(monkeypatch):
    told, clock = [], iter([1, 50, 100, 110])
    meter = ProgressMeter({"a": 100}, told.append)
    with monkeypatch.context() as patch:
        patch.setattr(
            "trompe.service.job_process.time", type("Clock", (), {"monotonic": clock.__next__})
        )
        for left in (80, 80, 60, 40):
            meter("a", left)
    assert [news["progress"]["seconds_left"] for news in told] == [None, None, None, 20]
    assert told[-1]["progress"]["done"] == 60
