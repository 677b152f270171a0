"""Cleans up after a driver that was killed outright.

Ray's servers die with the driver, but the raylet's agents go on calling them for a minute.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def watchdog(logs: str) -> Iterator[None]:
    """Starts a process that kills Ray's agents and deletes `logs` if this process dies."""
    servers = [
        child
        for child in psutil.Process().children()
        if any(logs in word for word in child.as_dict(["cmdline"], ad_value=[])["cmdline"])
    ]
    agents = [str(child.pid) for server in servers for child in server.children()]
    command = [sys.executable, "-m", __name__, logs, *agents]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()


def _clean_up(logs: str, *ids: str) -> None:
    # A psutil.Process knows when it began, so it won't signal a later holder of its id.
    processes = []
    for id in ids:
        with suppress(psutil.Error):
            processes.append(psutil.Process(int(id)))
    sys.stdin.read()  # ends when the driver does
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(logs, ignore_errors=True)


if __name__ == "__main__":
    _clean_up(*sys.argv[1:])
