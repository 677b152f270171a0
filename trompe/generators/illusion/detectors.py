"""controlnet-aux's detectors, which turn a photo or drawing into a control image."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np

from trompe.generators.base import Pixels

Kind = Literal["canny", "hed", "scribble", "lineart", "pidinet"]

CLASSES = {
    "canny": "CannyDetector",
    "hed": "HEDdetector",
    "scribble": "HEDdetector",
    "lineart": "LineartDetector",
    "pidinet": "PidiNetDetector",
}
WEIGHTS = {
    "canny": (),
    "hed": ("ControlNetHED.pth",),
    "scribble": ("ControlNetHED.pth",),
    "lineart": ("sk_model.pth", "sk_model2.pth"),
    "pidinet": ("table5_pidinet.pth",),
}


class Detector:
    def __init__(self, kind: Kind, folder: Path | None) -> None:
        with warnings.catch_warnings(action="ignore"):  # of detectors that we don't use
            import controlnet_aux

        detector = getattr(controlnet_aux, CLASSES[kind])
        self._detect = detector.from_pretrained(str(folder)) if folder else detector()
        self._options = {"scribble": True} if kind == "scribble" else {}
        self.version = str(controlnet_aux.__version__)

    def __call__(self, picture: Pixels) -> Pixels:
        """Light lines on black, as the ControlNets trained on these detectors expect."""
        lines = self._detect(
            picture, image_resolution=len(picture), output_type="np", **self._options
        )
        return np.ascontiguousarray(lines[..., 0])
