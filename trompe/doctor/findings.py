"""What a check finds, and how checks are run and printed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from trompe.ray_jobs.backlog import reason_of
from trompe.ray_jobs.isolated import isolated

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
AFTER_A_FAILURE = "If a library or driver is at fault, reinstall it. Otherwise, report this."


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "missing", "broken"]
    """`missing` means not installed or not set up, and `broken` means present but not working."""
    detail: str
    """What was found, with the fix if it is not ok."""
    public: bool = False
    """Whether `detail` is safe to share: it has no path, user name, host name or plug-in name."""


def ok(detail: str) -> Finding:
    return Finding("ok", detail, public=True)


@dataclass(frozen=True)
class Check:
    subject: str
    function: Callable[[], Finding]
    fix: str = AFTER_A_FAILURE
    """The advice to print if the function raises an exception, crashes or hangs."""
    env: Mapping[str, str] = field(default_factory=dict)
    timeout_s: float = 120
    own_process: bool = True
    """False for a check that only reads, and so can't crash in a driver or use the Hub."""

    def run(self) -> Finding:
        """Runs the function. Any failure becomes a finding of `broken`."""
        try:
            if not self.own_process:
                return self.function()
            return isolated(self.function, self.timeout_s, {**OFFLINE, **self.env})
        except Exception as error:
            return Finding("broken", f"{reason_of(error).rstrip('.')}. {self.fix}")


def line(subject: str, status: str, detail: str) -> str:
    """One finding as `trompe doctor` prints it, in columns."""
    return f"{status:<8} {subject:<18} {detail}".replace("\n", "\n" + " " * 28).rstrip()


def shareable(findings: Iterable[tuple[str, Finding]]) -> str:
    """A Markdown block of the findings, without the details that may be private."""
    lines = (line(subject, f.status, f.detail if f.public else "") for subject, f in findings)
    return "\n".join(["```text", *lines, "```"])
