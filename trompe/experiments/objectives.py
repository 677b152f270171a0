"""The losses of domain generalisation. A batch holds equally many rows of each scene, in order."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

Classify = Callable[[Tensor], Tensor]
WARM_UP = 0.1
"""The share of the steps in which a penalty's weight is 1, since a large one prevents learning.
This ends before the first validation, so every candidate checkpoint has had the full weight."""


class Objective(nn.Module):
    """Empirical risk minimisation. What a method keeps between steps is in buffers, to resume."""

    title = "ERM"
    has_penalty = False
    """A penalty needs two or more rows of each scene, drawn with replacement."""
    step: Tensor

    def __init__(self, scenes: int, steps: int, strength: float) -> None:
        super().__init__()
        self.scenes, self.steps, self.strength = scenes, steps, strength
        self.register_buffer("step", torch.tensor(0))

    def forward(self, classify: Classify, inputs: Tensor, labels: Tensor) -> Tensor:
        loss = self.loss(classify, inputs, labels)
        self.step += 1
        return loss

    def loss(self, classify: Classify, inputs: Tensor, labels: Tensor) -> Tensor:
        return cross_entropy(classify(inputs), labels)

    def by_scene(self, values: Tensor) -> Tensor:
        return values.view(self.scenes, -1).mean(1)

    def sampling_variance(self, values: Tensor) -> Tensor:
        """The variance of a scene's mean that comes from the choice of rows, averaged over scenes.

        A squared mean is too large by this much. Left in a penalty, it rewards giving every image
        the same output, and with small batches the model collapses to that. For rows drawn without
        replacement this estimate is too large, and the penalty would reward extreme losses.
        """
        rows = values.view(self.scenes, -1)
        return rows.var(1).mean() / rows.shape[1]

    def risks(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.by_scene(cross_entropy(logits, labels, reduction="none"))

    def with_penalty(self, risk: Tensor, penalty: Tensor) -> Tensor:
        """Risk plus weighted penalty, divided by the weight so that the gradients don't jump."""
        weight = self.strength if self.step >= WARM_UP * self.steps else 1
        return (risk + weight * penalty) / max(weight, 1)


class MixUp(Objective):
    """Blends each row with a random other, by a weight from Beta(strength, strength)."""

    title = "MixUp"

    def loss(self, classify: Classify, inputs: Tensor, labels: Tensor) -> Tensor:
        weight = torch.distributions.Beta(self.strength, self.strength).sample().item()
        others = torch.randperm(len(inputs))
        logits = classify(weight * inputs + (1 - weight) * inputs[others])
        own, other = cross_entropy(logits, labels), cross_entropy(logits, labels[others])
        return weight * own + (1 - weight) * other


class RegMixUp(MixUp):
    title = "RegMixUp"

    def loss(self, classify: Classify, inputs: Tensor, labels: Tensor) -> Tensor:
        return cross_entropy(classify(inputs), labels) + super().loss(classify, inputs, labels)


class IRM(Objective):
    """Penalises the squared slope of each scene's risk in a factor on the logits, at 1."""

    title = "IRM"
    has_penalty = True

    def loss(self, classify: Classify, inputs: Tensor, labels: Tensor) -> Tensor:
        logits = classify(inputs)
        slopes = (logits.softmax(1) * logits).sum(1) - logits.gather(1, labels[:, None])[:, 0]
        penalty = self.by_scene(slopes).square().mean() - self.sampling_variance(slopes)
        return self.with_penalty(cross_entropy(logits, labels), penalty)


class VREx(Objective):
    """Penalises the variance of the scenes' risks."""

    title = "VREx"
    has_penalty = True

    def loss(self, classify: Classify, inputs: Tensor, labels: Tensor) -> Tensor:
        losses = cross_entropy(classify(inputs), labels, reduction="none")
        noise = self.sampling_variance(losses) * (self.scenes - 1) / self.scenes
        return self.with_penalty(losses.mean(), self.by_scene(losses).var(correction=0) - noise)


class GroupDRO(Objective):
    """Weighs a scene by exp(strength × the sum of its risks so far)."""

    title = "GroupDRO"
    log_weights: Tensor

    def __init__(self, scenes: int, steps: int, strength: float) -> None:
        super().__init__(scenes, steps, strength)
        self.register_buffer("log_weights", torch.zeros(scenes))

    def loss(self, classify: Classify, inputs: Tensor, labels: Tensor) -> Tensor:
        risks = self.risks(classify(inputs), labels)
        self.log_weights += self.strength * risks.detach()
        return (self.log_weights.softmax(0) * risks).sum()


METHODS: dict[str, tuple[type[Objective], float]] = {
    "erm": (Objective, 0.0),
    "mixup": (MixUp, 0.2),
    "regmixup": (RegMixUp, 10.0),
    "irm": (IRM, 100.0),
    "vrex": (VREx, 10.0),
    "groupdro": (GroupDRO, 0.01),
}
"""Each method's loss and its default strength."""
