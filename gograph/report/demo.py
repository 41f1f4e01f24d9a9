"""What `gograph demo` prints: the test metrics, and a few predictions beside their truth."""

from collections import Counter
from textwrap import shorten
from typing import Any

from gograph.data.dataset import Dataset
from gograph.report.results import Results, figure, print_table

PROTEINS, TERMS = 3, 2  # the proteins shown, and their terms in each aspect


def print_metrics(results: dict[str, Results]) -> None:
    print("Test proteins, protocol cafa. `demo` is one small DeepGraphGO, not the paper's recipe")
    print_table(
        ["", "Proteins", "Fmax", "naive Fmax", "AUPR", "naive AUPR"],
        (
            [aspect.upper(), f"{own['proteins']:,}"]
            + [figure(each[aspect][name]) for name in ("fmax", "aupr") for each in results.values()]
            for aspect, own in results["demo"].items()
        ),
    )


def print_examples(calls: list[dict[str, Any]], dataset: Dataset) -> str:
    """Of the rows of a prediction table, those of the surest proteins. Returns the first's id."""
    seen: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    leading = []
    for call in sorted(calls, key=lambda call: (call["protein"], call["aspect"], -call["score"])):
        seen[call["protein"], call["aspect"]] += 1
        if seen[call["protein"], call["aspect"]] <= TERMS:
            leading.append(call)
            totals[call["protein"]] += call["score"]
    surest = [protein for protein, _ in totals.most_common(PROTEINS)]

    def row(call: dict[str, Any]) -> list[str]:
        labels = dataset.test[call["aspect"].lower()].at(dataset.proteins.find([call["protein"]]))
        is_true = dataset.ontology.index[call["term"]] in labels.indices
        name = shorten(call["name"], 44, placeholder="…")
        cells = call["protein"], call["aspect"].upper(), call["term"], name, figure(call["score"])
        return [*cells, "yes" if is_true else "no"]

    print(f"\nThe {PROTEINS} test proteins that score highest, of a sample")
    shown = (row(call) for call in leading if call["protein"] in surest)
    print_table(["Protein", "", "Term", "Name", "Score", "In its test labels"], shown, labels=4)
    return surest[0]
