"""Reading a chat completion, in the forms that real servers send."""

from typing import Any

from trompe.evaluation.scoring.text import without_thoughts
from trompe.evaluation.trials import Reply

# Servers pass on their engines' own words for OpenAI's "stop" and "length".
FINISHED = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")
CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")


def reply_in(completion: Any) -> Reply:
    """The reply in a response's decoded body. Without a known finish reason, it is an error."""
    match completion:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            reason = str(choice.get("finish_reason")).lower()
        case _:
            return Reply(error="malformed response")
    if reason not in FINISHED + CUT_OFF:
        return Reply(error="content filter" if reason == "content_filter" else "unfinished reply")
    text = _text(message.get("content") or message.get("refusal"))
    # A server that looks for the end of a thought, and finds none, files all text as reasoning.
    thought = _reasoning(message)
    from_reasoning = bool(thought.strip()) and not text.strip()
    usage = completion["usage"] if isinstance(completion.get("usage"), dict) else {}
    prompt, own = (usage.get(name) for name in ("prompt_tokens", "completion_tokens"))
    return Reply(
        thought if from_reasoning else text,
        truncated=reason in CUT_OFF,
        from_reasoning=from_reasoning,
        prompt_tokens=prompt if isinstance(prompt, int) else None,
        completion_tokens=own if isinstance(own, int) else None,
    )


def has_thought(completion: Any) -> bool:
    """Whether a body that `reply_in` accepts shows or counts any thinking."""
    match completion:
        case {"usage": {"completion_tokens_details": {"reasoning_tokens": int(count)}}} if count:
            return True
    message = completion["choices"][0]["message"]
    text = _text(message.get("content"))
    return bool(_reasoning(message).strip()) or without_thoughts(text) != text.strip()


def summary_of(completion: Any) -> str:
    """What to tell the user about a body that `reply_in` calls an error."""
    match completion:
        case {"choices": [{"message": dict()} as choice, *_]}:
            return f"the finish reason {choice.get('finish_reason')!r}"
    return repr(completion)


def _reasoning(message: dict[str, Any]) -> str:
    return _text(message.get("reasoning_content") or message.get("reasoning"))


def _text(content: Any) -> str:
    if isinstance(content, list):  # some servers give parts, with reasoning as a part of its own
        parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
        return "".join(str(part.get("text") or "") for part in parts)
    return "" if content is None else str(content)
