"""Metrics in the terminal and as JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from rich import box
from rich.console import Console
from rich.table import Table

from gograph.core.files import PathLike, replacing

Results: TypeAlias = dict[str, dict[str, Any]]  # by aspect

METRICS = {
    "fmax": "Fmax",
    "threshold": "at threshold",
    "precision": "precision",
    "recall": "recall",
    "smin": "Smin",
    "weighted_fmax": "Weighted Fmax",
    "weighted_smin": "Weighted Smin",
    "aupr": "AUPR",
    "m_aupr": "M-AUPR",
    "auc": "Term AUC",
    "auprc": "Term AUPRC",
    "pr50": "Term PR50",
    "coverage": "Coverage",
}
PARTS_OF_FMAX = ("threshold", "precision", "recall")


def write_json(results: dict[str, Any], path: PathLike) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(results, indent=1, allow_nan=False) + "\n")


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def span(interval: Sequence[float]) -> str:
    return f"[{figure(interval[0])}, {figure(interval[1])}]"


def p_value(p: float) -> str:
    return f"p = {p:.2g}" if p < 0.1 else f"p = {p:.2f}"


def print_table(headings: Iterable[str], rows: Iterable[Sequence[str]], labels: int = 1) -> None:
    """The first `labels` columns are text, and the rest figures. No cell is ever cut short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < labels else "right")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False, width=1000).print(table)


def heading(result: dict[str, Any]) -> str:
    """The protocol and the proteins that some figures are for."""
    where = [f"{result['split']} proteins"] if result.get("split") else []
    if where or result.get("subset", "all") != "all":
        where.append(f"subset {result['subset']}")
    return "; ".join(filter(None, [f"Protocol {result['rules']}", ", ".join(where)]))


def cafa6_meaning(score: dict[str, Any]) -> str:
    groups = "the 9" if score["groups"] == 9 else f"only {score['groups']} of the 9"
    return f"the mean weighted Fmax over {groups} pairs of an aspect and a group of knowledge"


def print_results(results: Results, against: PathLike | None = None) -> None:
    first, aspects = next(iter(results.values())), [aspect.upper() for aspect in results]
    print(heading(first))
    if any(name.endswith("_knowledge") for name in first.get("groups", ())):
        print("Each protein's known terms are left out; the first table pools all proteins")
    rows = [["Proteins", *(f"{result['proteins']:,}" for result in results.values()), ""]]
    for metric, name in METRICS.items():
        if metric not in first:
            continue
        cells = [_cell(result, metric) for result in results.values()]
        if metric in PARTS_OF_FMAX:
            rows.append([f"  {name}", *cells, ""])
        else:
            rows.append([name, *cells, _mean([result[metric] for result in results.values()])])
        for group in first["m_aupr_groups"] if metric == "m_aupr" else ():
            cells = [figure(result["m_aupr_groups"][group]) for result in results.values()]
            if set(cells) != {figure(None)}:
                rows.append([f"  {group} training proteins", *cells, ""])
    shown = slice(None if len(results) > 1 else -1)
    print_table(["", *aspects, "Mean"][shown], (row[shown] for row in rows))

    if "against" in first:
        print(f"\nMinus the figures of {against}, with 95% intervals from a paired bootstrap")
        tests = [result["against"] for result in results.values()]
        print_table(["", *aspects], ([METRICS[m], *(_test(t[m]) for t in tests)] for m in tests[0]))
    if "groups" in first:
        _print_groups(results)
    if score := first.get("cafa6"):
        print(f"\nCAFA 6 score: {figure(score['score'])} ({cafa6_meaning(score)})")


def _print_groups(results: Results) -> None:
    groups = [
        (aspect.upper(), name, group)
        for aspect, result in results.items()
        for name, group in result["groups"].items()
    ]
    wanted = ("fmax", "weighted_fmax", "aupr", "coverage")
    metrics = [metric for metric in wanted if any(metric in group for *_, group in groups)]
    rows = [
        [aspect, name, f"{group['proteins']:,}", *(_cell(group, metric) for metric in metrics)]
        for aspect, name, group in groups
    ]
    print()
    print_table(["", "Subset", "Proteins", *(METRICS[m] for m in metrics)], rows, labels=2)


def _cell(result: dict[str, Any], metric: str) -> str:
    interval = result.get("intervals", {}).get(metric)
    return figure(result.get(metric)) + (f" {span(interval)}" if interval else "")


def _mean(values: list[Any]) -> str:
    return figure(None if None in values else sum(values) / len(values))


def _test(test: dict[str, Any]) -> str:
    return f"{test['difference']:+.3f} {span(test['interval'])} {p_value(test['p'])}"
