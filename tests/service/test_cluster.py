"""A server whose builds run elsewhere: on a Ray cluster on loopback, with tiny random models."""

import io
import os
import secrets
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from PIL import Image

from tests import small
from tests.generators.illusion import tiny_models
from tests.service.server import Server, illusion, submit
from trompe.ray_jobs.cluster import LOOPBACK_ONLY


@pytest.fixture
def cluster():
    """Its address, and the environment that lets a program join it."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        env = (
            os.environ
            | LOOPBACK_ONLY
            | {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_TMPDIR": short}
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [sys.executable, "-m", "tests.ray_jobs.nodes"], env=env, **pipes
        ) as ray:
            print("add", file=ray.stdin, flush=True)
            address, added = ray.stdout.readline(), ray.stdout.readline()
            assert added == "done\n"
            yield address.strip(), env


def test_a_diffusion_build_runs_on_the_cluster_with_the_operators_models(cluster, tmp_path):
    (address, env), folders = cluster, tiny_models.save(tmp_path / "models")
    env["CUDA_VISIBLE_DEVICES"] = "-1"  # or the build waits for the cluster to get a GPU
    flags = [f"--address={address}", *(f"--model={folder}" for folder in folders.values())]
    spec = illusion(
        size=64,
        recipe={"first_steps": 2, "second_steps": 3},
        model={role: f"local/{folder.name}" for role, folder in folders.items()},
    )
    with Server(tmp_path / "root", *flags, env=env) as server:
        forecast = server.client.post("/api/preview", json=spec).json()["forecast"]
        assert forecast == {"seconds": None, "warning": None}
        id = submit(server.client, spec | {"limit": 2})
        assert server.ended(f"/builds/{id}")["error"] is None
        png = server.client.get(f"/api/builds/{id}/subsets/IN/rows/0/image").content
        download = server.client.get(f"/api/builds/{id}/download").content
    assert len(np.unique(Image.open(io.BytesIO(png)))) > 50  # a silhouette has few greys
    assert small.record(server.root / id, "IN")["recipe"]["models"].keys() == folders.keys()
    assert str(tmp_path).encode() not in download
    log = (server.root / f".service/build/{id}.log").read_text()
    assert f"the Ray cluster at {address}" in log
