"""The replies of `baseline:ideal` and `baseline:scaling`."""

from functools import cache
from pathlib import Path
from random import Random

import pandas as pd
from PIL import Image

from trompe.evaluation.psychophysics.ideal import fold_slant
from trompe.evaluation.psychophysics.scaling import (
    ScalingModel,
    fit_scaling_model,
    scaling_contrast,
)
from trompe.evaluation.trials import Trial, sign_of


@cache
def scaling_model() -> ScalingModel:
    return fit_scaling_model(pd.read_csv(Path(__file__).with_name("todd2005.csv")))


def ideal_reply(image: Image.Image) -> str:
    slant = fold_slant(image)
    return "I can't tell" if slant is None else f"{slant:.2f}"


def scaling_reply(trial: Trial, random: Random) -> str:
    """The model's slant, with a sign that is right as often as the model predicts."""
    model, contrast = scaling_model(), scaling_contrast(trial["optical_slant"], trial["fov"])
    sign = sign_of(trial["truth"]) * (1 if random.random() < model.sign_accuracy(contrast) else -1)
    return f"{sign * model.judged_slant(abs(trial['truth']), contrast):.2f}"
