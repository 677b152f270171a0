"""Waiting for a server that limits the rate of requests, or that has stopped replying."""

import math
import sys
import time
from collections.abc import Iterator
from multiprocessing import TimeoutError as NoResultYet
from multiprocessing.pool import IMapIterator
from typing import TypeVar

from trompe.io.words import duration

T = TypeVar("T")

MAX_RATE_LIMIT_S = 1800
DEFAULT_PAUSE_S = 20
STALL_S = 20


class RateLimit:
    """Shared by the threads that ask one server."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._reported = False

    @property
    def is_active(self) -> bool:
        return self._since is not None

    def reset(self) -> None:
        self._since = None

    def wait(self, retry_after: str | None) -> bool:
        """Sleeps as long as a Retry-After header asks. Returns False if it is time to give up."""
        pause, now = _seconds(retry_after), time.monotonic()
        since = self._since = self._since or now
        if now + pause - since > MAX_RATE_LIMIT_S:
            return False
        if not self._reported:
            self._reported = True
            print(
                f"\nThe server limits the rate of requests. Waiting for up to "
                f"{duration(MAX_RATE_LIMIT_S)} at a time; a lower --batch may help.",
                file=sys.stderr,
            )
        time.sleep(pause)
        return True


def reporting_stalls(results: "IMapIterator[T]", count: int, limit: RateLimit) -> Iterator[T]:
    """Yields `count` results, and prints a message at doubling intervals while none comes."""
    for _ in range(count):
        waited = 0.0
        while True:
            try:
                result = results.next(timeout=waited or STALL_S)
                break
            except NoResultYet:
                waited += waited or STALL_S
                why = (
                    "because of its rate limit"
                    if limit.is_active
                    else "so a request may have stalled"
                )
                print(
                    f"\nThe server has given no reply for {duration(waited)}, {why}. Still "
                    "waiting; after Ctrl-C, the same command goes on from here.",
                    file=sys.stderr,
                )
        yield result


def _seconds(retry_after: str | None) -> float:
    try:
        seconds = float(retry_after or "")
    except ValueError:  # no header, or a date
        return DEFAULT_PAUSE_S
    return seconds if 0 <= seconds < math.inf else DEFAULT_PAUSE_S
