"""Calls a function in a new process, so that a crash or hang in a driver can't end this one."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from trompe.errors import TrompeError
from trompe.ray_jobs.backlog import reason_of

T = TypeVar("T")


def isolated(function: Callable[[], T], timeout_s: float, env: Mapping[str, str] = {}) -> T:
    """Returns what `function` returns in a new process. What it prints is discarded.

    Args:
        function: Anything that `pickle` can send, such as a module's function or a partial of one.
        timeout_s: Seconds after which the process is killed.
        env: Environment variables to add.

    Raises:
        TrompeError: The function raised an exception, crashed or hung.
    """
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result")
        try:
            status = subprocess.run(
                [sys.executable, "-P", "-m", __name__, result],
                input=pickle.dumps(function),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **env},
                timeout=timeout_s,
            ).returncode
        except subprocess.TimeoutExpired:
            raise ProcessFailed(f"The check hung for {timeout_s:g} s.") from None
        if not result.exists():
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise ProcessFailed(f"The check crashed ({how}).")
        value: T
        value, reason = pickle.loads(result.read_bytes())
    if reason:
        raise TrompeError(reason)
    return value


class ProcessFailed(TrompeError):
    """The process crashed or hung, so it could not say what went wrong."""


def _main(result: str) -> None:
    outcome: tuple[object, str | None]
    try:
        outcome = pickle.load(sys.stdin.buffer)(), None
    except Exception as error:
        outcome = None, reason_of(error)
    Path(result).write_bytes(pickle.dumps(outcome))
    os._exit(0)  # a broken driver may hang as it unloads


if __name__ == "__main__":
    _main(sys.argv[1])
