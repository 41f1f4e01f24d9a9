"""`gograph compare`: several runs and other tools' predictions, side by side."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from gograph.core.arrays import Floats
from gograph.core.errors import GographError
from gograph.core.files import PathLike, check_outputs, replacing
from gograph.core.ontology import Ontology
from gograph.core.progress import progress
from gograph.data.dataset import Dataset
from gograph.evaluation.benchmark import WHOLE, Benchmark, cafa6_score
from gograph.evaluation.case_study import CaseStudy
from gograph.evaluation.choose import open_benchmark
from gograph.evaluation.predictors import (
    ModelPredictor,
    PredictionsLike,
    Predictor,
    RunLike,
    list_predictor,
    model_predictor,
    path_of,
)
from gograph.evaluation.request import RESAMPLES, Request, checked_resamples
from gograph.formats.text import Paths, expand
from gograph.methods.registry import Plugins, load_plugins
from gograph.metrics.bootstrap import paired_test
from gograph.metrics.protocols import protocol_named
from gograph.ops import runtime
from gograph.report.comparison import LOWER_IS_BETTER, Comparison, write_comparison
from gograph.report.results import write_json

Runs: TypeAlias = RunLike | Iterable[RunLike] | Mapping[str, RunLike] | None
Lists: TypeAlias = (
    PredictionsLike | Iterable[PredictionsLike] | Mapping[str, PredictionsLike] | None
)
Entry: TypeAlias = tuple[dict[str, Any], dict[str, Floats]]  # a summary, and its resampled metrics


def compare(
    run: Runs = None,
    *,
    predictions: Lists = None,
    protein: str | None = None,
    out: PathLike | None = None,
    json: PathLike | None = None,
    truth: Paths = None,
    ontology: PathLike | Ontology | None = None,
    known: Paths = None,
    terms: PathLike | None = None,
    evidence: str | Iterable[str] | None = None,
    ia: PathLike | None = None,
    aspect: str | Iterable[str] | None = None,
    protocol: str = "cafa",
    split: str | None = None,
    subset: str | int | None = None,
    hits: PathLike | None = None,
    data: PathLike | Dataset | None = None,
    min_proteins: int | None = None,
    bootstrap: int = RESAMPLES,
    breakdown: bool | None = None,
    plugin: Plugins = (),
) -> Comparison:
    """Measure several predictors on the same proteins, and test each against the best.

    The arguments that are not listed here are those of `gograph.evaluate`.

    Args:
        run: Runs of one dataset: folders, globs, or what `train` or `load` returns. One, a list,
            or a dict that names them; otherwise a run is named by its folder.
        predictions: Other tools' files or pyarrow tables of protein, term and score, likewise.
            They are scored on the runs' dataset, on `data`, or against `truth`.
        protein: One of the scored proteins, to show its terms under every predictor.
        out: A file for the HTML report.
        json: A file to write the results to.
        bootstrap: Resamples of the proteins.
        breakdown: Also compare by species, place in the network and identity to the training
            proteins. On a dataset that is the default.

    Returns:
        What the JSON holds: `runs[NAME][ASPECT]` has the metrics, with the best predictor first.

    Example:
        >>> gograph.compare("runs/*", predictions={"theirs": table}, out="report.html")
    """
    if not checked_resamples(bootstrap):
        raise GographError("compare needs resamples for its tests; leave out --bootstrap 0")
    rules = replace(protocol_named(protocol), by_term=True)
    request = Request(
        truth=truth,
        ontology=ontology,
        known=known,
        terms=terms,
        ia=ia,
        evidence=evidence,
        aspect=aspect,
        subset=subset,
        data=data,
        split=split,
        hits=hits,
        min_proteins=min_proteins,
        breakdown=(not truth if breakdown is None else breakdown) or None,
    )
    runs, lists = _listed(run), _listed(predictions)
    if not (given := runs + lists):
        raise GographError("compare needs --run or --predictions")
    inputs = [*(path_of(each) for _, each in given), *request.inputs, *expand(plugin)]
    check_outputs([out, json], inputs)
    load_plugins(plugin)
    runtime.start()
    opened: list[Predictor] = [model_predictor(each) for _, each in runs]
    opened += [list_predictor(each) for _, each in lists]
    predictors = dict(zip(_names(given), opened, strict=True))
    benchmark = open_benchmark(request, rules, opened)
    case = None if protein is None else CaseStudy(benchmark, protein)

    results = {
        "protocol": rules.name,
        "rules": str(rules),
        "split": benchmark.population.get("split"),
        "subset": benchmark.population.get("subset", "all"),
        "resamples": bootstrap,
        "aspects": list(benchmark.targets),
        "lack_of_hits": benchmark.lack_of_hits,
        "runs": _measured(benchmark, predictors, bootstrap, case),
    }
    if case:
        results["protein"] = case.result()
    with ExitStack() as drafts:  # so that a failure in one file leaves both as they were
        for path, write in ((json, write_json), (out, write_comparison)):
            if path:
                write(results, drafts.enter_context(replacing(path)))
    return results


def _listed(given: Any) -> list[tuple[str, Any]]:
    """Each predictor with the name that it was given, or "". Globs are expanded."""
    if isinstance(given, Mapping):
        return list(given.items())
    if isinstance(given, str | pa.Table) or not isinstance(given, Iterable):
        given = [] if given is None else [given]
    items = list(given)
    paths = expand(each for each in items if isinstance(each, str | os.PathLike))
    others = [each for each in items if not isinstance(each, str | os.PathLike)]
    return [("", each) for each in (*paths, *others)]


def _names(given: list[tuple[str, Any]]) -> list[str]:
    """A folder's or file's name, or as much of the path as tells them apart."""
    located = {i: path_of(each) for i, (name, each) in enumerate(given) if not name}
    paths = {i: Path(path).resolve() for i, path in located.items() if path}
    found = {i: path.name for i, path in paths.items()}
    if len(set(found.values())) < len(set(paths.values())):
        root = os.path.commonpath(list(paths.values()))
        found = {i: str(path.relative_to(root)) for i, path in paths.items()}
    names = [name or found.get(i, f"predictor {i + 1}") for i, (name, _) in enumerate(given)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise GographError(f"two predictors are called {repeated[0]}; give each once")
    return names


def _measured(
    benchmark: Benchmark, predictors: dict[str, Predictor], resamples: int, case: CaseStudy | None
) -> dict[str, dict[str, Any]]:
    """Each predictor's description and results by aspect, the best first."""
    scorers = {name: benchmark.scorer(each) for name, each in predictors.items()}
    jobs = [
        (name, aspect)
        for name, each in predictors.items()
        for aspect in benchmark.targets
        if not isinstance(each, ModelPredictor) or aspect in each.bundle.models
    ]
    results: dict[str, dict[str, Any]] = {name: {} for name in predictors}
    contests: dict[tuple[str, str], dict[str, Entry]] = defaultdict(dict)  # by aspect and group
    with progress("Comparing", len(jobs)) as advance:
        for name, aspect in jobs:
            scores = scorers[name](aspect)
            assessments = benchmark.assess(scores, aspect, resamples)
            summaries = {group: each.summary() for group, each in assessments.items()}
            for group, each in assessments.items():
                contests[aspect, group][name] = summaries[group], each.sampled
            results[name][aspect] = whole = summaries.pop(WHOLE)
            whole.update(curve=assessments[WHOLE].precision_recall(), groups=summaries)
            if case:
                case.add(name, aspect, scores, assessments[WHOLE])
            advance(1)
    for entries in contests.values():
        _test_against_best(entries)

    described, standing = {}, {}
    for name, by_aspect in results.items():
        described[name] = _describe(predictors[name]) | by_aspect
        standing[name] = sum(each["fmax"] for each in by_aspect.values())
        if benchmark.protocol.by_knowledge and by_aspect:
            described[name]["cafa6"] = score = cafa6_score(by_aspect.values())
            standing[name] = score["score"] * score["groups"]
    return {name: described[name] for name in sorted(results, key=lambda name: -standing[name])}


def _describe(predictor: Predictor) -> dict[str, Any]:
    if isinstance(predictor, ModelPredictor) and (run := predictor.run):
        return {"config": run.config, "seconds": run.seconds, "history": run.history}
    return {"config": None, "seconds": {}, "history": []}


def _test_against_best(entries: dict[str, Entry]) -> None:
    """Adds to each summary, for each metric, its paired test against that metric's best run."""
    for metric in next(iter(entries.values()))[1]:
        values = {name: sampled[metric] for name, (_, sampled) in entries.items()}
        best = (min if metric in LOWER_IS_BETTER else max)(values, key=lambda name: values[name][0])
        for name, (summary, _) in entries.items():
            test = {"best": best} | paired_test(values[name], values[best])
            summary.setdefault("against_best", {})[metric] = test
