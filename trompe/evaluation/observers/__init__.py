"""Observers answer the questions. `--model` names one as KIND:NAME, such as baseline:random."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.evaluation.observers.base import OBSERVERS, Observer
from trompe.evaluation.observers.checkpoints import listing
from trompe.io.code import UserCode
from trompe.io.hashing import digest
from trompe.registry import HOW_TO_LOAD, is_plugin

FLAGS = {"base_url": "--base-url", "batch": "--batch", "options": "--set", "adapter": "--adapter"}


def observer_named(
    model: str,
    base_url: str | None = None,
    batch: int | None = None,
    options: Mapping[str, Any] | None = None,
    adapter: Path | None = None,
) -> Observer:
    """Makes the observer KIND:NAME. An option that its class doesn't take is refused."""
    kind, _, name = model.partition(":")
    if not name or kind not in OBSERVERS:
        usages = ", ".join(f"{kind}:{cls.argument}" for kind, cls in OBSERVERS.items())
        raise InputError(f"--model takes one of {usages}, not {model!r}. {HOW_TO_LOAD}")
    cls: Any = OBSERVERS[kind]
    given = {"base_url": base_url, "batch": batch, "options": options, "adapter": adapter}
    given = {key: value for key, value in given.items() if value}
    for key in given.keys() - inspect.signature(cls).parameters.keys():
        takers = (k for k, other in OBSERVERS.items() if key in inspect.signature(other).parameters)
        raise InputError(
            f"{FLAGS[key]} has no effect on {kind}:, so leave it out. It is for a --model that "
            f"starts with {' or '.join(f'{taker}:' for taker in takers)}."
        )
    observer: Observer = cls(name, **given)
    if is_plugin(cls):  # replies are reused only while its code and settings are unchanged
        observer.name = getattr(observer, "name", model)
        own = getattr(observer, "fingerprint", None)
        weights = adapter and listing(adapter)
        observer.fingerprint = digest(model, own, UserCode(cls).digest, options, base_url, weights)
    return observer
