"""Subsets of a dataset's targets: by species, place in the network and identity to training."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.errors import GographError, unknown
from gograph.core.proteins import Proteins
from gograph.data.dataset import Dataset
from gograph.homology.search import require_search, search_hits, unsearched

DIFFICULT_IDENTITY = 60.0
# Per cent identity to the nearest training protein, from the first figure to below the second.
BANDS = {f"identity_{low}-{high}": (low, high) for low, high in pairwise((0, 30, 40, 60, 90))}
BANDS["identity_90-100"] = (90, 101)
BY_NETWORK = ("network", "homologous", "neither")
BY_IDENTITY = ("difficult", "no_hit", *BANDS)
NEED_HITS = ("homologous", "neither", *BY_IDENTITY)
SUBSETS = ("all", *BY_NETWORK, *BY_IDENTITY, "sequence", "limited", "partial")
FEWEST_IN_SPECIES = 10  # a smaller species is left out of a breakdown


@dataclass(frozen=True, eq=False)
class Subsets:
    dataset: Dataset
    rows: Ints  # the targets of every aspect, so that one search serves all

    @cached_property
    def searched(self) -> Proteins:
        proteins = self.dataset.proteins
        return search_hits(proteins, self.rows, uses=proteins.evidence)

    @cached_property
    def lack_of_hits(self) -> str:
        """Why no homology can be had; "" if it can."""
        try:
            if len(unsearched(self.dataset.proteins, self.rows)):
                require_search(self.dataset.proteins)
        except GographError as error:
            return str(error)
        return ""

    def breakdown(self, aspect: str, rows: Ints) -> dict[str, Bools]:
        """The members of each subset among `rows`, as far as the dataset's evidence goes."""
        proteins = self.dataset.proteins
        names = [*BY_NETWORK, *BY_IDENTITY] if proteins.network else [*BY_IDENTITY]
        if self.lack_of_hits:
            names = [name for name in names if name not in NEED_HITS]
        taxa, counts = np.unique(proteins.taxa[rows], return_counts=True)
        names += map(str, taxa[(taxa > 0) & (counts >= FEWEST_IN_SPECIES)])
        return {name: self.members(name, aspect, rows) for name in names}

    def members(self, subset: str, aspect: str, rows: Ints) -> Bools:
        """Which of `rows` are in a subset, or in the species of a taxon id."""
        proteins = self.dataset.proteins
        if subset == "all":
            return np.ones(len(rows), bool)
        if subset.isdecimal():
            return proteins.taxa[rows] == int(subset)
        if subset not in SUBSETS:
            raise unknown("subset", subset, [*SUBSETS, *map(str, np.unique(proteins.taxa)[:20])])
        if subset in BY_IDENTITY:
            others = {"difficult": (-1, DIFFICULT_IDENTITY), "no_hit": (-1, 0)}
            low, high = (BANDS | others)[subset]
            identity = self._identity(aspect, rows)
            return (identity >= low) & (identity < high)
        evidence = proteins.sequences if subset == "sequence" else proteins.network
        if evidence is None:
            lacking = "sequences" if subset == "sequence" else "network"
            raise GographError(f"the dataset has no {lacking}, so --subset {subset} means nothing")
        inside = evidence.present[rows]
        if subset not in NEED_HITS:
            return inside
        homologous = np.zeros(len(rows), bool)
        if not inside.all():
            homologous[~inside] = self.searched.best_hit_rows(rows[~inside], "network") >= 0
        return homologous if subset == "homologous" else ~inside & ~homologous

    def _identity(self, aspect: str, rows: Ints) -> Floats:
        """[rows] the highest identity to another training protein of the aspect; -1 with no hit."""
        hits = self.searched.hits_of(rows)
        trained = np.isin(hits.targets, self.dataset.tasks[aspect].train.rows)
        highest = np.full(len(rows), -1, np.float32)
        np.maximum.at(highest, hits.owners[trained], hits.identity[trained])
        return highest
