"""The settings of a chat completions request, and doing without those that a server refuses."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from trompe.errors import InputError
from trompe.evaluation.trials import Request

T = TypeVar("T")

# Unless they are sent, vLLM takes these from the checkpoint, and Qwen2.5-VL's top_k is 1.
PLAIN_SAMPLING = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"


class Refusal(Exception):
    """A server called a request invalid. The arguments are the HTTP status and its message."""


class RequestSettings:
    """Shared by the threads that ask one server. The user's settings are never changed.

    A default of ours is given up only if the server's refusal names it, and the same request then
    succeeds without it. So an error about something else changes nothing.

    Args:
        options: The user's `--set`.
        is_openai: The server is OpenAI's own, which is asked when there is no `--base-url`.
    """

    def __init__(self, options: Mapping[str, Any], is_openai: bool) -> None:
        self._options = dict(options)
        self.sampling = self._unless_set({} if is_openai else PLAIN_SAMPLING)
        """Sent with a temperature above 0, so that samples follow the model's distribution."""
        self.thinking = self._unless_set(_thinking_switches(options.get("enable_thinking")))
        """The user's `enable_thinking` under the names that other servers know."""
        self.forbids_thinking = options.get("enable_thinking") is False
        # OpenAI's newer models refuse the old name, and Ollama ignores the new one.
        self._limit_name = NEW_LIMIT if is_openai else OLD_LIMIT
        self._refused: set[str] = set()
        self._has_succeeded = False
        self.adjustments: dict[str, str] = {}

    def has_limit(self, request: Request) -> bool:
        """Whether the user has limited the length of the reply."""
        return bool(request.max_tokens or self._options.keys() & {OLD_LIMIT, NEW_LIMIT})

    def send(self, request: Request, post: Callable[[dict[str, Any]], T]) -> T:
        """Calls `post` with the request's settings, and again with fewer if it raises Refusal."""
        defaults, limit_name = self._defaults(request), self._limit_name
        dropped: dict[str, Any] = {}
        while True:
            kept = {k: v for k, v in defaults.items() if k not in dropped}
            try:
                result = post(kept | self._chosen(request, limit_name))
                break
            except Refusal as refusal:
                named = set(re.findall(r"\w+", refusal.args[1]))
                # The temperature goes last: some servers refuse it only beside top_p.
                if unwanted := (named - {"temperature"}) & kept.keys():
                    dropped |= {name: kept[name] for name in unwanted}
                elif request.max_tokens and limit_name == OLD_LIMIT and NEW_LIMIT in named:
                    limit_name = NEW_LIMIT
                elif "temperature" in named & kept.keys():
                    dropped["temperature"] = kept["temperature"]
                else:
                    raise
        self._remember(dropped, limit_name)
        return result

    def explain(self, request: Request, message: str) -> None:
        """Raises InputError if nothing has succeeded yet and a refusal names a user's setting."""
        named = set(re.findall(r"\w+", message))
        for name in () if self._has_succeeded else self._chosen(request, self._limit_name):
            if name in named:
                flag = "--temperature" if name == "temperature" else "--max-tokens"
                raise InputError(
                    f"The server refused {f'--set {name}' if name in self._options else flag}; "
                    f"change it or leave it out. The server said: {message}"
                )

    def _defaults(self, request: Request) -> dict[str, Any]:
        ours = {**self.thinking, **request.sampling}
        if not request.temperature_given:
            ours |= self._unless_set({"temperature": request.temperature})
        return {k: v for k, v in ours.items() if _setting(k, v) not in self._refused}

    def _chosen(self, request: Request, limit_name: str) -> dict[str, Any]:
        flags: dict[str, Any] = {limit_name: request.max_tokens} if request.max_tokens else {}
        if request.temperature_given:
            flags["temperature"] = request.temperature
        for name in flags.keys() & self._options.keys():
            raise InputError(f"{name} is given both by its own flag and by --set; leave one out.")
        return flags | self._options

    def _remember(self, dropped: Mapping[str, Any], limit_name: str) -> None:
        self._has_succeeded = True
        notes = {}
        for name, value in dropped.items():
            self._refused.add(setting := _setting(name, value))
            notes[setting] = f"The server refused {setting}, so it used its own {name}."
            if name == "temperature" and not value:
                notes[setting] += " Replies may differ from one run to the next."
        if limit_name == NEW_LIMIT != self._limit_name:
            self._limit_name = NEW_LIMIT
            notes[OLD_LIMIT] = f"The server refused {OLD_LIMIT}, so it was sent {NEW_LIMIT}."
        self.adjustments.update(notes)

    def _unless_set(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in defaults.items() if name not in self._options}


def _thinking_switches(enabled: object) -> dict[str, Any]:
    if enabled is None:
        return {}
    if not isinstance(enabled, bool):
        raise InputError(f"--set: enable_thinking is {enabled!r}; give true or false.")
    # vLLM, SGLang and llama.cpp read the first of these, and Ollama the second.
    switches = {"chat_template_kwargs": {"enable_thinking": enabled}}
    return switches | ({} if enabled else {"reasoning_effort": "none"})


def _setting(name: str, value: Any) -> str:
    """A server that refuses temperature 0 may take temperature 1, so the value is part of this."""
    return f"{name}={value:g}" if isinstance(value, int | float) else name
