"""Finding and loading a transformers model, in a folder or on the Hub."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from PIL import Image

from trompe.errors import InputError, TrompeError, require
from trompe.evaluation.trials import digest
from trompe.io.hardware import torch_device
from trompe.io.locations import locate
from trompe.io.words import unknown

KINDS = "hf: takes a vision-language chat model, and clip: a contrastive encoder."
CHAT_CLASS = "AutoModelForImageTextToText"


@dataclass(frozen=True)
class Checkpoint:
    """One version of a model. Nothing is loaded until a method asks for it."""

    name: str
    source: str
    commit: str | None
    version: str
    """The commit, or a digest of the folder's listing."""
    adapter: Path | None = None
    bf16: bool = False

    @classmethod
    def find(cls, model: str) -> Self:
        """The checkpoint in a folder, or at REPO[@REVISION] on the Hub. It downloads no weights."""
        from huggingface_hub import hf_hub_download

        from trompe.io import hub

        require("eval", "torch", "torchvision", "transformers")
        place = locate(model)
        if isinstance(place, Path):
            return cls(place.resolve().name, str(place), None, digest(listing(place)))
        commit = hub.resolve(place, "model")
        # Anyone can resolve a gated repo, so only a file shows whether the user has access.
        config = partial(hf_hub_download, place.repo, "config.json", revision=commit)
        hub.call_hub(place, config, "model")
        return cls(str(place), place.repo, commit, commit)

    def adapted(self, adapter: Path) -> Self:
        """The same model with the LoRA weights in the folder `adapter`."""
        require("eval", "peft")
        if not (adapter / "adapter_config.json").is_file():
            raise InputError(
                f"--adapter {adapter} has no adapter_config.json; give the folder `adapter` that "
                "`trompe finetune` wrote in its --out."
            )
        name, version = f"{self.name}+adapter", digest(self.version, listing(adapter))
        return replace(self, name=name, version=version, adapter=adapter)

    def in_bf16(self) -> Self:
        return replace(self, version=digest(self.version, "bfloat16"), bf16=True)

    def config(self) -> Any:
        return self._load("AutoConfig")

    def processor(self, options: Mapping[str, Any], needs_text: bool = True) -> Any:
        """The processor. Raises InputError for an option that transformers would ignore."""
        from huggingface_hub.errors import StrictDataclassError

        processor = self._load("AutoProcessor")
        alone = processor if hasattr(processor, "preprocess") and not needs_text else None
        if not (images := getattr(processor, "image_processor", alone)):
            raise InputError(f"{self.name} doesn't take both images and text; {KINDS}")
        known = images.valid_kwargs.__annotations__
        for name, value in options.items():
            if name not in known:
                _check_template_option(processor, name, value, known)
                continue
            try:
                images(Image.new("RGB", (64, 64)), **{name: value})
            except (TypeError, ValueError, StrictDataclassError) as error:
                why = str(error).strip().splitlines()[-1].strip()
                raise InputError(f"--set: {name} can't be {value!r} ({why}).") from None
        return processor

    def model(self, auto_class: str) -> Any:
        """The model as that class of transformers loads it, on the GPU if there is one."""
        device = torch_device()
        # Only chat models move tensors between GPUs. An encoder whose towers were split would fail.
        spread = auto_class == CHAT_CLASS and device.type == "cuda"
        # Half precision is several times slower on most CPUs.
        dtype = "bfloat16" if self.bf16 else "float32" if device.type == "cpu" else "auto"
        model = self._load(auto_class, device_map="auto" if spread else device, dtype=dtype)
        return (_with_adapter(model, self.adapter) if self.adapter else model).eval()

    def _load(self, auto_class: str, **how: Any) -> Any:
        import transformers

        transformers.logging.disable_progress_bar()  # it would break up ours
        logging.getLogger("transformers.configuration_utils").addFilter(_is_worth_showing)
        try:
            return getattr(transformers, auto_class).from_pretrained(
                self.source, revision=self.commit, trust_remote_code=False, **how
            )
        except (ImportError, OSError, ValueError) as error:
            why = str(error).strip().partition("\n")[0].rstrip(".")
            if isinstance(error, ImportError):
                raise TrompeError(f"{self.name} needs a package; install it ({why}).") from None
            raise InputError(f"Could not load {self.name} ({why}); {KINDS}") from None


def image_options(processor: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that are for the image processor. The rest are for the chat template."""
    known = getattr(processor, "image_processor", processor).valid_kwargs.__annotations__
    return {name: value for name, value in options.items() if name in known}


def listing(place: Path) -> dict[str, tuple[int, int]]:
    """The size and time of modification of a file, or of each file in a folder, by name."""
    files = {path.name: path.stat() for path in (place, *place.glob("*")) if path.is_file()}
    return {name: (file.st_size, file.st_mtime_ns) for name, file in files.items()}


@contextmanager
def adapter_disabled(model: Any) -> Iterator[None]:
    """Within the block, a model that was loaded with an adapter behaves as its base model."""
    from peft.tuners.tuners_utils import BaseTunerLayer
    from peft.utils import AuxiliaryTrainingWrapper

    kinds = (BaseTunerLayer, AuxiliaryTrainingWrapper)
    layers = [layer for layer in model.modules() if isinstance(layer, kinds)]
    for layer in layers:
        layer.enable_adapters(False)
    try:
        yield
    finally:
        for layer in layers:
            layer.enable_adapters(True)


def _is_worth_showing(record: logging.LogRecord) -> bool:
    """SigLIP's config has ids of special tokens that it never uses, and transformers warns."""
    return not record.getMessage().startswith(("Model config: bos_", "Model config: eos_"))


def _check_template_option(processor: Any, name: str, value: Any, others: Iterable[str]) -> None:
    from jinja2 import TemplateError

    words = re.findall(r"\w+", str(getattr(processor, "chat_template", None) or ""))
    if name not in words:
        if name == "enable_thinking":
            raise InputError(f"--set: this model's chat template has no {name}; leave it out.")
        raise InputError(f"--set: {unknown('processor option', name, others)}")
    messages = [{"role": "user", "content": [{"type": "text", "text": "?"}]}]
    render = partial(processor.apply_chat_template, messages, add_generation_prompt=True)
    other: dict[str, Any] = {name: not value} if isinstance(value, bool) else {}
    try:
        has_effect = render(**{name: value}) != render(**other)
    except (TemplateError, TypeError) as error:
        raise InputError(f"--set: {name} can't be {value!r} ({error}).") from None
    if not has_effect:
        raise InputError(
            f"--set: {name}={value!r} has no effect on this model's chat template; give another "
            "value, such as true or false, or leave it out."
        )


def _with_adapter(model: Any, adapter: Path) -> Any:
    from peft import PeftModel

    try:
        return PeftModel.from_pretrained(model, str(adapter)).get_base_model()
    except (RuntimeError, ValueError):
        raise InputError(
            f"{adapter} doesn't fit this model; give the --model that the adapter was trained on."
        ) from None
