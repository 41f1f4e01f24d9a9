"""Scoring runs on their dataset's held-out proteins, whole or in the paper's subsets."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike
from gograph.core.ontology import parse_aspects
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.data.dataset import Dataset
from gograph.data.gather import with_hits
from gograph.data.store import load_dataset
from gograph.homology.search import require_search, search_hits, unsearched
from gograph.metrics.assessment import Truth, assess
from gograph.metrics.hierarchy import best_terms
from gograph.metrics.information import information_accretion
from gograph.metrics.pairs import by_term
from gograph.metrics.protocols import MIN_PROTEINS, Protocol
from gograph.metrics.results import Assessment
from gograph.runs.run import Run

SPLITS = ("valid", "test")
SUBSETS = ("all", "network", "homologous", "neither", "difficult", "sequence")
NEED_HITS = ("homologous", "neither", "difficult")
DIFFICULT_IDENTITY = 60.0
FEWEST_IN_SPECIES = 10  # a smaller species is left out of a breakdown
HELD_CELLS = 1 << 29


@dataclass(frozen=True, eq=False)
class RunEvaluator:
    """The proteins, labels and rules on which some runs of one dataset are measured."""

    runs: list[Run]
    protocol: Protocol
    split: str = "test"
    subset: str = "all"
    data: PathLike | None = None
    hits: PathLike | None = None
    min_proteins: int | None = None
    given_accretion: Floats | None = None
    _labels: dict[str, Labels] = field(default_factory=dict, init=False)
    _proteins: dict[Run, Proteins] = field(default_factory=dict, init=False)
    _truths: dict[str, Truth] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.split not in SPLITS:
            raise unknown("split", self.split, SPLITS)
        if self.min_proteins is not None and not self.protocol.kept_terms:
            raise GographError("--min_proteins belongs to --protocol deepgoa; leave it out")
        first = self.runs[0]
        for run in self.runs:
            if run.fingerprint != first.fingerprint:
                raise GographError(
                    f"{first.folder} and {run.folder} come from different datasets or splits "
                    f"({first.record['data']} and {run.record['data']}); train both on one dataset"
                )

    @cached_property
    def dataset(self) -> Dataset:
        run = self.runs[0]
        dataset = run.dataset() if self.data is None else load_dataset(self.data)
        if dataset.manifest["fingerprint"] != run.fingerprint:
            raise GographError(
                f"{self.data} is not the dataset that {run.folder} was trained on; give the one "
                f"that was at {run.record['data']}"
            )
        if self.hits is None:
            return dataset
        return replace(dataset, proteins=with_hits(dataset.proteins, self.hits))

    def aspects(self, wanted: str | list[str] | None) -> list[str]:
        """Those wanted, or else all in which there is a model and a protein to try it on."""
        trained = parse_aspects([name for run in self.runs for name in run.record["aspects"]])
        aspects = trained if wanted is None else parse_aspects(wanted)
        if absent := [name for name in aspects if name not in trained]:
            raise GographError(f"no {absent[0]} model was trained; choose from {','.join(trained)}")
        if self.split == "test" and not self.dataset.test:
            raise GographError("the dataset has no test proteins; use --split valid")
        filled = [name for name in aspects if len(self.labels(name))]
        if not filled or (wanted is not None and filled != aspects):
            empty = ", ".join(name for name in aspects if name not in filled)
            raise GographError(
                f"--subset {self.subset} holds no {self.split} protein in {empty}; choose another"
            )
        return filled

    @cached_property
    def _searched(self) -> Proteins:
        """The dataset's proteins, with the hits of the held-out ones of every aspect."""
        proteins = self.dataset.proteins
        rows = np.concatenate([self._held_out(aspect).rows for aspect in self.dataset.tasks])
        return search_hits(proteins, rows, uses=proteins.evidence)

    def _evidence(self, run: Run) -> Proteins:
        """A run's proteins, with the hits that it needs. One search serves every aspect."""
        if run not in self._proteins:
            proteins = replace(run.bundle.proteins, hits=self.dataset.proteins.hits)
            rows = np.concatenate([self.labels(aspect).rows for aspect in run.bundle.models])
            needed = run.bundle.method.hit_rows(proteins, rows)
            self._proteins[run] = search_hits(proteins, needed, uses=run.bundle.method.needs)
        return self._proteins[run]

    def labels(self, aspect: str) -> Labels:
        if aspect not in self._labels:
            self._labels[aspect] = self._choose(aspect)
        return self._labels[aspect]

    def breakdown(self, aspects: list[str]) -> dict[str, dict[str, Bools]]:
        """The paper's groups of each aspect's `labels`, as far as the dataset's evidence goes."""
        proteins = self.dataset.proteins
        subsets = (
            ["network", "homologous", "neither", "difficult"] if proteins.network else ["difficult"]
        )
        if self.lack_of_hits:
            say(f"The subsets that need homology are left out: {self.lack_of_hits}")
            subsets = [name for name in subsets if name not in NEED_HITS]
        groups = {}
        for aspect in aspects:
            rows = self.labels(aspect).rows
            taxa, counts = np.unique(proteins.taxa[rows], return_counts=True)
            names = [*subsets, *map(str, taxa[(taxa > 0) & (counts >= FEWEST_IN_SPECIES)])]
            found = {name: self._members(name, aspect, rows) for name in names}
            groups[aspect] = {name: members for name, members in found.items() if members.any()}
        return groups

    @cached_property
    def lack_of_hits(self) -> str:
        """Why no homology can be had; "" if it can."""
        try:
            proteins = self.dataset.proteins
            if len(unsearched(proteins, np.arange(len(proteins)))):
                require_search(proteins)
        except GographError as error:
            return str(error)
        return ""

    def scores(self, run: Run, aspect: str) -> Scores:
        """The run's scores for `labels(aspect)`, computed once if they fit in memory."""
        if aspect not in run.bundle.models:
            raise GographError(f"{run.folder} has no {aspect} model; leave that out of --aspect")
        scores = run.bundle.scores(aspect, self._evidence(run), self.labels(aspect).rows)
        if cap := self.protocol.max_terms:  # as if written best first, and read as a file is
            scores = scores.map(lambda block: best_terms(by_term(block), cap + 1).T)
        if len(scores) * len(scores.terms) > HELD_CELLS:
            return scores
        values = scores.dense()
        if not np.isfinite(values.sum()):
            raise GographError(f"{run.folder} gives {aspect} scores that are NaN; train it again")
        return replace(scores, compute=values.__getitem__)

    def assess(
        self, scores: Scores, aspect: str, resamples: int, members: Bools | None = None
    ) -> Assessment:
        """Measure `scores(run, aspect)`, or the protein-centric metrics and AUPR of a group."""
        truth, protocol = self._truth(aspect), self.protocol
        if members is not None:
            chosen = np.flatnonzero(members)
            scores = scores.take(chosen)
            truth = replace(truth, labels=truth.labels[chosen], accretion=None)
            protocol = replace(protocol, by_term=False)
        return assess(scores, truth, protocol, resamples)

    def _held_out(self, aspect: str) -> Labels:
        valid = self.dataset.tasks[aspect].valid
        nobody = valid.where(np.zeros(len(valid), bool))
        return valid if self.split == "valid" else self.dataset.test.get(aspect, nobody)

    def _choose(self, aspect: str) -> Labels:
        labels = self._held_out(aspect)
        if self.protocol.kept_terms:
            labels = labels.where(np.diff(labels.matrix[:, self._terms(aspect)].indptr) > 0)
        return labels.where(self._members(self.subset, aspect, labels.rows))

    def _truth(self, aspect: str) -> Truth:
        if aspect not in self._truths:
            ontology, accretion = self.dataset.ontology, self.given_accretion
            if accretion is None:
                accretion = information_accretion(self.dataset.tasks[aspect].train.matrix, ontology)
            labels = ontology.propagate(self.labels(aspect).matrix, roots=True)
            self._truths[aspect] = Truth.on(ontology, labels, self._terms(aspect), accretion)
        return self._truths[aspect]

    def _terms(self, aspect: str) -> Ints:
        terms = self.protocol.terms(self.dataset.ontology, aspect)
        if not self.protocol.kept_terms:
            return terms

        least = MIN_PROTEINS[aspect] if self.min_proteins is None else self.min_proteins
        kept = terms[self.dataset.tasks[aspect].train.counts[terms] >= least]
        if not len(kept):
            raise GographError(
                f"no {aspect} term has {least} training proteins; lower --min_proteins"
            )
        return kept

    def _members(self, subset: str, aspect: str, rows: Ints) -> Bools:
        """Which of `rows` are in a subset, or in the species of a taxon id."""
        proteins = self.dataset.proteins
        if subset == "all":
            return np.ones(len(rows), bool)
        if subset.isdecimal():
            return proteins.taxa[rows] == int(subset)
        if subset not in SUBSETS:
            raise unknown("subset", subset, [*SUBSETS, *map(str, np.unique(proteins.taxa)[:20])])
        if subset == "difficult":
            hits = self._searched.hits_of(rows)
            trained = np.isin(hits.targets, self.dataset.tasks[aspect].train.rows)
            queries = np.repeat(rows, np.diff(hits.offsets))
            return ~np.isin(rows, queries[trained & (hits.identity >= DIFFICULT_IDENTITY)])
        evidence = proteins.sequences if subset == "sequence" else proteins.network
        if evidence is None:
            lacking = "sequences" if subset == "sequence" else "network"
            raise GographError(f"the dataset has no {lacking}, so --subset {subset} means nothing")
        inside = evidence.present[rows]
        if subset not in NEED_HITS:
            return inside
        homologous = np.zeros(len(rows), bool)
        if not inside.all():
            homologous[~inside] = self._searched.best_hit_rows(rows[~inside], "network") >= 0
        return homologous if subset == "homologous" else ~inside & ~homologous
