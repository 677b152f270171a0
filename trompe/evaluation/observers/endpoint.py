"""openai: any server that speaks OpenAI's chat completions."""

import json
import os
import sys
from collections.abc import Generator, Mapping, Sequence
from functools import lru_cache
from multiprocessing.pool import ThreadPool
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from trompe.errors import InputError
from trompe.evaluation.data.pictures import Picture, encoded
from trompe.evaluation.observers.base import Model, converse
from trompe.evaluation.observers.completions import reply_in
from trompe.evaluation.observers.waiting import RateLimit, watched
from trompe.evaluation.trials import Reply, Request, Turn, digest
from trompe.io.files import data_url
from trompe.registry import register

if TYPE_CHECKING:
    import openai

KEY = "OPENAI_API_KEY"
CONCURRENCY = 32
MAX_CONCURRENCY = 1000  # the connections that the client keeps
RETRIES = 5


@register
class Endpoint(Model):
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
        options = options or {}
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
            json.dumps(dict(options), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"--set: a request can't hold that value ({error}).") from None
        self._model, self._concurrency, self._options = model, batch or CONCURRENCY, dict(options)
        self._key = os.environ.get(KEY, "").strip()
        self._data_url = lru_cache(2 * self._concurrency)(_data_url)
        self._limit = RateLimit()
        self._complaints: set[str] = set()
        # Local servers often call a model by its path. This class reads both kinds of path.
        path = PureWindowsPath(model)
        self.name = f"openai:{path.name if path.root or model.startswith(('.', '~')) else model}"
        self.fingerprint = digest("openai", model, (self._url or "").rstrip("/"), self._options)

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        import openai

        if not self._key and not self._url:
            raise InputError(f"Set {KEY}, or name a local server with --base-url.")
        client = openai.OpenAI(api_key=self._key or "none", base_url=self._url, max_retries=RETRIES)

        def say(requests: Sequence[Request]) -> list[Reply]:
            return [self._complete(client, request) for request in requests]

        def ask(index: int) -> tuple[int, Reply]:
            return index, next(converse([requests[index]], say))

        # Its threads are daemons, so an interrupt doesn't wait for a slow server.
        with client, ThreadPool(min(self._concurrency, len(requests) or 1)) as pool:
            results = pool.imap_unordered(ask, range(len(requests)))
            yield from watched(results, len(requests), self._limit)

    def _complete(self, client: "openai.OpenAI", request: Request) -> Reply:
        import openai

        try:
            body = self._post(client, request)
        except openai.AuthenticationError:
            raise InputError(f"The server refused the key; set {KEY} to a valid one.") from None
        except openai.NotFoundError:
            raise InputError(
                f"The server doesn't know {self._model}; check that name, and that --base-url "
                "ends as the server expects, usually in /v1."
            ) from None
        except openai.APIStatusError as error:
            return self._failure(f"HTTP {error.status_code}", error.message)
        except openai.APIConnectionError as error:
            return self._failure("no connection", str(error.__cause__ or error))
        except (openai.APIError, ValueError) as error:
            return self._failure("malformed response", str(error))
        reply = reply_in(body)
        if reply.error:
            return self._failure(reply.error, f"the server sent {_gist(body)}")
        return reply._replace(reply=self._without_key(reply.reply or ""))

    def _post(self, client: "openai.OpenAI", request: Request) -> Any:
        """The decoded body. The client's own retries are too few for a rate limit."""
        import openai

        messages = [self._message(index, turn) for index, turn in enumerate(request.turns)]
        limit = request.max_tokens or openai.omit
        while True:
            try:
                response = client.chat.completions.with_raw_response.create(
                    model=self._model,
                    messages=messages,
                    temperature=request.temperature,
                    # OpenAI's newer models refuse the old name, and Ollama ignores the new one.
                    max_tokens=limit if self._url else openai.omit,
                    max_completion_tokens=openai.omit if self._url else limit,
                    extra_body=self._options,
                )
            except openai.RateLimitError as error:
                pause = error.response.headers.get("retry-after")
                # An empty account has the same status, and waiting doesn't fill it.
                if error.code == "insufficient_quota" or not self._limit.sit_out(pause):
                    raise
            else:
                self._limit.lift()
                return response.http_response.json()

    def _message(self, index: int, turn: Turn) -> Any:
        if index % 2:
            return {"role": "assistant", "content": turn.text}
        content: list[Any] = [{"type": "text", "text": turn.text}]
        if turn.picture:
            image = {"url": self._data_url(turn.picture)}
            content.insert(0, {"type": "image_url", "image_url": image})
        return {"role": "user", "content": content}

    def _failure(self, kind: str, detail: str) -> Reply:
        if kind not in self._complaints:
            self._complaints.add(kind)
            print(f"\n{kind}: {self._without_key(detail)[:400]}", file=sys.stderr)
        return Reply(error=kind)

    def _without_key(self, text: str) -> str:
        # Local servers take a word such as "none" for a key, and a reply may well hold that word.
        return text.replace(self._key, "[key]") if len(self._key) > 12 else text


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


def _gist(body: Any) -> str:
    match body:
        case {"choices": [{"message": dict()} as choice, *_]}:
            return f"the finish reason {choice.get('finish_reason')!r}"
    return repr(body)


def _data_url(picture: Picture) -> str:
    return data_url(encoded(picture.open()), "image/png")
