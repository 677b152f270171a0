"""The observer clip:ID, which answers with the option whose caption is nearest to the image."""

from collections.abc import Generator, Mapping, Sequence
from functools import cached_property
from typing import Any

from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Model, weighed
from trompe.evaluation.observers.checkpoints import KINDS, Checkpoint
from trompe.evaluation.pictures import Picture
from trompe.evaluation.trials import Condition, Reply, Request, digest
from trompe.io.batches import batched
from trompe.registry import register

BATCH = 32


@register
class Contrastive(Model):
    """An encoder of images and texts, such as CLIP or SigLIP.

    Args:
        model: A folder, or REPO[@REVISION] on the Hub.
        batch: How many images are encoded at once.
        options: Settings for the image processor.
    """

    kind = "clip"
    argument = "ID"

    def __init__(
        self, model: str, batch: int | None = None, options: Mapping[str, Any] | None = None
    ) -> None:
        self._checkpoint = Checkpoint.find(model)
        self._batch, self._options = batch or BATCH, dict(options or {})
        self._captions: dict[str, Any] = {}
        self.name = f"clip:{self._checkpoint.name}"
        self.fingerprint = digest("clip", self._checkpoint.version, self._options)

    def check(self, stimuli: Stimuli, conditions: Sequence[Condition]) -> None:
        tasks = stimuli.benchmark.tasks
        for c in conditions:
            if c.shots or not tasks[c.task].is_choice:
                able = " or ".join(name for name, task in tasks.items() if task.is_choice)
                fix = f"use --task {able}, with no --shots" if able else "use a chat model"
                raise InputError(f"An encoder only picks one caption, so it can't do '{c}'; {fix}.")

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        import torch

        for batch in batched(enumerate(requests), self._batch):
            pictures = list(dict.fromkeys(r.turns[-1].picture for _, r in batch))
            images = self._embed_pictures([picture for picture in pictures if picture])
            for index, request in batch:
                captions = list(request.options.values())
                if new := [caption for caption in captions if caption not in self._captions]:
                    self._captions |= dict(zip(new, self.embed_texts(new), strict=True))
                texts = torch.stack([self._captions[caption] for caption in captions])
                cosines = texts @ images[pictures.index(request.turns[-1].picture)]
                weights = (cosines * self.loaded[0].logit_scale.exp().item()).softmax(0).tolist()
                reply = weighed(dict(zip(request.options, weights, strict=True)))
                yield index, reply if request.graded else Reply(reply.reply)

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        """The model and its processor, loaded on first use."""
        processor = self._checkpoint.processor(self._options)
        model = self._checkpoint.model("AutoModel")
        if not hasattr(model, "logit_scale"):
            raise InputError(f"{self.name} is not a contrastive encoder; {KINDS}")
        return model, processor

    def embed_texts(self, texts: list[str]) -> Any:
        """A tensor with a unit vector for each text."""
        # SigLIP pools the last position, so it must be padded as in training; CLIP is indifferent.
        length = self.loaded[0].config.text_config.max_position_embeddings
        lower = [text.lower() for text in texts]
        return self._embed(text=lower, padding="max_length", max_length=length, truncation=True)

    def _embed_pictures(self, pictures: list[Picture]) -> Any:
        """A unit vector for each picture: the mean over its parts, if its view has several."""
        import torch

        parts = [picture.parts() for picture in pictures]
        each = self._embed(images=[part.open() for own in parts for part in own], **self._options)
        means = [own.mean(0) for own in each.split([len(own) for own in parts])]
        return torch.nn.functional.normalize(torch.stack(means), dim=-1)

    def _embed(self, **given: Any) -> Any:
        import torch

        model, processor = self.loaded
        inputs = processor(**given, return_tensors="pt").to(model.device, dtype=model.dtype)
        encode = model.get_text_features if "text" in given else model.get_image_features
        with torch.inference_mode():
            return torch.nn.functional.normalize(encode(**inputs).pooler_output.float(), dim=-1)
