"""An observer: `trompe eval DATA --plugin examples/blobs.py --model blobs:128`."""

import cv2
import numpy as np

import trompe


@trompe.register
class Blobs(trompe.ChatObserver):
    """Counts the patches that are darker than a grey level. It can't read the digit check."""

    kind = "blobs"
    argument = "LEVEL"

    def respond(self, prompt, images):
        dark = np.asarray(images[-1].convert("L")) < int(self.model)
        return f"I count {cv2.connectedComponents(dark.astype(np.uint8))[0] - 1}."
