"""A transformers model in a folder or on the Hub: which one it is, and loading it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from PIL import Image

from trompe.errors import InputError, TrompeError, require
from trompe.evaluation.trials import digest
from trompe.io.locations import locate
from trompe.io.words import unknown

KINDS = "hf: takes a vision-language chat model, and clip: a contrastive encoder."


@dataclass(frozen=True)
class Checkpoint:
    name: str
    source: str
    commit: str | None
    version: str
    """The commit, or a digest of the folder's listing."""
    adapter: Path | None = None
    bf16: bool = False

    @classmethod
    def find(cls, model: str) -> Self:
        """Downloads no weights."""
        import huggingface_hub

        require("eval", "torch", "torchvision", "transformers")
        place = locate(model)
        if isinstance(place, Path):
            return cls(place.resolve().name, str(place), None, digest(_listing(place)))
        try:
            config = huggingface_hub.hf_hub_download(
                place.repo, "config.json", revision=place.revision
            )
        except OSError as error:
            raise InputError(
                f"Could not get {place} from the Hub ({type(error).__name__}); check its name, "
                "your connection and your access to it, or name a folder."
            ) from None
        commit = Path(config).parent.name
        return cls(str(place), place.repo, commit, commit)

    def adapted(self, adapter: Path) -> Self:
        require("eval", "peft")
        if not (adapter / "adapter_config.json").is_file():
            raise InputError(f"{adapter} is no adapter; name RUN/adapter of a `trompe finetune`.")
        name, version = f"{self.name}+adapter", digest(self.version, _listing(adapter))
        return replace(self, name=name, version=version, adapter=adapter)

    def in_bf16(self) -> Self:
        return replace(self, version=digest(self.version, "bfloat16"), bf16=True)

    def config(self) -> Any:
        return self._load("AutoConfig")

    def processor(self, options: Mapping[str, Any], needs_text: bool = True) -> Any:
        """Tries the options on an image, since transformers ignores those it doesn't know."""
        from huggingface_hub.errors import StrictDataclassError

        processor = self._load("AutoProcessor")
        alone = processor if hasattr(processor, "preprocess") and not needs_text else None
        if not (images := getattr(processor, "image_processor", alone)):
            raise InputError(f"{self.name} doesn't take both images and text; {KINDS}")
        for name, value in options.items():
            if name not in (known := images.valid_kwargs.__annotations__):
                raise InputError(f"--set: {unknown('processor option', name, known)}")
            try:
                images(Image.new("RGB", (64, 64)), **{name: value})
            except (TypeError, ValueError, StrictDataclassError) as error:
                why = str(error).strip().splitlines()[-1].strip()
                raise InputError(f"--set: {name} can't be {value!r} ({why}).") from None
        return processor

    def model(self, auto_class: str) -> Any:
        """On the accelerator if there is one."""
        import torch

        # Half precision is several times slower on most processors.
        how = {"device_map": "auto"} if torch.accelerator.is_available() else {"dtype": "float32"}
        model = self._load(auto_class, **how | ({"dtype": "bfloat16"} if self.bf16 else {}))
        return (_with_adapter(model, self.adapter) if self.adapter else model).eval()

    def _load(self, auto_class: str, **how: Any) -> Any:
        import transformers

        transformers.logging.disable_progress_bar()  # it would tear through ours
        try:
            return getattr(transformers, auto_class).from_pretrained(
                self.source, revision=self.commit, trust_remote_code=False, **how
            )
        except (ImportError, OSError, ValueError) as error:
            why = str(error).strip().partition("\n")[0].rstrip(".")
            if isinstance(error, ImportError):
                raise TrompeError(f"{self.name} needs a package; install it ({why}).") from None
            raise InputError(f"Could not load {self.name} ({why}); {KINDS}") from None


def _listing(folder: Path) -> dict[str, tuple[int, int]]:
    files = {path.name: path.stat() for path in sorted(folder.iterdir()) if path.is_file()}
    return {name: (file.st_size, file.st_mtime_ns) for name, file in files.items()}


def _with_adapter(model: Any, adapter: Path) -> Any:
    from peft import PeftModel

    try:
        return PeftModel.from_pretrained(model, str(adapter)).get_base_model()
    except (RuntimeError, ValueError):
        raise InputError(
            f"{adapter} doesn't fit this model; name the one that it was trained on."
        ) from None
