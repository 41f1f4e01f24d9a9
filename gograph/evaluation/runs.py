"""A benchmark from a dataset's held-out proteins, which models trained on it can be run on."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from gograph.core.arrays import Ints
from gograph.core.errors import GographError, unknown
from gograph.core.ontology import parse_aspects
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.data.dataset import Dataset
from gograph.data.gather import finder, with_hits
from gograph.data.store import load_dataset
from gograph.evaluation.benchmark import Benchmark
from gograph.evaluation.labels import LabelFiles, read_rules, require_evidence_applies
from gograph.evaluation.predictors import ModelPredictor
from gograph.evaluation.request import Request
from gograph.evaluation.subsets import Subsets
from gograph.evaluation.targets import AspectTargets, Rules, chosen_aspects, knowledge_group
from gograph.homology.search import search_hits
from gograph.metrics.hierarchy import best_terms
from gograph.metrics.information import information_accretion
from gograph.metrics.pairs import transposed
from gograph.metrics.protocols import MIN_PROTEINS, Protocol

SPLITS = ("valid", "test")
HELD_CELLS = 1 << 29


def dataset_benchmark(
    request: Request, protocol: Protocol, models: list[ModelPredictor]
) -> Benchmark:
    """On `request.data`, or else on the dataset that the models were trained on."""
    split, subset = request.split or "test", str(request.subset or "all")
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    if request.min_proteins is not None and not protocol.kept_terms:
        raise GographError("--min_proteins belongs to --protocol deepgoa; leave it out")
    dataset, group = _dataset(request, models), knowledge_group(subset)
    ontology, proteins, find = dataset.ontology, dataset.proteins, finder(dataset.proteins.index)
    by_knowledge = bool(request.known or group or protocol.by_knowledge)
    _require_targets(dataset, request, split, by_knowledge)
    if by_knowledge or request.terms:
        protocol = protocol.with_exclusions()

    rules = read_rules(request, protocol, ontology)
    earlier = LabelFiles.read(request.known, ontology, request.evidence) if request.known else None
    require_evidence_applies(request, earlier)
    given = earlier.of(proteins.ids, find) if earlier else None
    held_out = _HeldOut(dataset, rules, split, by_knowledge, given, request.min_proteins)
    targets = {aspect: held_out.targets(aspect) for aspect in _aspects(dataset, request, models)}

    subsets = Subsets(dataset, np.concatenate([each.rows for each in targets.values()]))
    for aspect, each in targets.items():
        members = (
            each.with_knowledge(group) if group else subsets.members(subset, aspect, each.rows)
        )
        targets[aspect] = each.where(members)
    targets = chosen_aspects(
        targets,
        request.aspect is not None,
        lambda empty: f"--subset {subset} holds no {split} protein in {empty}; choose another",
    )

    breakdown, lack_of_hits = {}, ""
    if request.breakdown:
        subsets = Subsets(dataset, np.concatenate([each.rows for each in targets.values()]))
        if lack_of_hits := subsets.lack_of_hits:
            say(f"The subsets that need homology are left out: {lack_of_hits}")
        for aspect, each in targets.items():
            found = subsets.breakdown(aspect, each.rows)
            breakdown[aspect] = {name: m for name, m in found.items() if each.gaining[m].any()}
    population = {"split": split, "subset": subset}
    scores = _ModelScores(dataset, protocol, targets)
    return Benchmark(
        ontology, protocol, proteins.ids, find, targets, population, breakdown, lack_of_hits, scores
    )


def _dataset(request: Request, models: list[ModelPredictor]) -> Dataset:
    runs = [model.run for model in models if model.run]
    for run in runs:
        if run.fingerprint != runs[0].fingerprint:
            raise GographError(
                f"{runs[0].folder} and {run.folder} come from different datasets or splits "
                f"({runs[0].record['data']} and {run.record['data']}); train both on one dataset"
            )
    if isinstance(request.data, Dataset):
        dataset, name = request.data, "the given dataset"
    elif request.data is not None:
        dataset, name = load_dataset(request.data), str(request.data)
    elif runs:
        dataset, name = runs[0].dataset(), runs[0].record["data"]
    else:
        raise GographError(
            f"{models[0].name} is a model without its run; give its dataset as --data"
        )
    for model in models:
        if not _trained_on(model, dataset):
            raise GographError(
                f"{name} is not the dataset that {model.name} was trained on; give "
                + (f"the one that was at {model.run.record['data']}" if model.run else "that one")
            )
    if request.hits is None:
        return dataset
    return replace(dataset, proteins=with_hits(dataset.proteins, request.hits))


def _trained_on(model: ModelPredictor, dataset: Dataset) -> bool:
    """By the fingerprint, or where either has none, by its proteins, terms and training labels."""
    if model.run and "fingerprint" in dataset.manifest:
        return bool(model.run.fingerprint == dataset.manifest["fingerprint"])
    bundle = model.bundle
    names = (bundle.proteins.ids, dataset.proteins.ids), (bundle.ontology.ids, dataset.ontology.ids)
    if not all(np.array_equal(*pair) for pair in names) or bundle.models.keys() - dataset.tasks:
        return False
    pairs = [
        (getattr(each.task, part), getattr(dataset.tasks[aspect], part))
        for aspect, each in bundle.models.items()
        for part in ("train", "valid")
    ]
    return not any((own.matrix != whole.at(own.rows)).nnz for own, whole in pairs)


def _aspects(dataset: Dataset, request: Request, models: list[ModelPredictor]) -> list[str]:
    """Those wanted, or else all in which there is a model."""
    trained = [name for model in models for name in model.bundle.models]
    offered = parse_aspects(trained or dataset.tasks)
    aspects = offered if request.aspect is None else parse_aspects(request.aspect)
    if absent := [name for name in aspects if name not in offered]:
        lack = f"no {absent[0]} model was trained" if models else f"the dataset has no {absent[0]}"
        raise GographError(f"{lack}; choose from {','.join(offered)}")
    return aspects


def _require_targets(dataset: Dataset, request: Request, split: str, by_knowledge: bool) -> None:
    if by_knowledge and not request.known and not (split == "test" and dataset.gained):
        raise GographError(
            f"no {split} protein of the dataset had labels before, so none has limited or partial "
            "knowledge; use the test proteins of a dataset prepared with --later or with dates, "
            "or give the earlier labels as --known"
        )
    if split == "test" and not dataset.test:
        if not dataset.gained:
            raise GographError("the dataset has no test proteins; use --split valid")
        if not by_knowledge:
            raise GographError(
                "every test protein had labels before; use --subset limited or --subset partial"
            )


@dataclass(frozen=True, eq=False)
class _HeldOut:
    """Turns a dataset's held-out labels into targets."""

    dataset: Dataset
    rules: Rules
    split: str
    by_knowledge: bool  # also the proteins that had labels before, with those left out
    given_known: sparse.csr_array | None  # [proteins, ontology terms] direct, from a file
    min_proteins: int | None

    def targets(self, aspect: str) -> AspectTargets:
        dataset, ontology, task = self.dataset, self.dataset.ontology, self.dataset.tasks[aspect]
        nobody = task.valid.where(np.zeros(len(task.valid), bool))
        fresh = task.valid if self.split == "valid" else dataset.test.get(aspect, nobody)
        gained = earlier = nobody
        if self.by_knowledge and self.split == "test":
            gained, earlier = (
                dataset.gained.get(aspect, nobody),
                dataset.earlier.get(aspect, nobody),
            )
        rows = np.union1d(fresh.rows, gained.rows)
        labels, known = ontology.propagate(fresh.at(rows) + gained.at(rows), roots=True), None
        if self.by_knowledge:
            known = earlier.at(rows)
            known = known if self.given_known is None else known + self.given_known[rows]
            known = ontology.propagate(known, roots=True)
        rules, training = self.rules, task.train.matrix
        if rules.accretion is None:
            rules = replace(rules, accretion=information_accretion(training, ontology))
        terms, annotated = self._terms(aspect, task.train), np.isin(rows, gained.rows)
        return rules.targets(aspect, rows, labels, terms, known, training, annotated)

    def _terms(self, aspect: str, train: Labels) -> Ints:
        terms = self.rules.terms(aspect)
        if not self.rules.protocol.kept_terms:
            return terms
        least = MIN_PROTEINS[aspect] if self.min_proteins is None else self.min_proteins
        kept = terms[train.counts[terms] >= least]
        if not len(kept):
            raise GographError(
                f"no {aspect} term has {least} training proteins; lower --min_proteins"
            )
        return kept


@dataclass(frozen=True, eq=False)
class _ModelScores:
    """Runs models on the targets. It gives a method's own scores, with no taxon constraints."""

    dataset: Dataset
    protocol: Protocol
    targets: dict[str, AspectTargets]
    _proteins: dict[ModelPredictor, Proteins] = field(default_factory=dict)

    def __call__(self, model: ModelPredictor, aspect: str) -> Scores:
        """The scores are computed once if they fit in memory."""
        if aspect not in model.bundle.models:
            raise GographError(f"{model.name} has no {aspect} model; leave that out of --aspect")
        scores = model.bundle.scores(aspect, self._evidence(model), self.targets[aspect].rows)
        if cap := self.protocol.max_terms:  # as if written best first, and read as a file is
            scores = scores.map(lambda block: best_terms(transposed(block), cap + 1).T)
        if len(scores) * len(scores.terms) > HELD_CELLS:
            return scores
        values = scores.dense()
        if not np.isfinite(values.sum()):
            raise GographError(f"{model.name} gives {aspect} scores that are NaN; train it again")
        return replace(scores, compute=values.__getitem__)

    def _evidence(self, model: ModelPredictor) -> Proteins:
        """A model's proteins, with the hits that it needs. One search serves every aspect."""
        if model not in self._proteins:
            method = model.bundle.method
            proteins = replace(model.bundle.proteins, hits=self.dataset.proteins.hits)
            own = [each.rows for name, each in self.targets.items() if name in model.bundle.models]
            needed = method.hit_rows(proteins, np.unique(np.concatenate(own)))
            self._proteins[model] = search_hits(proteins, needed, uses=method.needs)
        return self._proteins[model]
