"""Calls to the Hugging Face Hub, with a timeout, retries and an explanation of each failure."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

from huggingface_hub import HfApi, constants, errors, get_session, snapshot_download
from huggingface_hub.utils import httpx, parse_ratelimit_headers  # type: ignore[attr-defined]

from trompe.errors import InputError, TrompeError
from trompe.io.locations import Remote

T = TypeVar("T")
RepoType = Literal["dataset", "model"]

MAX_TRIES = 5
FIRST_WAIT_S = 1.0
MAX_WAIT_S = 600.0
TIMEOUTS_S = {"connect": 10.0, "read": 120.0, "write": 120.0}
# 409 and 412 mean that the repo has changed, so a write that reads it again may succeed.
RETRIED_STATUSES = {408, 409, 412, 429, 500, 502, 503, 504}

_in_our_call = ContextVar("in_our_call", default=False)


class NotOnHub(InputError):
    """The repo, revision or file doesn't exist, or is hidden from this token."""


class HubUnreachable(TrompeError):
    """The Hub gave no usable answer, or HF_HUB_OFFLINE forbids asking it."""


def resolve(remote: Remote, repo_type: RepoType) -> str:
    """The commit of a tag or branch. Offline, it is the commit that this machine saw last."""
    call = partial(
        HfApi().resolve_revision, remote.repo, revision=remote.revision, repo_type=repo_type
    )
    return call_hub(remote, call, repo_type).resolved


def download(remote: Remote, repo_type: RepoType, patterns: Sequence[str]) -> Path:
    """The repo's folder in the Hub's cache, with every file that matches one of `patterns`."""

    def call() -> str:
        return snapshot_download(
            remote.repo, repo_type=repo_type, revision=remote.revision, allow_patterns=[*patterns]
        )

    return Path(call_hub(remote, call, repo_type))


def call_hub(remote: Remote, call: Callable[[], T], repo_type: RepoType = "dataset") -> T:
    """Runs a call of `huggingface_hub` with retries, and turns its errors into ours.

    `call` must be safe to repeat, since a write that seems to fail may have succeeded.
    """
    tries = 0
    while True:
        try:
            with _timeouts():
                return call()
        except TrompeError:
            raise
        except Exception as error:
            cause = _root_cause(error)
            if not _is_temporary(cause):
                if explained := _explain(cause, remote, repo_type):
                    raise explained from error
                raise
            tries += 1
            wait = max(FIRST_WAIT_S * 2 ** (tries - 1), _requested_wait(cause))
            problem = _problem(cause, f"the {repo_type} {remote}")
            if wait > MAX_WAIT_S or tries == MAX_TRIES:
                raise HubUnreachable(f"{problem}. {_advice(cause)}") from error
            print(f"{problem}. Trying again in {wait:.0f} s.", file=sys.stderr)
            time.sleep(wait)


@contextmanager
def _timeouts() -> Iterator[None]:
    """Most of the client's calls take no timeout, and would wait for ever."""
    hooks, token = get_session().event_hooks["request"], _in_our_call.set(True)
    hooks.append(_add_timeouts)
    try:
        yield
    finally:
        hooks.remove(_add_timeouts)
        _in_our_call.reset(token)


def _add_timeouts(request: Any) -> None:
    if _in_our_call.get():  # the user's other threads share the session
        given = {key: limit for key, limit in request.extensions["timeout"].items() if limit}
        request.extensions["timeout"] = TIMEOUTS_S | given


def _root_cause(error: BaseException) -> BaseException:
    """The HTTP error, which the client wraps in errors of its own."""
    while error.__cause__ and not isinstance(error, httpx.HTTPError):
        error = error.__cause__
    return error


def _is_temporary(cause: BaseException) -> bool:
    if isinstance(cause, errors.HfHubHTTPError):
        return cause.response.status_code in RETRIED_STATUSES
    # Xet fails with RuntimeError, and a gateway's error page is not JSON.
    temporary = httpx.HTTPError | ConnectionError | RuntimeError | json.JSONDecodeError
    return isinstance(cause, temporary) and not isinstance(cause, errors.OfflineModeIsEnabled)


def _explain(cause: BaseException, remote: Remote, repo_type: RepoType) -> TrompeError | None:
    """Our error for a permanent failure, or None if the failure has nothing to do with the Hub."""
    repo, what = remote.repo, f"the {repo_type} {remote}"
    match cause:
        case errors.OfflineModeIsEnabled():
            return HubUnreachable(
                f"This machine lacks files of {what}, and HF_HUB_OFFLINE is set. Unset it, and "
                "run the same command with a network connection."
            )
        case errors.HFValidationError():
            return InputError(f"{repo} is neither a folder nor a repo's name. Write OWNER/NAME.")
        case errors.GatedRepoError():
            return InputError(
                f"The {repo_type} {repo} is gated. Accept its terms on the Hub, then run "
                "`hf auth login`."
            )
        case errors.RevisionNotFoundError():
            return NotOnHub(
                f"The {repo_type} {repo} has no version {remote.revision}. Its page on the Hub "
                "lists the tags and branches that it has."
            )
        case errors.RepositoryNotFoundError():
            return NotOnHub(
                f"{repo} is neither a folder nor a {repo_type} on the Hub. Check the name, or run "
                "`hf auth login` if it is private."
            )
        case errors.RemoteEntryNotFoundError():
            file = cause.response.url.path.rpartition("/")[2]
            return NotOnHub(f"There is no {file} in {what}. Check that this is the right repo.")
        case errors.HfHubHTTPError() if cause.response.status_code == 401:
            return InputError(
                f"The Hub doesn't accept your token for {what}. It may have expired: run "
                "`hf auth login` again."
            )
        case errors.HfHubHTTPError() if cause.response.status_code == 403:
            return InputError(
                f"Your token lacks a permission for {what}{_server_message(cause)}. Run "
                "`hf auth login` with a token that has it, and check any proxy."
            )
        case errors.HfHubHTTPError():
            return TrompeError(
                f"{_problem(cause, what)}. Look for a notice on the repo's page, and check any "
                "proxy and HF_ENDPOINT."
            )
        case errors.LocalEntryNotFoundError() | errors.RevisionResolutionError():
            return HubUnreachable(f"This machine lacks files of {what}. {_advice(cause)}")
        case OSError():
            return TrompeError(
                f"A file of {what} could not be read or saved ({cause}). Make room on the disk, "
                "or set HF_HOME to a folder that you can write to."
            )
        case ValueError():
            return TrompeError(f"The Hub's client refused a request for {what}: {cause}")
    return None


def _requested_wait(cause: BaseException) -> float:
    if not isinstance(cause, errors.HfHubHTTPError):
        return 0
    after = cause.response.headers.get("Retry-After", "").strip()
    if after.isdecimal():
        return int(after)
    with suppress(ValueError):
        return parsedate_to_datetime(after).timestamp() - time.time()
    quota = parse_ratelimit_headers(cause.response.headers)
    return quota.reset_in_seconds if quota and not quota.remaining else 0


def _problem(cause: BaseException, what: str) -> str:
    if isinstance(cause, errors.HfHubHTTPError):
        answer = f"error {cause.response.status_code}{_server_message(cause)}"
    elif isinstance(cause, json.JSONDecodeError):
        answer = "an error page"
    else:
        answer = f"no answer ({str(cause) or 'timed out'})"
    return f"A request to {constants.ENDPOINT} for {what} got {answer}"


def _advice(cause: BaseException) -> str:
    if (wait := _requested_wait(cause)) > MAX_WAIT_S:
        return f"The Hub limits your requests: run the same command in {wait / 60:.0f} minutes."
    if isinstance(cause, errors.HfHubHTTPError):
        return "The Hub is probably busy or down: run the same command later."
    return "Check the network and HF_HUB_OFFLINE, and run the same command again."


def _server_message(error: errors.HfHubHTTPError) -> str:
    words = " ".join((error.server_message or "").split())
    is_page = words.startswith("<")
    return f" ({words:.300})" if words and not is_page else ""
