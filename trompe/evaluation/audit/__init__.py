"""What can be scored on a dataset without seeing what it is meant to test."""

from trompe.evaluation.audit.checks import checks
from trompe.evaluation.audit.findings import Finding
from trompe.evaluation.audit.shortcuts import shortcuts
from trompe.evaluation.data.sources import all_splits
from trompe.evaluation.data.stimuli import Stimuli


def audit(data: str, subset: str | None) -> tuple[str, list[Finding]]:
    """The subset's name, and what was found over all of its splits."""
    splits = all_splits(data, subset)
    stimuli = [Stimuli(split) for split in splits]
    return splits[0].subset, [*shortcuts(stimuli), *checks(stimuli)]
