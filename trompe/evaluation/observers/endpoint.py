"""The observer openai:NAME, for any server that has OpenAI's chat completions API."""

import json
import os
from collections.abc import Generator, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import urlsplit

from trompe.errors import InputError
from trompe.evaluation.observers.base import Model, converse
from trompe.evaluation.observers.client import KEY_VARIABLE, Client
from trompe.evaluation.observers.request_settings import RequestSettings
from trompe.evaluation.observers.waiting import reporting_stalls
from trompe.evaluation.trials import Reply, Request, digest
from trompe.registry import register

CONCURRENCY = 32
MAX_CONCURRENCY = 1000  # the connections that the client keeps
RETRIES = 5


@register
class Endpoint(Model):
    """A model behind a server.

    Args:
        model: The server's name for the model.
        base_url: The API's address. The default is `OPENAI_BASE_URL`, or else OpenAI's own.
        batch: How many requests are in flight at once.
        options: Fields to add to each request, such as `{"reasoning_effort": "low"}`.
    """

    kind = "openai"
    reads = True
    remote = True
    weighs = False

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        batch: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        options = dict(options or {})
        self._url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        if self._url and not _is_address(self._url):
            raise InputError(
                f"{'--base-url' if base_url else 'OPENAI_BASE_URL'} must be a whole address, with "
                "a number for its port, like http://localhost:11434/v1."
            )
        if batch and batch > MAX_CONCURRENCY:
            raise InputError(
                f"--batch is {batch:,}; for a server, give {MAX_CONCURRENCY:,} or less."
            )
        try:
            json.dumps(options, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"--set: a request can't hold that value ({error}).") from None
        self._concurrency, self._key = batch or CONCURRENCY, os.getenv(KEY_VARIABLE, "").strip()
        settings = RequestSettings(options, is_openai=not self._url)
        self._client = Client(model, self._key, settings, images=2 * self._concurrency)
        self._settings, self.sampling = settings, settings.sampling
        # Local servers often call a model by its path. This class reads both kinds of path.
        path = PureWindowsPath(model)
        self.name = f"openai:{path.name if path.root or model.startswith(('.', '~')) else model}"
        address = (self._url or "").rstrip("/")
        self.fingerprint = digest("openai", model, address, options | settings.thinking)

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        import openai

        if not self._key and not self._url:
            raise InputError(f"Set {KEY_VARIABLE}, or name a local server with --base-url.")
        key = self._key or "none"
        connection = openai.OpenAI(api_key=key, base_url=self._url, max_retries=RETRIES)

        def say(requests: Sequence[Request]) -> list[Reply]:
            return [self._client.reply(connection, request) for request in requests]

        def ask(index: int) -> tuple[int, Reply]:
            return index, next(converse([requests[index]], say))

        # Its threads are daemons, so an interrupt doesn't wait for a slow server.
        with connection, ThreadPool(min(self._concurrency, len(requests) or 1)) as pool:
            results = pool.imap_unordered(ask, range(len(requests)))
            for result in reporting_stalls(results, len(requests), self._client.rate_limit):
                # A copy, since the threads may add to theirs while the caller reads this.
                self.adjustments = self._settings.adjustments.copy()
                yield result


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and url.isprintable()
            and parts.port != 0
        )
    except ValueError:
        return False
