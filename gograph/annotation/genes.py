"""Merging isoforms: a gene has each term at the best score of any of its proteins."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gograph.core.arrays import Ints, Strings, offsets_of, spans, strings
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.predictions import UNSCORED, Predictions, Routes
from gograph.data.coverage import examples


class GeneMerger:
    """Takes blocks of proteins in the order of `names`, and gives each gene after its last protein.

    Only the pairs of unfinished genes wait in memory. A protein may belong to several genes, as
    RefSeq's identical proteins do. One that has no gene stands for itself.
    """

    def __init__(
        self, names: list[str], genes_of: Callable[[str], list[str]], path: PathLike
    ) -> None:
        found = [genes_of(name) for name in names]
        self.unmatched = [name for name, genes in zip(names, found, strict=True) if not genes]
        if len(self.unmatched) == len(names):
            raise GographError(
                f"{path} has none of the proteins, whose ids are like {examples(names)}; give the "
                "annotation that they were made from, or a protein, gene table as --genes"
            )
        self.path = path
        self.genes = [genes or [name] for name, genes in zip(names, found, strict=True)]
        last = {gene: position for position, own in enumerate(self.genes) for gene in own}
        self.ids = strings(sorted(last, key=last.__getitem__))
        numbers = {gene: number for number, gene in enumerate(self.ids)}
        self._last = np.array([last[gene] for gene in self.ids])
        self._offsets = offsets_of(np.array(list(map(len, self.genes))))
        self._numbers = np.array([numbers[gene] for own in self.genes for gene in own], np.int32)
        self._seen = self._given = 0  # proteins taken, and genes given
        self._waiting: list[Predictions] = []
        # A gene takes its taxon, note and each aspect's route from its first scored protein.
        self._taxa = np.zeros(len(self.ids), np.int32)
        self._scored = np.zeros(len(self.ids), bool)
        self._notes = np.full(len(self.ids), "", object)
        self._routes: dict[str, Strings] = defaultdict(
            np.full(len(self.ids), UNSCORED, object).copy
        )

    def __call__(self, block: Predictions, routes: Routes) -> tuple[Predictions, Routes]:
        """The genes that this block completes."""
        offsets = self._offsets[self._seen : self._seen + len(block.ids) + 1]
        self._describe(block, routes, offsets)
        counts = np.diff(offsets)[block.protein]
        copies = block.take(np.repeat(np.arange(len(block)), counts))
        genes = self._numbers[spans(offsets[block.protein], counts)]
        pairs = Predictions.joined([replace(copies, protein=genes), *self._waiting])

        self._seen += len(block.ids)
        done = slice(self._given, int(np.searchsorted(self._last, self._seen)))
        self._given, self._waiting = done.stop, [pairs.take(pairs.protein >= done.stop)]
        pairs, ids, taxa = pairs.take(pairs.protein < done.stop), self.ids[done], self._taxa[done]
        pairs = replace(pairs, ids=ids, taxa=taxa, clades=taxa, protein=pairs.protein - done.start)
        by_aspect = {aspect: names[done] for aspect, names in self._routes.items()}
        no_via = dict.fromkeys(by_aspect, np.full(len(ids), "", object))
        return pairs.distinct(), Routes(ids, by_aspect, no_via, self._notes[done])

    def _describe(self, block: Predictions, routes: Routes, offsets: Ints) -> None:
        proteins = np.repeat(np.arange(len(block.ids)), np.diff(offsets))
        genes, scored = self._numbers[offsets[0] : offsets[-1]], routes.scored
        for protein, gene in zip(proteins.tolist(), genes.tolist(), strict=True):
            if not self._scored[gene]:
                self._scored[gene], self._taxa[gene] = scored[protein], block.taxa[protein]
                self._notes[gene] = routes.notes[protein]
            for aspect, names in routes.routes.items():
                if self._routes[aspect][gene] == UNSCORED:
                    self._routes[aspect][gene] = names[protein]

    @property
    def notices(self) -> list[str]:
        if not self.unmatched:
            return []
        return [
            f"{len(self.unmatched):,} of {len(self.genes):,} proteins have no gene in {self.path} "
            f"({examples(self.unmatched)}); each stands as a gene of its own."
        ]
