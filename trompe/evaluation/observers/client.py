"""Asking a chat completions server for one reply."""

import sys
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from trompe.errors import InputError
from trompe.evaluation.observers.completions import has_thought, reply_in, summary_of
from trompe.evaluation.observers.request_settings import Refusal, RequestSettings
from trompe.evaluation.observers.thinking import THINKING_TOKENS
from trompe.evaluation.observers.waiting import RateLimit
from trompe.evaluation.pictures import Picture, encoded
from trompe.evaluation.trials import Reply, Request, Turn
from trompe.io.files import data_url

if TYPE_CHECKING:
    from openai import OpenAI

KEY_VARIABLE = "OPENAI_API_KEY"
MORE_TOKENS = (
    f"The server's own limit cut off a thought, so replies were allowed {THINKING_TOKENS:,} tokens."
)
STILL_THINKS = "The model thought before it answered, although enable_thinking is false."
OLLAMA_SAMPLES = (
    "Ollama takes top_k, min_p and repeat_penalty from the Modelfile and not from a request, so "
    "samples may vary less than the model's own distribution."
)


class Client:
    """Shared by the threads that ask one server.

    Args:
        model: The server's name for the model.
        key: The API key, which is kept out of replies and messages.
        settings: What is sent besides the messages.
        images: How many encoded images to keep, for requests that share them.
    """

    def __init__(self, model: str, key: str, settings: RequestSettings, images: int) -> None:
        self._model, self._key, self._settings = model, key, settings
        self._data_url = lru_cache(images)(_data_url)
        self._reported: set[str] = set()
        self._needs_more_tokens = False
        self.rate_limit = RateLimit()

    def reply(self, connection: "OpenAI", request: Request) -> Reply:
        """A failure of this request alone is a Reply with an `error`. Others raise InputError."""
        import openai

        try:
            body = self._with_room_to_think(connection, request)
        except Refusal as refusal:
            status, message = refusal.args
            self._settings.explain(request, self._without_key(message)[:400])
            return self._failure(f"HTTP {status}", message)
        except openai.AuthenticationError:
            raise InputError(
                f"The server refused the key; set {KEY_VARIABLE} to a valid one."
            ) from None
        except openai.NotFoundError:
            raise InputError(
                f"The server doesn't know {self._model}; check that name, and that --base-url "
                "ends as the server expects, usually in /v1."
            ) from None
        except openai.APIStatusError as error:
            return self._failure(f"HTTP {error.status_code}", error.message)
        except openai.APIConnectionError as error:
            return self._failure("no connection", str(error.__cause__ or error))
        except InputError:
            raise
        except (openai.APIError, ValueError) as error:
            return self._failure("malformed response", str(error))
        reply = reply_in(body)
        if reply.error:
            return self._failure(reply.error, f"the server sent {summary_of(body)}")
        if self._settings.forbids_thinking and has_thought(body):
            self._settings.adjustments["enable_thinking"] = STILL_THINKS
        if request.temperature and body.get("system_fingerprint") == "fp_ollama":
            self._settings.adjustments["sampling"] = OLLAMA_SAMPLES
        return reply._replace(reply=self._without_key(reply.reply or ""))

    def _with_room_to_think(self, connection: "OpenAI", request: Request) -> Any:
        """The response's body. Once the server's limit has cut off a thought, we send our own."""
        post = partial(self._post, connection, request)
        if self._settings.has_limit(request):
            return self._settings.send(request, post)
        body = None
        if not self._needs_more_tokens:
            body = self._settings.send(request, post)
            if not _is_cut_off_thought(body):
                return body
        try:
            body = self._settings.send(replace(request, max_tokens=THINKING_TOKENS), post)
        except Refusal:  # the model's context is too short for that many
            return body or self._settings.send(request, post)
        self._needs_more_tokens = True
        self._settings.adjustments["thinking"] = MORE_TOKENS
        return body

    def _post(self, connection: "OpenAI", request: Request, settings: dict[str, Any]) -> Any:
        """The response's body. The library's own retries are too few for a rate limit."""
        import openai

        messages = [self._message(index, turn) for index, turn in enumerate(request.turns)]
        while True:
            try:
                response = connection.chat.completions.with_raw_response.create(
                    model=self._model, messages=messages, extra_body=settings
                )
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                raise Refusal(error.status_code, error.message) from None
            except openai.RateLimitError as error:
                pause = error.response.headers.get("retry-after")
                # An account without credit gets the same status, and waiting won't help.
                if error.code == "insufficient_quota" or not self.rate_limit.wait(pause):
                    raise
            else:
                self.rate_limit.reset()
                return response.http_response.json()

    def _message(self, index: int, turn: Turn) -> Any:
        if index % 2:
            return {"role": "assistant", "content": turn.text}
        urls = map(self._data_url, turn.images())
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        return {"role": "user", "content": [*images, {"type": "text", "text": turn.text}]}

    def _failure(self, kind: str, detail: str) -> Reply:
        if kind not in self._reported:
            self._reported.add(kind)
            print(f"\n{kind}: {self._without_key(detail)[:400]}", file=sys.stderr)
        return Reply(error=kind)

    def _without_key(self, text: str) -> str:
        # Local servers take a word such as "none" for a key, and a reply may well hold that word.
        return text.replace(self._key, "[key]") if len(self._key) > 12 else text


def _is_cut_off_thought(body: Any) -> bool:
    reply = reply_in(body)
    if not reply.truncated or (reply.completion_tokens or 0) >= THINKING_TOKENS:
        return False
    return has_thought(body) or not reply.reply  # some servers hide thoughts altogether


def _data_url(picture: Picture) -> str:
    return data_url(encoded(picture.open()), "image/png")
