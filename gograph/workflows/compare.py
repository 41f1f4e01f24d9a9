"""`gograph compare`: several runs of one dataset, side by side."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from gograph.core.arrays import Floats
from gograph.core.errors import GographError
from gograph.core.files import PathLike, check_outputs
from gograph.core.progress import progress
from gograph.evaluation.runs import RunEvaluator
from gograph.formats.text import Paths, expand
from gograph.metrics.bootstrap import paired_test
from gograph.metrics.protocols import protocol_named
from gograph.ops import runtime
from gograph.report.comparison import LOWER_IS_BETTER, print_comparison, write_comparison
from gograph.report.results import write_json
from gograph.runs.run import Run, open_run
from gograph.workflows.evaluate import RESAMPLES, checked_resamples

Entry = tuple[dict[str, Any], dict[str, Floats]]  # a run's summary, and its resampled metrics


def compare(
    run: Paths,
    *,
    out: PathLike | None = None,
    json: PathLike | None = None,
    aspect: str | list[str] | None = None,
    protocol: str = "cafa",
    split: str = "test",
    subset: str | int = "all",
    hits: PathLike | None = None,
    data: PathLike | None = None,
    min_proteins: int | None = None,
    bootstrap: int = RESAMPLES,
    breakdown: bool = True,
) -> dict[str, Any]:
    """Print the main table, write the report and JSON if asked, and return what the JSON holds."""
    if not checked_resamples(bootstrap):
        raise GographError("compare needs resamples for its tests; leave out --bootstrap 0")
    check_outputs([out, json], expand(hits))
    runs = _named(expand(run))
    rules = replace(protocol_named(protocol), by_term=True)
    evaluator = RunEvaluator(
        list(runs.values()), rules, split, str(subset), data, hits, min_proteins
    )
    runtime.start()
    aspects = evaluator.aspects(aspect)
    groups = evaluator.breakdown(aspects) if breakdown else {}

    described = {name: _describe(each) for name, each in runs.items()}
    contests: dict[tuple[str, str], dict[str, Entry]] = defaultdict(dict)  # by aspect and group
    jobs = [(name, a) for name in runs for a in aspects if a in runs[name].record["aspects"]]
    with progress("Comparing", len(jobs)) as advance:
        for name, a in jobs:
            scores = evaluator.scores(runs[name], a)
            whole = evaluator.assess(scores, a, bootstrap)
            summary = whole.summary()
            summary.update(curve=whole.precision_recall(), groups={})
            described[name][a], contests[a, ""][name] = summary, (summary, whole.sampled)
            for group, members in groups.get(a, {}).items():
                part = evaluator.assess(scores, a, bootstrap, members)
                summary["groups"][group] = part.summary()
                contests[a, group][name] = summary["groups"][group], part.sampled
            advance(1)
    for entries in contests.values():
        _test_against_best(entries)

    def standing(name: str) -> float:
        return -sum(described[name][a]["fmax"] for a in aspects if a in described[name])

    results = {
        "protocol": rules.name,
        "rules": str(rules),
        "split": split,
        "subset": str(subset),
        "resamples": bootstrap,
        "aspects": aspects,
        "lack_of_hits": evaluator.lack_of_hits if breakdown else "",
        "runs": {name: described[name] for name in sorted(runs, key=standing)},
    }
    print_comparison(results)
    if json:
        write_json(results, json)
    if out:
        write_comparison(results, out)
    return results


def _named(folders: list[Path]) -> dict[str, Run]:
    """By folder name, or by as much of the path as tells them apart."""
    if not folders:
        raise GographError("compare needs --run")
    paths = [folder.resolve() for folder in folders]
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        names = [str(path.relative_to(os.path.commonpath(paths))) for path in paths]
    return {name: open_run(folder) for name, folder in zip(names, folders, strict=True)}


def _describe(run: Run) -> dict[str, Any]:
    return {"config": run.config, "seconds": run.seconds, "history": run.history}


def _test_against_best(entries: dict[str, Entry]) -> None:
    """Adds to each summary, for each metric, its paired test against that metric's best run."""
    for metric in next(iter(entries.values()))[1]:
        values = {name: sampled[metric] for name, (_, sampled) in entries.items()}
        best = (min if metric in LOWER_IS_BETTER else max)(values, key=lambda name: values[name][0])
        for name, (summary, _) in entries.items():
            test = {"best": best} | paired_test(values[name], values[best])
            summary.setdefault("against_best", {})[metric] = test
