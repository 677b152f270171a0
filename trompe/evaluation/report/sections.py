"""Which runs a report sets side by side."""

import re
from collections.abc import Sequence
from functools import cache

from trompe.evaluation.report.runs import Run


def sections_of(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Runs on the same images, under a name for their files. The data's own name plays no part."""

    @cache
    def images(number: int) -> set[str]:
        return {repr(one.benchmark.subject(t)) for one in runs[number].series for t in one.trials}

    def belong_together(one: int, other: int) -> bool:
        if runs[one].about.benchmark != runs[other].about.benchmark:
            return False
        # People may not get through a study, and `trompe threshold` picks other rows for each
        # observer, so the gaps in such runs can be anywhere.
        if any(runs[n].participants or runs[n].about.adaptive for n in (one, other)):
            return not images(one).isdisjoint(images(other))
        # A limit takes a sample of the data, and the samples of smaller limits are part of it.
        return images(one) <= images(other) or images(other) <= images(one)

    groups: list[list[int]] = []
    # Largest first, so that the groups don't depend on the order in which the runs were named.
    for number in sorted(range(len(runs)), key=lambda n: (-len(images(n)), runs[n].name)):
        homes = (group for group in groups if all(belong_together(number, n) for n in group))
        if home := next(homes, None):
            home.append(number)
        else:
            groups.append([number])
    sections: dict[str, list[Run]] = {}
    for group in sorted(map(sorted, groups)):
        about = runs[group[0]].about
        name = re.sub(r"[^\w-]", "_", f"{about.subset}-{about.split}")
        if name.casefold() in map(str.casefold, sections):
            name = f"{name}-{len(sections) + 1}"
        sections[name] = [runs[number] for number in group]
    return sections
