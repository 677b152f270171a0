"""Starts a private Ray on loopback, or joins the user's."""

import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from trompe.errors import TrompeError, require
from trompe.ray_jobs.watchdog import watchdog

# By default Ray asks a public DNS server for its own address, and listens on that network.
LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # works on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or under `uv run` it uploads the working folder
}


@contextmanager
def local_cluster(cpus: int, gpus: int) -> Iterator[None]:
    with ExitStack() as stack:
        # With a token of its own, Ray writes none into the user's home.
        token = {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        stack.enter_context(mock.patch.dict(os.environ, LOOPBACK_ONLY | token))
        # Ray's sockets go here, and their paths can't exceed about 100 bytes.
        short = None if sys.platform == "win32" or len(tempfile.gettempdir()) < 16 else "/tmp"
        logs = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="trompe", dir=short, ignore_cleanup_errors=True)
        )
        import ray
        from ray._private import ray_constants
        from ray._private.node import Node
        from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

        # Ray read these when it was imported, perhaps before we set them.
        stack.enter_context(
            mock.patch.multiple(
                ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False
            )
        )
        AuthenticationTokenLoader.instance().reset_cache()
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        stack.callback(ray.shutdown)
        # The API server probes cloud metadata addresses, whatever the settings. Nothing needs it.
        with mock.patch.object(Node, "start_api_server"):
            _init(
                address="local",
                num_cpus=cpus,
                num_gpus=gpus,
                include_dashboard=False,
                object_store_memory=2**29,
                _temp_dir=logs,
            )
        with watchdog(logs):
            yield


@contextmanager
def joined_cluster(address: str) -> Iterator[None]:
    if address.startswith("ray://"):
        require("cluster", "grpc")
    import ray

    try:
        _init(address=address)
    except Exception as error:
        raise TrompeError(f"Could not join Ray at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def connected() -> bool:
    """Whether the calling program has started or joined Ray itself."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def started_here() -> bool:
    """Whether this process started the Ray that it uses, which then has no autoscaler."""
    from ray._private import worker

    return bool(worker._global_node and worker._global_node.head)


def gpus() -> int:
    """How many GPUs the Ray that this process uses has."""
    import ray

    return int(ray.cluster_resources().get("GPU", 0))


def _init(**options: Any) -> None:
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
    if threading.current_thread() is threading.main_thread():
        # Ray's own prints a stack, and aborts the process if the signal comes during a wait.
        signal.signal(signal.SIGTERM, handler)
