"""The measures and the figure for images with several shapes, or none."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from trompe.evaluation.figures import CaptionedFigure, error_bars, featured, panels
from trompe.evaluation.statistics.measures import Measures
from trompe.evaluation.statistics.series import Series

LINES = {"set_recall": "set recall", "false_alarms": "false alarms"}


class SeveralShapesMeasures(Measures):
    compared = ("set_recall", "false_alarms", "exact_set")

    def headline(self, frame: pd.DataFrame) -> dict[str, Any]:
        return self.measured([*self.compared, "control_alarms"], frame)

    def figures(self, series: Sequence[Series]) -> Iterator[CaptionedFigure]:
        if not (shown := featured(series)):
            return
        figure, axes = panels(shown, "shapes in the image", "%", margin=1.1)
        for one, panel in axes:
            counts, parts = zip(*one.frame.groupby("count"), strict=True)
            for name, label in LINES.items():
                values, bars = error_bars([self.measure(name, part) for part in parts], 100)
                panel.errorbar(counts, values, bars, marker="o", elinewidth=0.6, label=label)
            panel.set(xticks=counts, ylim=(-3, 103))
        figure.legend(*panel.get_legend_handles_labels(), loc="outside right upper")
        yield CaptionedFigure(
            "recall-by-count", "Set recall and false alarms, with 95% intervals.", figure
        )
