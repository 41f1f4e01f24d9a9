"""`gograph evaluate`: the metrics of a run, or of any tool's predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from gograph.core.errors import GographError
from gograph.core.files import PathLike, check_outputs
from gograph.core.ontology import ASPECTS, parse_aspects
from gograph.evaluation.files import TruthFile, given_accretion, listed_scores
from gograph.formats.obo import read_obo
from gograph.formats.scores import read_scores
from gograph.formats.text import expand
from gograph.metrics.assessment import assess
from gograph.metrics.protocols import Protocol, protocol_named
from gograph.ops import runtime
from gograph.report.results import Results, print_results, write_json

RESAMPLES = 1000
MOST_RESAMPLES = 10_000


def evaluate(
    run: PathLike | None = None,
    *,
    predictions: PathLike | None = None,
    truth: PathLike | None = None,
    ontology: PathLike | None = None,
    ia: PathLike | None = None,
    aspect: str | list[str] | None = None,
    protocol: str = "cafa",
    propagation: str | None = None,
    step: float | None = None,
    max_terms: int | None = None,
    roots: bool | None = None,
    min_proteins: int | None = None,
    split: str | None = None,
    subset: str | int | None = None,
    breakdown: bool | None = None,
    data: PathLike | None = None,
    hits: PathLike | None = None,
    against: PathLike | None = None,
    bootstrap: int | None = None,
    json: PathLike | None = None,
) -> Results:
    """Print and return each aspect's metrics, for `run` or for the file `predictions`."""
    rules = protocol_named(
        protocol, propagation=propagation, step=step, max_terms=max_terms, roots=roots
    )
    resamples = checked_resamples(RESAMPLES if against and bootstrap is None else bootstrap or 0)
    if against and not resamples:
        raise GographError("--against needs resamples for its test; leave out --bootstrap 0")
    for_files = _given(predictions=predictions, truth=truth, ontology=ontology)
    for_runs = _given(
        split=split,
        subset=subset,
        data=data,
        hits=hits,
        min_proteins=min_proteins,
        breakdown=breakdown,
    )
    check_outputs([json], [predictions, truth, ontology, ia, against, *expand(hits)])
    runtime.start()
    if run is not None and not for_files:
        folders = [run, against] if against else [run]
        results = _of_runs(folders, rules, aspect, ia, resamples, **for_runs)
    elif run is None and predictions and truth and ontology:
        if for_runs:
            raise GographError(f"--{min(for_runs)} needs a run's dataset; leave it out for a file")
        files = [predictions, against] if against else [predictions]
        results = _of_files(files, truth, ontology, rules, aspect, ia, resamples)
    else:
        raise GographError("give either --run, or all of --predictions, --truth and --ontology")
    print_results(results, str(rules), against)
    if json:
        write_json(results, json)
    return results


def checked_resamples(count: int) -> int:
    if count and not 100 <= count <= MOST_RESAMPLES:
        raise GographError(f"--bootstrap must be 0, or from 100 to {MOST_RESAMPLES}, not {count}")
    return count


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _of_files(
    files: list[PathLike],
    truth: PathLike,
    obo: PathLike,
    protocol: Protocol,
    wanted: str | list[str] | None,
    ia: PathLike | None,
    resamples: int,
) -> Results:
    ontology = read_obo(obo)
    true = TruthFile.read(truth, ontology)
    accretion = given_accretion(ia, ontology) if ia else None
    rows = [read_scores(path) for path in files]
    parts = {}
    for aspect in parse_aspects(wanted or ASPECTS):
        terms = protocol.terms(ontology, aspect)
        if protocol.kept_terms:  # with no training labels to count, the tool's own vocabulary
            terms = np.intersect1d(terms, ontology.find(rows[0].term_ids))
        if (part := true.aspect(aspect, terms, protocol, accretion)).members.any():
            parts[aspect] = part
        elif wanted:
            raise GographError(f"{truth} holds no {aspect} term; leave that out of --aspect")
    listed = [listed_scores(path, rows.pop(0), true, parts, protocol) for path in files]
    if not parts:
        raise GographError(f"{truth} holds no term that {protocol.name} counts; check the file")

    results = {}
    for aspect, part in parts.items():
        first, *second = (assess(each[aspect], part.truth, protocol, resamples) for each in listed)
        results[aspect] = first.summary(*second)
    return results


def _of_runs(
    folders: list[PathLike],
    protocol: Protocol,
    wanted: str | list[str] | None,
    ia: PathLike | None,
    resamples: int,
    breakdown: bool = False,
    **choices: Any,
) -> Results:
    # Imported here so that scoring a file does not wait for Flax and the training stack.
    from gograph.evaluation.runs import RunEvaluator
    from gograph.runs.run import open_run

    choices["subset"] = str(choices.get("subset", "all"))
    evaluator = RunEvaluator([open_run(folder) for folder in folders], protocol, **choices)
    if ia:
        evaluator = replace(
            evaluator, given_accretion=given_accretion(ia, evaluator.dataset.ontology)
        )

    aspects, results = evaluator.aspects(wanted), {}
    groups = evaluator.breakdown(aspects) if breakdown else {}
    for aspect in aspects:
        scores = [evaluator.scores(run, aspect) for run in evaluator.runs]
        summaries = {}
        for name, members in ({"": None} | groups.get(aspect, {})).items():
            first, *second = (evaluator.assess(each, aspect, resamples, members) for each in scores)
            summaries[name] = first.summary(*second)
        results[aspect] = summaries.pop("") | {"split": evaluator.split, "subset": evaluator.subset}
        results[aspect] |= {"groups": summaries} if breakdown else {}
    return results
