"""A benchmark from files of true and known terms."""

from dataclasses import replace

import numpy as np

from gograph.core.errors import GographError
from gograph.core.ontology import ASPECTS, Ontology, parse_aspects
from gograph.core.progress import say
from gograph.data.gather import finder
from gograph.evaluation.benchmark import Benchmark
from gograph.evaluation.labels import LabelFiles, read_rules, require_evidence_applies
from gograph.evaluation.predictors import ListPredictor
from gograph.evaluation.request import Request
from gograph.evaluation.targets import AspectTargets, chosen_aspects, knowledge_group
from gograph.formats.obo import read_obo
from gograph.metrics.information import information_accretion
from gograph.metrics.protocols import Protocol


def file_benchmark(request: Request, protocol: Protocol, first: ListPredictor) -> Benchmark:
    """Where a protocol keeps only some terms, they are those that `first` scores."""
    group = _checked_group(request, protocol)
    assert request.ontology is not None
    given = request.ontology
    ontology = given if isinstance(given, Ontology) else read_obo(given)
    if request.known or request.terms:
        protocol = protocol.with_exclusions()
    rules = read_rules(request, protocol, ontology)
    truth = LabelFiles.read(request.truth, ontology, request.evidence)
    earlier = LabelFiles.read(request.known, ontology, request.evidence) if request.known else None
    require_evidence_applies(request, truth, earlier)

    find = finder({name: row for row, name in enumerate(truth.ids)})
    labels, known, training = ontology.propagate(truth.direct, roots=True), None, None
    if earlier:
        known = ontology.propagate(earlier.of(truth.ids, find), roots=True)
        training = ontology.propagate(earlier.direct) if protocol.by_term else None
        if protocol.by_knowledge and rules.accretion is None:
            say(f"With no --ia, information accretion comes from {earlier.name}")
            rules = replace(rules, accretion=information_accretion(earlier.direct, ontology))

    scored = ontology.find(first.read().term_ids) if protocol.kept_terms else None
    rows, targets = np.arange(len(truth.ids)), {}
    for aspect in parse_aspects(request.aspect or ASPECTS):
        terms = rules.terms(aspect)
        terms = terms if scored is None else np.intersect1d(terms, scored)
        targets[aspect] = rules.targets(aspect, rows, labels, terms, known, training)
    if earlier and truth.curated:
        targets = _without_unchanged(targets, truth.name)
    if group:
        targets = {name: each.where(each.with_knowledge(group)) for name, each in targets.items()}

    def complaint(empty: str) -> str:
        where = f" in --subset {request.subset}" if group else ""
        remedy = "leave that out of --aspect" if request.aspect else "check the files"
        kind = f"new {empty}" if earlier else empty
        return f"{truth.name} holds no {kind} term that counts{where}; {remedy}"

    targets = chosen_aspects(targets, bool(request.aspect), complaint)
    population = {"subset": str(request.subset)} if group else {}
    return Benchmark(ontology, protocol, truth.ids, find, targets, population)


def _checked_group(request: Request, protocol: Protocol) -> str | None:
    """Checks the flags, and returns the group of knowledge that --subset names."""
    group = knowledge_group(str(request.subset))
    refused = ["breakdown", "data", "hits", "min_proteins", "split"]
    refused += [] if group or request.subset == "all" else ["subset"]
    if given := [name for name in refused if getattr(request, name) is not None]:
        raise GographError(f"--{given[0]} needs a run's dataset; leave it out with --truth")
    if group and not request.known:
        raise GographError(f"--subset {request.subset} needs the earlier labels, as --known")
    if protocol.by_knowledge and not (request.known and request.terms):
        raise GographError(
            f"--protocol {protocol.name} needs --known, the labels before the deadline (such as "
            "train_terms.tsv), and --terms, the terms that count (a list, or an OBO file)"
        )
    return group


def _without_unchanged(targets: dict[str, AspectTargets], name: str) -> dict[str, AspectTargets]:
    """From a whole release, in which most proteins are as they were, only those that gained."""
    gaining = np.concatenate([each.gaining for each in targets.values()])
    if 2 * gaining.sum() >= len(gaining):
        return targets
    say(
        f"{name} is a whole release: a protein is scored only in an aspect where it gained a "
        f"term ({gaining.sum():,} of {len(gaining):,} cases)"
    )
    return {aspect: each.where(each.gaining) for aspect, each in targets.items()}
