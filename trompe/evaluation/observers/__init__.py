"""Who answers: MODEL is a kind and a name, as in hf:HuggingFaceTB/SmolVLM-256M-Instruct."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.observers.baselines import Baseline
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.observers.contrastive import Contrastive
from trompe.evaluation.observers.generative import Generative
from trompe.evaluation.observers.imported import Imported


def observer_named(
    model: str,
    base_url: str | None = None,
    batch: int | None = None,
    options: Mapping[str, Any] | None = None,
    adapter: Path | None = None,
) -> Observer:
    """`batch` is how many requests run at once. `options` go to the server or the processor."""
    kind, _, name = model.partition(":")
    if base_url and kind != "openai":
        raise InputError(f"--base-url is for a server, so write --model openai:{name or kind}.")
    if adapter and kind != "hf":
        raise InputError("--adapter is for a local model, so write --model hf:ID.")
    if kind in ("baseline", "import") and (batch or options):
        raise InputError(f"{kind}: runs no model, so leave out {'--batch' if batch else '--set'}.")
    match kind if name else None:
        case "openai":
            from trompe.evaluation.observers.endpoint import Endpoint  # a second to import

            return Endpoint(name, base_url, batch, options or {})
        case "hf":
            found = Checkpoint.find(name)
            return Generative(found.adapted(adapter) if adapter else found, batch, options or {})
        case "clip":
            return Contrastive(name, batch, options or {})
        case "baseline":
            return Baseline(name)
        case "import":
            return Imported(name)
    raise InputError(
        f"--model takes openai:NAME, hf:ID, clip:ID, baseline:NAME or import:FILE, not {model!r}."
    )
