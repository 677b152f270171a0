"""openai: any server that speaks OpenAI's chat completions."""

import os
import sys
from collections.abc import Generator, Mapping, Sequence
from functools import lru_cache
from multiprocessing.pool import ThreadPool
from pathlib import PureWindowsPath
from typing import Any

import openai

from trompe.errors import InputError
from trompe.evaluation.data.pictures import Picture, encoded
from trompe.evaluation.observers.base import Model, converse
from trompe.evaluation.trials import Reply, Request, Turn, digest
from trompe.files import data_url

KEY = "OPENAI_API_KEY"
CONCURRENCY = 32
RETRIES = 5


class Endpoint(Model):
    reads = True
    weighs = False

    def __init__(
        self, model: str, base_url: str | None, batch: int | None, options: Mapping[str, Any]
    ) -> None:
        self._url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        if self._url and not self._url.startswith(("http://", "https://")):
            raise InputError("--base-url must be a whole address, like http://localhost:11434/v1.")
        self._model, self._concurrency, self._options = model, batch or CONCURRENCY, dict(options)
        self._key = os.environ.get(KEY, "").strip()
        self._data_url = lru_cache(2 * self._concurrency)(_data_url)
        self._complaints: set[str] = set()
        # Local servers often call a model by its path. This class reads both kinds of path.
        path = PureWindowsPath(model)
        self.name = f"openai:{path.name if path.root or model.startswith(('.', '~')) else model}"
        self.fingerprint = digest("openai", model, (self._url or "").rstrip("/"), self._options)

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        if not self._key and not self._url:
            raise InputError(f"Set {KEY}, or name a local server with --base-url.")
        client = openai.OpenAI(api_key=self._key or "none", base_url=self._url, max_retries=RETRIES)

        def say(requests: Sequence[Request]) -> list[Reply]:
            return [self._complete(client, request) for request in requests]

        def ask(index: int) -> tuple[int, Reply]:
            return index, next(converse([requests[index]], say))

        # Its threads are daemons, so an interrupt doesn't wait for a slow server.
        with client, ThreadPool(self._concurrency) as pool:
            yield from pool.imap_unordered(ask, range(len(requests)))

    def _complete(self, client: openai.OpenAI, request: Request) -> Reply:
        messages = [self._message(index, turn) for index, turn in enumerate(request.turns)]
        limit = request.max_tokens or openai.omit
        try:
            completion = client.chat.completions.create(
                model=self._model,
                messages=messages,
                temperature=request.temperature,
                # OpenAI's newer models refuse the old name, and Ollama ignores the new one.
                max_tokens=limit if self._url else openai.omit,
                max_completion_tokens=openai.omit if self._url else limit,
                extra_body=self._options,
            )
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
        choice = next(iter(getattr(completion, "choices", None) or []), None)
        if not choice or not choice.message or choice.finish_reason in ("error", "abort"):
            return self._failure("malformed response", str(completion))
        if choice.finish_reason == "content_filter":
            return self._failure("content filter", "the server withheld a reply")
        text: Any = choice.message.content or choice.message.refusal or ""
        if isinstance(text, list):  # some servers give parts, with reasoning as a part of its own
            parts = (part for part in text if isinstance(part, dict) and part.get("type") == "text")
            text = "".join(str(part.get("text") or "") for part in parts)
        return Reply(self._without_key(str(text)), truncated=choice.finish_reason == "length")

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


def _data_url(picture: Picture) -> str:
    return data_url(encoded(picture.open()), "image/png")
