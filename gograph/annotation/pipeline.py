"""From proteins to blocks of predictions. `predict` writes the blocks, and `load` returns them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gograph.annotation.genes import GeneMerger
from gograph.annotation.organisms import Organisms
from gograph.annotation.probability import NO_PROBABILITY
from gograph.annotation.releases import ReleaseMap
from gograph.annotation.scoring import aspects_of, scored_blocks
from gograph.annotation.screening import NOT_A_PROTEIN, TOO_SHORT, TOO_UNIFORM
from gograph.annotation.targets import EvidenceFiles, Query, TargetBatch, Targets, targets_of
from gograph.core.arrays import Strings
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions, Routes
from gograph.core.progress import progress
from gograph.formats.genes import read_genes
from gograph.formats.gff import read_gene_models
from gograph.formats.obo import read_obo
from gograph.runs.bundle import Bundle


class AnnotatedBlock(NamedTuple):
    """Some proteins, and what results are given for: they, or the genes that they complete."""

    proteins: Predictions
    routes: Routes
    subjects: Predictions
    subject_routes: Routes


@dataclass
class _Tally:
    """How many proteins there are of some kind, and the first few."""

    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, names: Strings) -> None:
        self.count += len(names)
        self.first = [*self.first, *names[:3]][:3]

    def __str__(self) -> str:
        return ", ".join(self.first) + (", …" if self.count > 3 else ".")


class Annotation:
    """One set of proteins on its way through a model. The arguments are those of `predict`.

    Attributes:
        ontology: The release that results are in.
        thresholds: By aspect, the score of the best validation Fmax.
        cuts: By aspect, the least score given.
        subject: "gene" or "protein".
    """

    targets: Targets  # set by `reading`

    def __init__(
        self,
        bundle: Bundle,
        evidence: EvidenceFiles,
        aspect: str | Iterable[str] | None = None,
        min_score: float | None = None,
        ontology: PathLike | Ontology | None = None,
        gff: PathLike | None = None,
        genes: PathLike | None = None,
    ) -> None:
        if gff and genes:
            raise GographError("--gff and --genes both say which gene a protein is of; give one")
        self.bundle, self.evidence = bundle, evidence
        self.organisms = Organisms(bundle, lambda most: self.targets.sample(most))
        self.thresholds = {key: bundle.models[key].threshold for key in aspects_of(bundle, aspect)}
        self.organisms.expect(np.array([evidence.taxon]))
        self.cuts = {
            key: cut if min_score is None else min_score for key, cut in self.thresholds.items()
        }
        self.ontology, self._release = bundle.ontology, None
        if ontology is not None:
            self.ontology = ontology if isinstance(ontology, Ontology) else read_obo(ontology)
            constraints = self.organisms.constraints_in(self.ontology)
            self._release = ReleaseMap(bundle.ontology, constraints, list(self.cuts))
        self.gene_models = read_gene_models(gff) if gff else None
        self._gene_file, self._gene_table = gff or genes, read_genes(genes) if genes else {}
        self.subject = "gene" if self._gene_file else "protein"
        self._merger: GeneMerger | None = None
        self._refused, self._odd = _Tally(), _Tally()
        self._uncalibrated = False

    @contextmanager
    def reading(self, proteins: Query, translate: bool) -> Iterator[None]:
        """Reads and checks the proteins. They are annotated inside this block."""
        with targets_of(self.bundle, proteins, self.evidence, translate) as targets:
            self.targets = targets
            if self._gene_file:
                self._merger = GeneMerger(list(targets.names()), self.genes_of, self._gene_file)
            yield

    def genes_of(self, protein: str) -> list[str]:
        if self.gene_models:
            return self.gene_models.genes_of(protein)
        return self._gene_table.get(protein, [])

    def blocks(self) -> Iterator[AnnotatedBlock]:
        with self.progress() as advance:
            for batch in self.targets.batches:
                for pairs, routes in self.score(batch):
                    yield self.finish(pairs, routes)
                    advance(len(routes.ids))

    def progress(self) -> AbstractContextManager[Callable[[float], None]]:
        return progress("Annotating proteins", self.targets.count)

    def score(self, batch: TargetBatch) -> Iterator[tuple[Predictions, Routes]]:
        """The part of the work that depends on no other batch, so that any host can do it."""
        return scored_blocks(self.bundle, batch, self.cuts, self.organisms)

    def finish(self, pairs: Predictions, routes: Routes) -> AnnotatedBlock:
        """Takes every block that `score` gave, in the targets' order."""
        self.organisms.record(pairs.taxa, pairs.clades, routes.scored)
        refused = [note.startswith((TOO_SHORT, TOO_UNIFORM)) for note in routes.notes]
        self._refused.add(routes.ids[refused])
        self._odd.add(routes.ids[routes.notes == NOT_A_PROTEIN])
        pairs = self._release(pairs) if self._release else pairs
        self._uncalibrated |= bool(np.isnan(pairs.probability).any())
        subjects = self._merger(pairs, routes) if self._merger else (pairs, routes)
        return AnnotatedBlock(pairs, routes, *subjects)

    def notices(self, probabilities: bool = True) -> list[str]:
        """What a reader of the results should know, once all blocks have been taken."""
        lines = self.organisms.notices
        if self._refused.count:
            lines.append(
                f"{self._refused.count:,} sequences get no terms, being too short, or nearly all X "
                f"or one letter: {self._refused}"
            )
        if self._odd.count:
            lines.append(
                f"{self._odd.count:,} sequences get no terms, having no homologue and reading like "
                f"shuffled ones: {self._odd}"
            )
        if self._release:
            lines.append(self._release.notice)
        if self._merger:
            lines += self._merger.notices
        if probabilities and self._uncalibrated:
            lines.append(NO_PROBABILITY)
        return lines
