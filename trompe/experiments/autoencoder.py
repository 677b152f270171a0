"""The unsupervised baseline of Wang et al. 2023: an autoencoder, and a plane in its latents."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from pydantic import BaseModel, Field, ValidationError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torch import nn

from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.trials import digest
from trompe.experiments.experiment import Experiment
from trompe.experiments.linear import Array, folds_of
from trompe.experiments.splits import content_digest
from trompe.experiments.towers import Layers
from trompe.experiments.training import PLAIN_ADAM, Schedule, delete_checkpoints, train
from trompe.io.files import replacing
from trompe.io.hardware import torch_device
from trompe.io.words import unknown

BATCH = 32
GRID = 4
"""The last maps are pooled to this many cells a side."""


class AutoencoderSettings(BaseModel):
    size: int = Field(256, ge=64, multiple_of=64)
    """Pixels a side, to which images are resized."""
    channels: int = Field(32, ge=1)
    """Of the first convolution. The others have 2, 4 and 4 times as many."""
    latents: int = Field(64, ge=1)
    steps: int = Field(3125, ge=0)
    lr: float = Field(2e-4, gt=0, lt=1)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        for name in options.keys() - cls.model_fields.keys():
            raise InputError(f"--set: {unknown('autoencoder setting', name, cls.model_fields)}")
        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"--set {first['loc'][0]}: {first['msg'].lower()}.") from None


class UNet(nn.Module):
    """A U-Net with the published encoder. Pixels go in and come out between -1 and 1.

    The published decoder enlarges its maps and then convolves them. This one has transposed
    convolutions of the same widths, which take a quarter of the arithmetic.
    """

    def __init__(self, settings: AutoencoderSettings) -> None:
        super().__init__()
        widths = [settings.channels * factor for factor in (1, 2, 4, 4)]
        side, deepest = settings.size // 16, widths[-1]
        self.down = nn.ModuleList(_downsampling(a, b) for a, b in pairwise([1, *widths]))
        self.squeeze = nn.Sequential(
            nn.MaxPool2d(side // GRID, padding=side // GRID // 4),
            nn.Flatten(),
            nn.Linear(deepest * GRID**2, settings.latents),
        )
        self.spread = nn.Sequential(
            nn.Linear(settings.latents, side**2),
            nn.Unflatten(1, (4, side // 2, side // 2)),
            _upsampling(4, deepest),
        )
        self.up = nn.ModuleList(_upsampling(2 * a, b) for a, b in pairwise(widths[::-1]))
        self.paint = nn.ConvTranspose2d(widths[0], 1, 4, 2, 1)

    def encode(self, grey: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
        """Each convolution's maps, and the latents."""
        maps = [grey := stage(grey) for stage in self.down]
        return maps, self.squeeze(grey)

    def forward(self, grey: torch.Tensor) -> Any:
        maps, latents = self.encode(grey)
        drawn = self.spread(latents)
        for stage, skipped in zip(self.up, maps[:0:-1], strict=True):
            drawn = stage(torch.cat([drawn, skipped], dim=1))
        return self.paint(drawn).float().tanh()


def _downsampling(before: int, after: int) -> nn.Module:
    convolution = nn.Conv2d(before, after, 4, 2, 1)
    return nn.Sequential(convolution, nn.LeakyReLU(0.2, inplace=True), nn.BatchNorm2d(after))


def _upsampling(before: int, after: int) -> nn.Module:
    convolution = nn.ConvTranspose2d(before, after, 4, 2, 1)
    return nn.Sequential(convolution, nn.ReLU(inplace=True), nn.BatchNorm2d(after))


class Autoencoder:
    """An encoder that learns from images alone. It is trained when it first has to encode."""

    def __init__(
        self, settings: AutoencoderSettings, images: Stimuli, experiment: Experiment
    ) -> None:
        self._settings, self._images, self._bf16 = settings, images, experiment.bf16
        batch, seed = experiment.batch or BATCH, experiment.design.seed
        self._schedule = Schedule(settings.steps, batch, settings.lr, seed)
        self.fingerprint = digest(
            settings.model_dump(), self._schedule.digest(), self._bf16, content_digest(images)
        )
        self._work = experiment.out / "cache" / f"training-{self.fingerprint}"

    def encode(self, images: Sequence[Image.Image]) -> Layers:
        network = self.network
        with torch.inference_mode():
            maps, latents = network.encode(_centred(self._grey(images)))
        pooled = {str(number): one.mean(dim=(2, 3)).cpu() for number, one in enumerate(maps, 1)}
        return pooled | {"latent": latents.cpu()}

    @cached_property
    def network(self) -> UNet:
        torch.manual_seed(self._schedule.seed)
        network, weights = UNet(self._settings), self._work.with_suffix(".pt")
        if weights.exists():
            network.load_state_dict(torch.load(weights, map_location="cpu"))
        elif self._schedule.steps:
            self._train(network)
            with replacing(weights) as file:
                torch.save(network.state_dict(), file)
            delete_checkpoints(self._work)
        return network.to(torch_device()).eval()

    def _train(self, network: UNet) -> None:
        pictures = map(self._images.picture, self._images.rows)
        grey = torch.cat([self._grey([picture.open()]) for picture in pictures])

        def loss_of(rows: list[int]) -> list[torch.Tensor]:
            # Convolutions in bfloat16 are fast only with the channels last.
            batch = _centred(grey[rows]).to(memory_format=torch.channels_last)
            with torch.autocast(batch.device.type, torch.bfloat16, enabled=self._bf16):
                return [nn.functional.l1_loss(network(batch), batch)]

        groups = [range(len(grey))]
        train(network, loss_of, groups, self._schedule, self._work, "autoencoder", **PLAIN_ADAM)

    def _grey(self, images: Sequence[Image.Image]) -> torch.Tensor:
        size = (self._settings.size,) * 2
        small = [image.convert("L").resize(size, Image.Resampling.BOX) for image in images]
        return torch.from_numpy(np.array(small))[:, None]


def _centred(grey: torch.Tensor) -> torch.Tensor:
    return grey.to(torch_device()) / 127.5 - 1


def perceived_slant(train: Array, test: Array, slants: Array, clusters: Sequence[str]) -> Array:
    """Signed distance from the SVM plane that separates concave from convex, in degrees.

    One factor converts it to degrees, so that the mean magnitude is right on the training rows.
    The SVM learns only signs, so any dependence on the amount of slant comes from the autoencoder.
    """
    search = GridSearchCV(
        make_pipeline(StandardScaler(), LinearSVC(dual=False)),
        {"linearsvc__C": np.logspace(-4, 1, 6)},
        cv=folds_of(clusters),
    ).fit(train, slants > 0)
    degrees = np.abs(slants).mean() / np.abs(search.decision_function(train)).mean()
    return np.asarray(np.clip(degrees * search.decision_function(test), -90, 90))
