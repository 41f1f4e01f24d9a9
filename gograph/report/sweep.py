"""A sweep's figures over its seeds, as a table and a plot."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import cycle, product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import matplotlib
import pyarrow as pa
from matplotlib.figure import Figure

from gograph.report.comparison_plots import COLOURS, DASHES, STYLE

MEAN = "mean"  # the aspect of a row that averages the others
_FIGURES = pa.schema(
    {
        "aspect": pa.string(),
        "proteins": pa.int64(),
        "seeds": pa.int64(),
        "fmax": pa.float64(),
        "fmax_sd": pa.float64(),
        "seconds": pa.float64(),
    }
)

Record = dict[str, Any]  # a run's `run.json`


def summarise(runs: Iterable[tuple[dict[str, str], Record | None]], aspects: list[str]) -> pa.Table:
    """A row for each combination of settings and aspect. A run that failed has no record."""
    groups: dict[tuple[tuple[str, str], ...], list[Record]] = {}
    for settings, record in runs:
        groups.setdefault(tuple(settings.items()), []).extend([record] if record else [])
    parts = {aspect: [aspect] for aspect in aspects} | ({MEAN: aspects} if aspects[1:] else {})
    rows = []
    for (combination, records), (name, part) in product(groups.items(), parts.items()):
        row: dict[str, Any] = dict(combination) | {"aspect": name, "seeds": len(records)}
        if records:
            values = [fmean(record["fixed_fmax"][each] for each in part) for record in records]
            row["proteins"] = records[0]["fixed_proteins"].get(name)
            row["fmax"], row["fmax_sd"] = fmean(values), stdev(values) if values[1:] else None
            row["seconds"] = fmean(sum(r["seconds"][each] for each in part) for r in records)
        rows.append(row)
    varied = [pa.field(key, pa.string()) for key, _ in next(iter(groups))]
    return pa.Table.from_pylist(rows, pa.schema([*varied, *_FIGURES]))


def varied_in(table: pa.Table) -> list[str]:
    return list(table.column_names[: -len(_FIGURES)])


def write_table(table: pa.Table, path: Path) -> None:
    def cell(value: Any) -> str:
        return "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)

    rows = [table.column_names, *(row.values() for row in table.to_pylist())]
    path.write_text("".join("\t".join(map(cell, row)) + "\n" for row in rows), "utf-8")


@matplotlib.rc_context(STYLE)
def write_plot(table: pa.Table, path: Path) -> None:
    """A panel an aspect, the first varied setting across, and a line for each of the others."""
    across, *others = varied_in(table) or [""]
    rows = table.to_pylist()
    ticks = list(dict.fromkeys(row.get(across, "") for row in rows))
    panels: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        panels[row["aspect"]][", ".join(f"{key}={row[key]}" for key in others)].append(row)
    width = max(3.8, 0.55 * len(ticks)) * len(panels) + (2 if others else 0)
    figure = Figure(figsize=(min(width, 40), 3.4), layout="constrained")
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (aspect, lines) in zip(grid, panels.items(), strict=True):
        for (label, points), (dashes, colour) in zip(
            lines.items(), cycle(product(DASHES, COLOURS))
        ):
            places = [ticks.index(point.get(across, "")) for point in points]
            fmax = [point["fmax"] if point["seeds"] else float("nan") for point in points]
            spread = [point["fmax_sd"] or 0 for point in points]
            style = {"color": colour, "dashes": dashes, "marker": "o", "ms": 4, "capsize": 3}
            axes.errorbar(places, fmax, spread, label=label, **style)
        axes.set_xticks(range(len(ticks)), ticks)
        axes.set(xlabel=across, xlim=(-0.5, len(ticks) - 0.5))
        axes.set_title("Mean" if aspect == MEAN else aspect.upper(), fontweight="bold")
    grid[0].set_ylabel("Validation Fmax (mean ± sd over seeds)")
    if others:
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=150)
