"""Calls to the Hub, with a timeout, bounded retries and a sentence for each failure."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

from huggingface_hub import constants, errors
from huggingface_hub.utils import _http, httpx, parse_ratelimit_headers  # type: ignore[attr-defined]

from trompe.errors import InputError, TrompeError
from trompe.io.locations import Remote

T = TypeVar("T")

TRIES = 5
# Seconds.
SILENCE = 120.0
FIRST_WAIT = 1.0
LONGEST_WAIT = 600.0

# With 409 and 412 the repo has moved on, and a write that looks at it afresh may succeed.
PASSING = {408, 409, 412, 429, 500, 502, 503, 504}


class Absent(InputError):
    """The repo or revision doesn't exist, or is hidden from this token."""


def ask(remote: Remote, call: Callable[[], T]) -> T:
    """`call` must be safe to repeat, since a write that seems to fail may have landed."""
    _limit_silence()
    tries = 0
    while True:
        try:
            return call()
        except (OSError, RuntimeError, ValueError, httpx.HTTPError) as error:
            if isinstance(error, TrompeError):
                raise
            cause = _cause(error)
            if refusal := _refusal(remote, cause):
                raise refusal from error
            tries += 1
            wait = max(FIRST_WAIT * 2 ** (tries - 1), _asked_wait(cause))
            if wait > LONGEST_WAIT or tries == TRIES:
                raise _given_up(cause) from error
            print(f"{_trouble(cause)}; trying again in {wait:.0f} s.", file=sys.stderr)
            time.sleep(wait)


@cache
def _limit_silence() -> None:
    """Most of the client's calls take no timeout, and would wait for ever."""
    make = _http._GLOBAL_CLIENT_FACTORY  # which the user may have set, for a proxy

    def limit(request: Any) -> None:
        limits = request.extensions.get("timeout", {})
        request.extensions["timeout"] = {phase: limits[phase] or SILENCE for phase in limits}

    def limited() -> Any:
        client = make()
        client.event_hooks["request"].append(limit)
        return client

    _http.set_client_factory(limited)


def _cause(error: BaseException) -> BaseException:
    """The client wraps what went wrong on the wire in errors of its own."""
    while error.__cause__ and not isinstance(error, httpx.HTTPError):
        error = error.__cause__
    return error


def _refusal(remote: Remote, cause: BaseException) -> TrompeError | None:
    """The explanation of a failure that another try would not mend."""
    repo = remote.repo
    match cause:
        case errors.OfflineModeIsEnabled():
            return TrompeError(f"{repo} is on the Hub, and HF_HUB_OFFLINE is set; unset it.")
        case errors.HFValidationError():
            return InputError(f"{repo} can't be the name of a repo; write it as OWNER/NAME.")
        case errors.GatedRepoError():
            return InputError(f"{repo} is gated; accept its terms, then run `hf auth login`.")
        case errors.RevisionNotFoundError():
            return Absent(f"{repo} has no version {remote.revision}; its card lists those it has.")
        case errors.RepositoryNotFoundError():
            return Absent(
                f"{repo} is neither a folder nor a dataset on the Hub; check the name, or run "
                "`hf auth login` if it is private."
            )
        case errors.RemoteEntryNotFoundError():
            return Absent(f"{remote} lacks a file that it should have; ask its owner.")
        case errors.HfHubHTTPError() if cause.response.status_code == 401:
            return InputError("The Hub doesn't accept your token; run `hf auth login` again.")
        case errors.HfHubHTTPError() if cause.response.status_code == 403:
            return InputError(
                f"The Hub denies your token this access to {repo}{_said(cause)}; run "
                "`hf auth login` with one that has it."
            )
        case errors.HfHubHTTPError():
            if cause.response.status_code not in PASSING:
                return TrompeError(f"{_trouble(cause)} for {repo}; mend that, and try again.")
        # Xet fails with RuntimeError, and a gateway's error page is not JSON.
        case httpx.HTTPError() | ConnectionError() | RuntimeError() | json.JSONDecodeError():
            pass
        case _:
            return TrompeError(f"The transfer for {repo} failed ({cause}); mend that, and retry.")
    return None


def _asked_wait(cause: BaseException) -> float:
    if not isinstance(cause, errors.HfHubHTTPError):
        return 0
    after = cause.response.headers.get("Retry-After", "").strip()
    if after.isdecimal():
        return int(after)
    with suppress(ValueError):
        return parsedate_to_datetime(after).timestamp() - time.time()
    quota = parse_ratelimit_headers(cause.response.headers)
    return quota.reset_in_seconds if quota and not quota.remaining else 0


def _given_up(cause: BaseException) -> TrompeError:
    if (wait := _asked_wait(cause)) > LONGEST_WAIT:
        fix = f"it asks for {wait / 60:.0f} minutes' rest, so run the same command after that"
    elif isinstance(cause, errors.HfHubHTTPError):
        fix = "run the same command later"
    else:
        fix = "check the network, and run the same command again"
    return TrompeError(f"{_trouble(cause)}; {fix}.")


def _trouble(cause: BaseException) -> str:
    if isinstance(cause, errors.HfHubHTTPError):
        return f"The Hub answered {cause.response.status_code}{_said(cause)}"
    if isinstance(cause, json.JSONDecodeError):
        return f"The Hub at {constants.ENDPOINT} answered with an error page"
    return f"No answer came from the Hub at {constants.ENDPOINT} ({str(cause) or 'silence'})"


def _said(error: errors.HfHubHTTPError) -> str:
    words = " ".join((error.server_message or "").split())
    is_page = words.startswith("<")
    return f" ({words:.300})" if words and not is_page else ""
