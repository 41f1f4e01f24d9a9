"""A comparison of runs, in the terminal and as a page after DeepGraphGO's tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from gograph.core.files import PathLike
from gograph.report.page import write_page
from gograph.report.results import (
    METRICS,
    cafa6_meaning,
    figure,
    heading,
    p_value,
    print_table,
    span,
)
from gograph.taxonomy import taxon_name

Comparison = dict[str, Any]  # what `gograph compare` returns

LOWER_IS_BETTER = ("smin", "weighted_smin")
SIGNIFICANCE = 0.05
TITLES = {
    "network": "In the network",
    "homologous": "Outside the network, with a homologue in it",
    "neither": "Neither in the network nor homologous to it",
    "difficult": "Under 60% identity to any training protein",
    "no_hit": "No hit among the training proteins",
    "no_knowledge": "No knowledge: no earlier label",
    "limited_knowledge": "Limited knowledge: earlier labels in other aspects only",
    "partial_knowledge": "Partial knowledge: earlier labels in this aspect",
}


@dataclass
class Cell:
    text: str = "–"
    detail: str = ""
    hint: str = ""
    style: str = ""  # CSS classes


@dataclass
class Grid:
    """Runs down the side, under two levels of headings."""

    caption: str
    headings: dict[str, list[str]]
    rows: dict[str, tuple[Cell, ...]]


def print_comparison(results: Comparison) -> None:
    print(heading(results))
    metrics, rows = ("fmax", "smin", "aupr"), []
    for aspect in results["aspects"]:
        present = {name: each for name, each in _summaries(results, aspect).items() if each}
        for name, result in sorted(present.items(), key=lambda item: -item[1]["fmax"]):
            test = result["against_best"]["fmax"]
            verdict = f"{test['difference']:+.3f}, {p_value(test['p'])}"
            cells = [f"{figure(result[m])} {span(result['intervals'][m])}" for m in metrics]
            cells.insert(1, "best" if test["best"] == name else verdict)
            seconds = results["runs"][name]["seconds"].get(aspect)
            rows.append(
                [aspect.upper(), name, *cells, "-" if seconds is None else duration(seconds)]
            )
    print_table(["", "Run", "Fmax", "Against the best", "Smin", "AUPR", "Training"], rows, labels=2)
    if scores := _cafa6_scores(results):
        print()
        lines = (
            [name, cafa6_meaning(each), figure(each["score"])] for name, each in scores.items()
        )
        print_table(["Run", "", "CAFA 6 score"], lines, labels=2)
    for aspect, case in results["protein"]["aspects"].items() if "protein" in results else ():
        _print_case(f"{results['protein']['id']}, {aspect.upper()}", case, list(results["runs"]))


def _print_case(title: str, case: dict[str, Any], order: list[str]) -> None:
    names = [name for name in order if name in case["f1"]]
    known = f"; {len(case['known']):,} known terms are left out" if case["known"] else ""
    print(f"\n{title}: * marks a score at or above the threshold of that method's Fmax{known}")
    rows = [
        [term["term"], shorten(term["name"], 50, placeholder="…"), "yes" if term["true"] else "no"]
        + [
            figure(term["scores"][name] or None) + ("*" if name in term["called_by"] else " ")
            for name in names
        ]
        for term in case["terms"]
    ]
    rows.append(["F1", "", "", *(f"{figure(case['f1'][name])} " for name in names)])
    print_table(["Term", "Name", "True", *names], rows, labels=3)


def _cafa6_scores(results: Comparison) -> dict[str, dict[str, Any]]:
    return {name: run["cafa6"] for name, run in results["runs"].items() if "cafa6" in run}


def write_comparison(results: Comparison, path: PathLike) -> None:
    from gograph.report import comparison_plots as plots  # Matplotlib is slow to import

    aspects = results["aspects"]
    summaries = [each for a in aspects for each in _summaries(results, a).values() if each]
    groups = list(dict.fromkeys(group for each in summaries for group in each["groups"]))
    further = [["weighted_fmax", "weighted_smin"], ["smin", "coverage"], ["auc", "auprc", "pr50"]]

    def by_group(names: Iterable[str], second: str = "aupr") -> list[Grid]:
        return [_grid(results, ["fmax", second], name) for name in names if name in groups]

    weighted = "weighted_fmax" if "weighted_fmax" in summaries[0] else "aupr"
    bands = sorted(name for name in groups if name.startswith("identity_"))
    knowledge = [name for name in TITLES if name.endswith("_knowledge")]

    write_page(
        path,
        "comparison.html",
        results=results,
        leaders={aspect.upper(): _leader(results, aspect) for aspect in aspects},
        main=_grid(results, ["fmax", "aupr"]),
        tests=_table(results, "", ["fmax", "aupr"], lambda m, a: _tests(_summaries(results, a), m)),
        further=[_grid(results, metrics) for metrics in further if metrics[0] in summaries[0]],
        by_network=by_group(["network", "homologous", "neither"]),
        by_species=by_group(filter(str.isdecimal, groups)),
        difficult=by_group(["difficult"]),
        by_identity=by_group(["no_hit", *bands]),
        by_knowledge=by_group(knowledge, weighted),
        cafa6={name: (s["score"], cafa6_meaning(s)) for name, s in _cafa6_scores(results).items()},
        by_frequency=_by_frequency(results, list(summaries[0]["m_aupr_groups"])),
        times=_times(results),
        lines=plots.line_styles(results),
        precision_recall=plots.precision_recall(results),
        training=plots.training(results),
    )


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds >= 0.1 else "< 0.1 s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _summaries(results: Comparison, aspect: str, group: str = "") -> dict[str, dict[str, Any]]:
    """Each run's results; empty where it has no such aspect, or the group has no protein."""
    found = {name: run.get(aspect, {}) for name, run in results["runs"].items()}
    return {
        n: each.get("groups", {}).get(group, {}) if group else each for n, each in found.items()
    }


def _leader(results: Comparison, aspect: str) -> dict[str, Any]:
    summaries = _summaries(results, aspect)
    best = next(filter(None, summaries.values()))["against_best"]["fmax"]["best"]
    return summaries[best] | {"name": best}


def _table(
    results: Comparison, caption: str, metrics: list[str], column: Callable[[str, str], list[Cell]]
) -> Grid:
    aspects = results["aspects"]
    columns = [column(metric, aspect) for metric in metrics for aspect in aspects]
    headings = {
        METRICS[metric] + " ↓" * (metric in LOWER_IS_BETTER): [aspect.upper() for aspect in aspects]
        for metric in metrics
    }
    return Grid(caption, headings, _rows(results, columns))


def _rows(results: Comparison, columns: list[list[Cell]]) -> dict[str, tuple[Cell, ...]]:
    return dict(zip(results["runs"], zip(*columns, strict=True), strict=True))


def _grid(results: Comparison, metrics: list[str], group: str = "") -> Grid:
    def column(metric: str, aspect: str) -> list[Cell]:
        summaries = list(_summaries(results, aspect, group).values())
        cells = _ranked([each.get(metric) for each in summaries], metric in LOWER_IS_BETTER)
        for cell, each in zip(cells, summaries, strict=True):
            if test := each.get("against_best", {}).get(metric):
                cell.detail = "–".join(map(figure, each["intervals"][metric]))
                cell.hint = (
                    f"{test['difference']:+.3f} against {test['best']}, {p_value(test['p'])}"
                )
                cell.style += " level" * (test["p"] >= SIGNIFICANCE)
        return cells

    def count(aspect: str) -> str:
        sizes = (each.get("proteins", 0) for each in _summaries(results, aspect, group).values())
        return f"{max(sizes):,} {aspect.upper()}"

    caption = f"{_title(group)} ({', '.join(map(count, results['aspects']))})" if group else ""
    return _table(results, caption, metrics, column)


def _title(group: str) -> str:
    if group.startswith("identity_"):
        band = group.removeprefix("identity_").replace("-", "–")
        return f"{band}% identity to the nearest training protein"
    if not group.isdecimal():
        return TITLES[group]
    name = taxon_name(int(group))
    return name.replace("taxon", "Taxon") if group in name else f"{name}, taxon {group}"


def _ranked(values: list[float | None], lower_is_better: bool = False) -> list[Cell]:
    """The best and second best are marked, unless all are equal."""
    order = sorted({value for value in values if value is not None}, reverse=not lower_is_better)
    styles = dict(zip(order, ("best", "second"), strict=False)) if len(order) > 1 else {}
    return [Cell() if v is None else Cell(figure(v), style=styles.get(v, "")) for v in values]


def _tests(summaries: dict[str, dict[str, Any]], metric: str) -> list[Cell]:
    def cell(name: str, test: dict[str, Any]) -> Cell:
        if test["best"] == name:
            return Cell("best", style="best level")
        style, difference = "level" * (test["p"] >= SIGNIFICANCE), f"{test['difference']:+.3f}"
        return Cell(difference.replace("-", "−"), p_value(test["p"]), span(test["interval"]), style)

    return [
        cell(n, each["against_best"][metric]) if each else Cell() for n, each in summaries.items()
    ]


def _by_frequency(results: Comparison, groups: list[str]) -> Grid:
    columns = []
    for aspect in results["aspects"]:
        summaries = _summaries(results, aspect).values()
        columns.append(_ranked([each.get("m_aupr") for each in summaries]))
        for group in groups:
            columns.append(
                _ranked([each.get("m_aupr_groups", {}).get(group) for each in summaries])
            )
    names = ["All", *(group.replace("-", "–") for group in groups)]
    return Grid("", {a.upper(): names for a in results["aspects"]}, _rows(results, columns))


def _times(results: Comparison) -> Grid:
    aspects, rows = results["aspects"], {}
    for name, run in results["runs"].items():
        seconds = [run["seconds"].get(aspect) for aspect in aspects]
        seconds.append(sum(filter(None, seconds)) if run["seconds"] else None)
        rows[name] = tuple(Cell() if each is None else Cell(duration(each)) for each in seconds)
    return Grid("", {"Training time": [*map(str.upper, aspects), "Sum"]}, rows)
