"""`gograph evaluate`: the metrics of a run, or of any tool's predictions."""

from collections.abc import Iterable

from gograph.core.errors import GographError
from gograph.core.files import PathLike, check_outputs
from gograph.core.ontology import Ontology
from gograph.data.dataset import Dataset
from gograph.evaluation.benchmark import WHOLE, cafa6_score
from gograph.evaluation.choose import USAGE, open_benchmark
from gograph.evaluation.predictors import (
    PredictionsLike,
    Predictor,
    RunLike,
    any_predictor,
    list_predictor,
    model_predictor,
    path_of,
)
from gograph.evaluation.request import RESAMPLES, Request, checked_resamples
from gograph.formats.text import Paths, expand
from gograph.methods.registry import Plugins, load_plugins
from gograph.metrics.protocols import protocol_named
from gograph.ops import runtime
from gograph.report.results import Results, write_json


def evaluate(
    run: RunLike | None = None,
    *,
    predictions: PredictionsLike | None = None,
    truth: Paths = None,
    ontology: PathLike | Ontology | None = None,
    known: Paths = None,
    terms: PathLike | None = None,
    evidence: str | Iterable[str] | None = None,
    ia: PathLike | None = None,
    aspect: str | Iterable[str] | None = None,
    protocol: str = "cafa",
    propagation: str | None = None,
    step: float | None = None,
    max_terms: int | None = None,
    roots: bool | None = None,
    min_proteins: int | None = None,
    split: str | None = None,
    subset: str | int | None = None,
    breakdown: bool | None = None,
    data: PathLike | Dataset | None = None,
    hits: PathLike | None = None,
    against: RunLike | PredictionsLike | None = None,
    bootstrap: int | None = None,
    json: PathLike | None = None,
    plugin: Plugins = (),
) -> Results:
    """Measure a run on its dataset's held-out proteins, or any tool's predictions.

    Args:
        run: A run's folder, or what `train` or `load` returns.
        predictions: In its place, a file or a pyarrow table of protein, term and score. It is
            scored against `truth`, or on `data`, or on the dataset of a run given as `against`.
        truth: GAFs or tables of protein and term.
        ontology: With `truth`: an OBO file, or a dataset's `ontology`.
        known: The labels from before, likewise. They leave each protein's truth and predictions,
            and `groups` has no, limited and partial knowledge apart.
        terms: The terms that count: a list of GO ids, or an OBO file for its live terms.
        evidence: The evidence codes that count in a GAF, or "all". By default the experimental.
        ia: A table of each term's information accretion. On a dataset it defaults to that of the
            training labels.
        aspect: Some of "mf,bp,cc". By default all there are.
        protocol: "cafa", "cafa6", "kaggle" (CAFA 5's), "deepgraphgo" or "deepgoa".
        propagation: "max", "fill" or "none", in place of the protocol's.
        step: The distance between thresholds, likewise.
        max_terms: A cap on a protein's terms in each aspect, as cafaeval applies it.
        roots: Whether each aspect's root counts as a term.
        min_proteins: Under "deepgoa", the training proteins that a term needs.
        split: A dataset's "test" (the default) or "valid" proteins.
        subset: Only some of them, such as "network", "difficult", "partial" or a taxon id.
        breakdown: Also give `groups` by species, place in the network and identity to training.
        data: The dataset or its folder, for `predictions` or for a run whose dataset has moved.
        hits: Homology hits among the dataset's proteins, in place of a DIAMOND search.
        against: A second run or set of predictions, for a paired bootstrap test.
        bootstrap: Resamples of the proteins, for 95% intervals. With `against`, 1,000 by default.
        json: A file to write the results to.
        plugin: Python files that define methods; see docs/extending.md.

    Returns:
        The metrics by aspect, with the keys that docs/evaluation.md lists.

    Example:
        >>> gograph.evaluate("runs/best", against="theirs.tsv")["mf"]["against"]["fmax"]
    """
    rules = protocol_named(
        protocol, propagation=propagation, step=step, max_terms=max_terms, roots=roots
    )
    paired = against is not None
    resamples = checked_resamples(RESAMPLES if paired and bootstrap is None else bootstrap or 0)
    if paired and not resamples:
        raise GographError("--against needs resamples for its test; leave out --bootstrap 0")
    if (run is None) == (predictions is None):
        raise GographError(f"{USAGE}; a second one goes in --against" if run else USAGE)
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
        breakdown=breakdown,
    )
    inputs = [*map(path_of, (run, predictions, against)), *request.inputs, *expand(plugin)]
    check_outputs([json], inputs)
    load_plugins(plugin)
    runtime.start()
    predictors: list[Predictor] = [
        list_predictor(predictions) if run is None else model_predictor(run)
    ]
    predictors += [any_predictor(against)] if paired else []
    benchmark = open_benchmark(request, rules, predictors)

    scorers, results = list(map(benchmark.scorer, predictors)), {}
    for name in benchmark.targets:
        own, *other = (benchmark.assess(scorer(name), name, resamples) for scorer in scorers)
        groups = {group: own[group].summary(*(each[group] for each in other)) for group in own}
        results[name] = groups.pop(WHOLE) | {"rules": str(rules)} | benchmark.population
        if groups or breakdown:
            results[name]["groups"] = groups
    if rules.by_knowledge:
        score = cafa6_score(results.values())
        results = {name: result | {"cafa6": score} for name, result in results.items()}
    if json:
        write_json(results, json)
    return results
