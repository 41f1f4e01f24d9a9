"""The comparison's figures, as inline SVG. The page draws their one legend."""

import io
from collections import defaultdict
from itertools import cycle, product
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from gograph.core.arrays import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5))
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gograph",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#5d6877",
    "axes.grid": True,
    "grid.color": "#e8ecf0",
    "lines.linewidth": 1.4,
}


def line_styles(results: dict[str, Any]) -> dict[str, dict[str, Any]]:
    styles = ({"color": c, "dashes": d} for d, c in cycle(product(DASHES, COLOURS)))
    return dict(zip(results["runs"], styles, strict=False))


@matplotlib.rc_context(STYLE)
def precision_recall(results: dict[str, Any]) -> Markup:
    figure, (panels,) = _panels(results["aspects"], rows=1, height=3.7)
    for aspect, axes in panels.items():
        for f in np.arange(0.1, 1, 0.1):
            reach = np.geomspace(f / (2 - f), 1, 80)
            axes.plot(reach, f * reach / (2 * reach - f), color="#dde2e8", linewidth=0.7)
        for name, style in reversed(line_styles(results).items()):
            if result := results["runs"][name].get(aspect):
                axes.plot(result["curve"]["recall"], result["curve"]["precision"], **style)
                axes.plot(result["recall"], result["precision"], "o", ms=4.5, color=style["color"])
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall", ylabel="Precision")
        axes.grid(False)
    return _svg(figure)


@matplotlib.rc_context(STYLE)
def training(results: dict[str, Any]) -> dict[str, Any] | None:
    """The figure and the names of the runs in it; None if no run was trained in epochs."""
    drawn = set()
    figure, (above, below) = _panels(results["aspects"], rows=2, height=3.0)
    for aspect in results["aspects"]:
        for name, style in line_styles(results).items():
            if len(epochs := _epochs(results["runs"][name]["history"], aspect)):
                drawn.add(name)
                seconds, fmax, loss = epochs.T
                above[aspect].plot(seconds.cumsum(), fmax, marker=".", ms=4, **style)
                below[aspect].plot(np.arange(len(loss)) + 1, loss, marker=".", ms=4, **style)
        above[aspect].set(xlabel="Training seconds of one model", ylabel="Validation Fmax")
        below[aspect].set(xlabel="Epoch", ylabel="Training loss")
        below[aspect].xaxis.set_major_locator(MaxNLocator(integer=True))
        if above[aspect].lines and np.divide(*above[aspect].dataLim.intervalx) < 0.02:
            above[aspect].set_xscale("log")
            above[aspect].xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
            above[aspect].xaxis.set_minor_formatter(NullFormatter())
    names = [name for name in results["runs"] if name in drawn]
    return {"names": names, "svg": _svg(figure)} if drawn else None


def _epochs(history: list[dict[str, Any]], aspect: str) -> Floats:
    """[epochs, (seconds, Fmax, loss)], averaged over a run's seeds. Components are left out."""
    lines = defaultdict(list)
    for line in history:
        if line["aspect"] == aspect and "epoch" in line and "component" not in line:
            lines[line["epoch"]].append([line["train_seconds"], line["valid_fmax"], line["loss"]])
    return np.array([np.array(lines[epoch], float).mean(0) for epoch in sorted(lines)])


def _panels(aspects: list[str], rows: int, height: float) -> tuple[Figure, list[dict[str, Axes]]]:
    figure = Figure(figsize=(3.8 * len(aspects), height * rows), layout="constrained")
    grid = figure.subplots(rows, len(aspects), squeeze=False)
    for axes, aspect in zip(grid[0], aspects, strict=True):
        axes.set_title(aspect.upper(), fontweight="bold")
    return figure, [dict(zip(aspects, row, strict=True)) for row in grid]


def _svg(figure: Figure) -> Markup:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
