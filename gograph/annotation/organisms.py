"""Which organism each protein is from, what that rules out, and whether training covers it."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from gograph.annotation.targets import TargetBatch
from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.ontology import Ontology
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.homology.diamond import is_installed
from gograph.homology.search import search_hits
from gograph.runs.bundle import Bundle
from gograph.runs.evidence import rows_to_search
from gograph.taxonomy import common_ancestor, lineage, taxon_name
from gograph.taxonomy.clades import clade_of
from gograph.taxonomy.constraints import TaxonConstraints
from gograph.taxonomy.tree import CELLULAR, EUKARYOTES, VIRUSES

SAMPLE = 200  # proteins whose hits vote on the clade of a whole file
CLOSE = 60.0  # per cent identity; hits in another kingdom seldom reach it
NEAR_COPY = 90.0  # a protein with such a hit goes by its own hits, whatever the rest of its file is
LEAST_CLOSE = 0.2  # of the proteins with hits; fewer are the proteins that all organisms share
AGREEMENT = 0.9
FEW_PROTEINS, FEW_SHARE = 100, 0.05  # a clade under both is as good as missing from training


def broad_clade(taxon: int) -> int:
    """Animals, plants, fungi, bacteria, archaea, viruses, or a major group of protists; or 0."""
    path, clade = lineage(taxon), clade_of(taxon)
    if VIRUSES in path:
        return VIRUSES
    if clade == CELLULAR:
        return path[3] if EUKARYOTES in path[:-1] else 0
    return clade


class Organisms:
    """Follows the organisms of one set of proteins, batch by batch, and tells the user of them.

    Args:
        bundle: The model.
        sample: `Targets.sample` of those proteins.

    Attributes:
        warnings: The clades that are missing from training. They are said as soon as known.
        notices: How proteins without a taxon were treated.
    """

    def __init__(self, bundle: Bundle, sample: Callable[[int], TargetBatch]) -> None:
        self.bundle, self._sample = bundle, sample
        self.constraints = self.constraints_in(bundle.ontology)
        self.warnings: list[str] = []
        self._given: set[int] = set()
        self._clades: set[int] = set()
        self._inferred: Counter[int] = Counter()  # clade 0 counts those left without one

    def constraints_in(self, ontology: Ontology) -> TaxonConstraints:
        """The model's labels add to the shipped constraints only in the model's own ontology."""
        if ontology is not self.bundle.ontology:
            return TaxonConstraints(ontology)
        training = [model.task.train for model in self.bundle.models.values()]
        return TaxonConstraints(ontology, training, self.bundle.proteins.taxa)

    @cached_property
    def training(self) -> Counter[int]:
        """The number of training proteins of each known taxon."""
        rows = np.unique(np.concatenate([m.task.train.rows for m in self.bundle.models.values()]))
        return Counter(filter(None, self.bundle.proteins.taxa[rows].tolist()))

    @property
    def training_species(self) -> str:
        """Such as "Homo sapiens, Mus musculus and 3 other taxa"; "" if they are not known."""
        names = [taxon_name(taxon) for taxon, _ in self.training.most_common(5)]
        others = len(self.training) - len(names)
        return ", ".join(names) + (f" and {others:,} other taxa" if others else "")

    @property
    def taxon(self) -> int:
        """The smallest clade that holds all the organisms so far, or 0."""
        return common_ancestor([*self._given, *self._inferred])

    def expect(self, taxa: Ints) -> None:
        """Takes note of given taxa, and warns of each clade that the model has hardly seen."""
        for taxon in sorted(set(np.unique(taxa).tolist()) - self._given - {0}):
            self._given.add(taxon)
            if (clade := broad_clade(taxon)) and clade not in self._clades:
                self._clades.add(clade)
                self._check_training(taxon, clade)

    def _check_training(self, taxon: int, clade: int) -> None:
        known = {other: count for other, count in self.training.items() if lineage(other)}
        count = sum(count for other, count in known.items() if clade in lineage(other))
        if count < min(FEW_PROTEINS, FEW_SHARE * sum(known.values())):
            whose = f", the clade of {taxon_name(taxon)}" if taxon != clade else ""
            self.warnings.append(
                f"Warning: the model was trained on {f'only {count}' if count else 'no'} proteins "
                f"of {taxon_name(clade)}{whose}. It will miss what is special to that clade, and "
                "give other organisms' terms instead; use a model that covers it."
            )
            say(self.warnings[-1])

    @cached_property
    def _file_clade(self) -> int:
        """The clade that the targets without a taxon agree on, or 0.

        An even sample of all the targets votes, so the answer is the same however they are cut
        into batches, and on every host.
        """
        if (method := self.bundle.method).needs <= {"sequences"}:  # it never searches
            return 0
        sample = self._sample(SAMPLE)
        proteins, voters = sample.proteins, sample.rows[sample.usable & ~has_lineage(sample.taxa)]
        if is_installed():
            wanted = rows_to_search(method, proteins, voters)
            proteins = search_hits(proteins, wanted, self.bundle.proteins, method.needs)
        return _agreed_clade(proteins, voters)

    def taxa_of(self, proteins: Proteins, rows: Ints) -> Ints:
        """[rows] each protein's taxon, or else the clade that hits point to, or else 0.

        If the file is not of one clade, each protein goes by its own hits.
        """
        taxa = proteins.taxa[rows].copy()
        if len(unknown := np.flatnonzero(~has_lineage(taxa))):
            own, identity = _own_clades(proteins, rows[unknown])
            stands = (own > 0) & ((identity >= NEAR_COPY) | (self._file_clade == 0))
            taxa[unknown] = np.where(stands, own, self._file_clade)
        return taxa

    def record(self, given: Ints, used: Ints, scored: Bools) -> None:
        """Takes note of some proteins' given taxa, and of those that `taxa_of` gave them."""
        self.expect(given)
        self._inferred.update(used[~has_lineage(given) & (scored | (used != given))].tolist())

    @property
    def notices(self) -> list[str]:
        found = [f"{taxon_name(c)} ({n:,})" for c, n in self._inferred.most_common() if c]
        lines = []
        if found:
            lines.append(
                "For proteins with no known taxon, the clade was inferred from their hits: "
                f"{', '.join(found)}. Terms that are impossible there are left out; give --taxon "
                "to be sure."
            )
        if count := self._inferred[0]:
            lines.append(
                f"{count:,} proteins have no known taxon, and no hits that point to a clade, so "
                "they may get terms that are impossible for their organism; give --taxon."
            )
        return lines


def has_lineage(taxa: Ints) -> Bools:
    distinct, which = np.unique(taxa, return_inverse=True)
    return np.array([bool(lineage(taxon)) for taxon in distinct.tolist()], bool)[which]


def _kingdoms(taxa: Ints) -> Ints:
    """Hits say no more than this: a close hit in one yeast does not make a protein that yeast's."""
    distinct, which = np.unique(taxa, return_inverse=True)
    return np.array([broad_clade(taxon) for taxon in distinct.tolist()], np.int32)[which]


def _own_clades(proteins: Proteins, rows: Ints) -> tuple[Ints, Floats]:
    """[rows] the clade that holds all of a protein's close hits, or 0; and its highest identity."""
    clades, identity = np.zeros(len(rows), np.int32), np.zeros(len(rows), np.float32)
    if proteins.hits:
        hits = proteins.hits.take(rows)
        close = hits.where((hits.identity >= CLOSE) & (proteins.taxa[hits.targets] > 0))
        if close.present.any():
            found, starts = (
                _kingdoms(proteins.taxa[close.targets]),
                close.offsets[:-1][close.present],
            )
            lowest = np.minimum.reduceat(found, starts)
            clades[close.present] = lowest * (lowest == np.maximum.reduceat(found, starts))
            identity[close.present] = np.maximum.reduceat(close.identity, starts)
    return clades, identity


def _agreed_clade(proteins: Proteins, rows: Ints) -> int:
    """The clade of nearly all the close best hits of some proteins, or 0."""
    if not proteins.hits:
        return 0
    best = proteins.hits.take(rows, most=1)
    votes = _kingdoms(proteins.taxa[best.targets[best.identity >= CLOSE]])
    votes = votes[votes > 0]
    if not len(votes) or len(votes) < LEAST_CLOSE * len(best.targets):
        return 0
    clade, count = Counter(votes.tolist()).most_common(1)[0]
    return clade if count >= AGREEMENT * len(votes) else 0
