"""Measures of slant judgements. Each is defined in glossary.toml."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from trompe.dataset.columns import Row
from trompe.evaluation.benchmarks.slant.figures import figures_of
from trompe.evaluation.benchmarks.slant.geometry import CUES, has_conflict, has_scaling_contrast
from trompe.evaluation.benchmarks.slant.observers import scaling_model
from trompe.evaluation.figures import CaptionedFigure
from trompe.evaluation.psychophysics.axis import Axis
from trompe.evaluation.psychophysics.cue_weights import fit_cue_weights
from trompe.evaluation.psychophysics.figure import Reference
from trompe.evaluation.psychophysics.measures import ThresholdMeasures, as_estimate
from trompe.evaluation.psychophysics.scaling import scaling_contrast
from trompe.evaluation.statistics.intervals import (
    NAN,
    Estimate,
    area_under_curve,
    regression,
    share,
)
from trompe.evaluation.statistics.measures import Rows
from trompe.evaluation.statistics.series import Series
from trompe.evaluation.trials import CURVATURES, DECIMALS

# The largest effect that counts as none, in degrees and as a share of trials.
MARGINS = {"magnitude": 5.0, "sign_accuracy": 0.1}
FEW_VALUES = 0.8
GEOMETRY = ["signed_slant", "fov", "optical_slant", "surface", "tilt", "offset"]
MODEL_CAPTION = (
    "The dashed line is a model, and not people's answers to these images. It is fitted to means "
    "that were model-digitised from Todd, Thaler and Dijkstra 2005."
)


class SlantMeasures(ThresholdMeasures):
    compared = ("error", "sign_accuracy", "gain")
    broken_down = ("error", "sign_accuracy", "magnitude")
    table_for_each_task = False

    def main(self, task: str) -> str:
        return "gain"

    def correct(self, task: str) -> str:
        return "sign_accuracy"

    def outcomes(self, trials: pd.DataFrame) -> pd.DataFrame:
        answer, truth = trials["answer"].astype(float), trials["truth"].astype(float)
        agreement = np.sign(answer * truth)
        frame = trials.assign(
            answer=answer,
            curvature=np.sign(truth).map(CURVATURES),
            error=(answer - truth).abs(),
            magnitude=answer.abs(),
            sign_accuracy=pd.Series(agreement > 0, dtype=float).where(truth != 0),
            flips=pd.Series(agreement < 0, dtype=float).where(truth != 0),
        )
        if "shown" in trials:
            for name, angles in (("copy_rate", answer), ("copy_chance", truth)):
                pairs = zip(angles, trials["shown"], strict=True)
                frame[name] = [
                    float(any(abs(angle - s) <= 0.5 for s in shown)) for angle, shown in pairs
                ]
        return frame

    def outcome_of(self, name: str) -> str:
        return "magnitude" if name == "gain" else name

    def measure(self, name: str, frame: pd.DataFrame) -> Estimate:
        return gain(frame["magnitude"], frame) if name == "gain" else super().measure(name, frame)

    def difference(self, name: str, first: pd.DataFrame, second: pd.DataFrame) -> Estimate:
        if name == "gain":
            return gain(second["magnitude"] - first["magnitude"], first)
        return super().difference(name, first, second)

    def headline(self, frame: pd.DataFrame) -> dict[str, Any]:
        found = self.measured([*self.compared, "flips", "copy_rate", "copy_chance"], frame)
        return found | _cue_weights(frame)

    def summary(self, headline: Mapping[str, Any]) -> list[str]:
        if "weights_reason" not in headline:
            return super().summary(headline)
        if reason := headline["weights_reason"]:
            return [f"cue weights not found: {reason}"]
        weights = ("{} {:.2f} [{:.2f}, {:.2f}]".format(c, *headline[f"{c}_weight"]) for c in CUES)
        return [f"cue weights: {', '.join(weights)}"]

    def axis(self, rows: pd.DataFrame, task: str) -> Axis | None:
        if not all(map(has_scaling_contrast, _geometries(rows))):
            return None
        level = np.sign(rows["signed_slant"]) * scaling_contrast(rows["optical_slant"], rows["fov"])
        return Axis("scaling contrast", level, rows["fov"], sides=("concave", "convex"))

    def is_right(self, frame: pd.DataFrame) -> pd.Series:
        return frame["sign_accuracy"].where(frame["magnitude"] > 0)

    def reference(self) -> Reference:
        return Reference("scaling-contrast model", MODEL_CAPTION, scaling_model().sign_accuracy)

    def details(self, frame: pd.DataFrame) -> dict[str, Rows]:
        effects = list(_dependence(frame))
        if "convexity" in frame:
            return {"read_out": [_read_out(frame)], "dependence": effects}
        return {"anchoring": list(_anchoring(frame, effects)), "dependence": effects}

    def figures(self, series: Sequence[Series]) -> Iterator[CaptionedFigure]:
        yield from figures_of([one for one in series if not one.adaptive])
        yield from super().figures(series)


def _geometries(rows: pd.DataFrame) -> Iterator[Row]:
    """Each different geometry once, without its blank cells."""
    columns = rows.filter([*GEOMETRY, *(f"{cue}_slant" for cue in CUES)])
    for row in columns.drop_duplicates().to_dict("records"):
        yield {name: value for name, value in row.items() if not pd.isna(value)}


def _cue_weights(frame: pd.DataFrame) -> dict[str, Any]:
    if not any(map(has_conflict, _geometries(frame))):
        return {}
    cues = {cue: frame.get(f"{cue}_slant", frame["truth"]) for cue in CUES}
    found = fit_cue_weights(frame["answer"], frame["truth"], cues, frame["cluster"])
    weights = {f"{cue}_weight": as_estimate(found.weights.get(cue), frame) for cue in CUES}
    return weights | {"weights_reason": found.reason or ""}


def gain(magnitude: pd.Series, frame: pd.DataFrame) -> Estimate:
    """Each sign has its own intercept, so that knowing only the sign earns no slope."""
    signs = frame["curvature"].where(magnitude.notna())
    design = pd.get_dummies(signs).assign(gain=frame["truth"].abs())
    return regression(magnitude, design, frame["cluster"])["gain"]


def _anchoring(frame: pd.DataFrame, effects: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    answered = frame[frame["answer"].notna()]
    if answered.empty:
        return
    answers, truths = _spread(answered["answer"]), _spread(answered["truth"])
    few = answers["top_3_magnitudes"] >= FEW_VALUES > truths["top_3_magnitudes"]
    claims = {"few_values": "yes" if few else "no", "follows_slant": _follows_slant(effects)}
    yield {"of": "answers", **answers, **claims}
    yield {"of": "truth", **truths}


def _follows_slant(effects: list[dict[str, Any]]) -> str:
    """Finding no effect does not show that there is none; only the equivalence test does."""
    for row in effects:
        if (row["outcome"], row["term"]) == ("magnitude", "slant"):
            return "no" if row["p_equivalent"] < 0.05 else "yes" if row["p"] < 0.05 else "undecided"
    return "undecided"


def _spread(angles: pd.Series) -> dict[str, Any]:
    rounded = angles.round(DECIMALS).round().astype(int)
    shares = rounded.value_counts(normalize=True)
    return {
        "commonest": ", ".join(f"{angle}°" for angle in shares.index[:3]),
        "top_1": float(shares.iloc[0]),
        "top_3": float(shares.iloc[:3].sum()),
        "top_3_magnitudes": float(rounded.abs().value_counts(normalize=True).iloc[:3].sum()),
        "unique": len(shares),
        "answers": len(angles),
        "entropy": float(stats.entropy(shares, base=2)),
        "multiples_of_5": float((rounded % 5 == 0).mean()),
    }


def _dependence(frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each factor spans one unit, so a coefficient is the change from one end to the other."""
    given = {
        "curvature": np.sign(frame["truth"]),
        "fov": frame.get("fov"),
        "slant": frame.get("optical_slant", frame["truth"].abs()),
    }
    factors = {}
    for name, column in given.items():
        values = np.asarray(column, float)
        if column is not None and (span := np.ptp(values)) > 0:
            factors[name] = (values - values.mean()) / span
    terms = [names for n in (1, 2, 3) for names in itertools.combinations(factors, n)]
    columns = {" × ".join(t): np.prod([factors[name] for name in t], axis=0) for t in terms}
    design = pd.DataFrame(columns | {"mean": np.ones(len(frame))})
    for outcome, margin in MARGINS.items():
        for term, effect in regression(frame[outcome], design, frame["cluster"]).items():
            if term != "mean" and effect.df:
                tests = {"p": effect.p(), "p_equivalent": effect.p_within(margin)}
                yield {"outcome": outcome, "term": term, "effect": effect, **tests}


def _read_out(frame: pd.DataFrame) -> dict[str, Any]:
    known = frame[frame["answer"].notna() & (frame["truth"] != 0)]
    sizes = pd.DataFrame({"said": known["magnitude"], "true": known["truth"].abs()})
    within = sizes - sizes.groupby(known["curvature"]).transform("mean")
    varies = (within.abs().max() > 1e-9).all()
    return {
        "mode_gain": gain(known["mode"].abs(), known),
        "gain": gain(known["magnitude"], known),
        "correlation": float(within["said"].corr(within["true"])) if varies else NAN,
        "mode_sign": share(known["mode"] * known["truth"] > 0, known["cluster"]),
        "sign_area": area_under_curve(known["convexity"], known["truth"] > 0, known["cluster"]),
    }
