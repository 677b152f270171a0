"""What a check finds, and how checks are run and printed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from trompe.errors import TrompeError
from trompe.ray_jobs.isolated import isolated

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
AFTER_A_FAILURE = "If a library or driver is at fault, install it again; otherwise tell us."


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "missing", "broken"]
    """Only what is present can be broken."""
    detail: str
    """What was found, with the fix if it is not ok."""
    public: bool = False
    """Whether `detail` is sure to hold no path, and no name of a user, host or plug-in."""


def ok(detail: str) -> Finding:
    return Finding("ok", detail, public=True)


@dataclass(frozen=True)
class Check:
    subject: str
    function: Callable[[], Finding]
    fix: str = AFTER_A_FAILURE
    """What to do if the function fails in a way that it did not foresee."""
    env: Mapping[str, str] = field(default_factory=dict)
    timeout_s: float = 120

    def run(self) -> Finding:
        """Runs the function in a process of its own, without the Hub."""
        try:
            return isolated(self.function, self.timeout_s, {**OFFLINE, **self.env})
        except TrompeError as error:
            return Finding("broken", f"{str(error).rstrip('.')}. {self.fix}")


def line(subject: str, status: str, detail: str) -> str:
    return f"{status:<8} {subject:<18} {detail}".replace("\n", "\n" + " " * 28).rstrip()


def shareable(findings: Iterable[tuple[str, Finding]]) -> str:
    """A Markdown block of the findings, without the details that may be private."""
    lines = (line(subject, f.status, f.detail if f.public else "") for subject, f in findings)
    return "\n".join(["```text", *lines, "```"])
