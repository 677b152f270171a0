"""The experiments' own figures."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trompe.evaluation.figures import COLOURS, CaptionedFigure, error_bars, new_figure
from trompe.evaluation.report.tables import flat, our_glossary
from trompe.evaluation.statistics.series import Rows

CONTROLS = {"untrained": (COLOURS[1], "-"), "pixels": (COLOURS[2], "--"), "shuffled": ("0.5", ":")}
LOWEST_R2 = -0.2


def layer_curves(layers: Rows, classified: Collection[str]) -> Iterator[CaptionedFigure]:
    """A panel for each target. Those that are `classified` have an accuracy, and the rest an R²."""
    targets = pd.DataFrame(map(flat, layers)).groupby("target", sort=False)
    figure = new_figure(2.1 * len(targets) + 0.4, 2.7)
    for place, (target, rows) in enumerate(targets, 1):
        panel, depth = figure.add_subplot(1, len(targets), place), np.arange(len(rows))
        low, high = (rows[f"score_{end}"].astype(float) for end in ("low", "high"))
        panel.fill_between(depth, low, high, color=COLOURS[0], alpha=0.2, lw=0)
        panel.plot(depth, rows["score"], "o-", color=COLOURS[0], label="probe", zorder=3)
        for name, (colour, line) in CONTROLS.items():
            if name in rows:
                panel.plot(depth, rows[name], line, color=colour, label=name)
        ticks = depth[:: -(1 + len(depth) // 4)]
        panel.set_xticks(ticks, rows["layer"].iloc[ticks].replace("projector", "proj."))
        measure, bottom = ("accuracy", 0) if target in classified else ("R²", LOWEST_R2)
        panel.set(title=target, xlabel="layer", ylabel=measure, ylim=(bottom, 1.03))
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    caption = (
        "Test score of a linear probe on each layer's mean over positions, with its 95% interval. "
        f"Layer 0 is a tower's embedding. An R² below {LOWEST_R2} is off the scale."
    )
    yield CaptionedFigure("layers", caption, figure)


def loss_curve(losses: Sequence[float]) -> Iterator[CaptionedFigure]:
    figure = new_figure(4.5, 2.4)
    panel = figure.add_subplot(xlabel="step", ylabel="loss (nats an answer token)")
    panel.plot(range(1, len(losses) + 1), losses)
    panel.set_ylim(bottom=0)
    yield CaptionedFigure("loss", "Training loss, on each step's own batch.", figure)


def head_maps(heads: Rows, shape: tuple[int, int]) -> Iterator[CaptionedFigure]:
    """`shape` is the model's layers and heads."""
    conditions = pd.DataFrame(map(flat, heads)).groupby("condition", sort=False)
    for number, (condition, frame) in enumerate(conditions, 1):
        caption = f"Each head's ablation ({condition}). Grey cells have no measurement."
        yield CaptionedFigure(
            f"heads-{number}", caption, _head_map(frame.dropna(axis=1, how="all"), shape)
        )


def _head_map(frame: pd.DataFrame, shape: tuple[int, int]) -> Figure:
    names = [name for name in ("changed", "top_1", "copy_rate", "shape_recall") if name in frame]
    layers, numbers = frame["head"].str.split(".", expand=True).astype(int).to_numpy().T
    figure = new_figure(2.2 * len(names) + 0.9, 3.4)
    for place, name in enumerate(names, 1):
        grid = np.full(shape, np.nan)
        grid[layers, numbers] = 100 * frame[name].astype(float)
        panel = figure.add_subplot(1, len(names), place, facecolor="0.93")
        image = panel.imshow(grid, vmin=0, vmax=100, origin="lower", aspect="auto")
        panel.set(title=_title(name), xlabel="head", ylabel="layer" * (place == 1))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(image, ax=figure.axes, label="replies (%)", shrink=0.8)
    return figure


def method_bars(methods: Rows, chance: float) -> Iterator[CaptionedFigure]:
    figure = new_figure(0.55 * len(methods) + 2.2, 2.9)
    panel, places = figure.add_subplot(ylabel="accuracy (%)"), np.arange(len(methods))
    for shift, name, colour in ((-0.2, "shared_masks", 0), (0.2, "unseen_masks", 1)):
        values, errors = error_bars([row[name] for row in methods], 100)
        look: dict[str, Any] = {"color": COLOURS[colour], "label": _title(name).lower()}
        panel.bar(places + shift, values, 0.4, yerr=errors, error_kw={"lw": 0.6}, **look)
    panel.axhline(100 * chance, color="0.4", linestyle=":", label="chance")
    panel.set_xticks(places, [f"{row['method']}\n{row['trained']}" for row in methods], size=7)
    panel.set_ylim(0, 100)
    figure.legend(loc="outside upper center", ncols=3)
    yield CaptionedFigure(
        "methods", "Shapes named in the target scenes, with 95% intervals.", figure
    )


def _title(column: str) -> str:
    return str(our_glossary()["columns"][column]["title"])
