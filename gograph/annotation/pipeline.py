"""From proteins to blocks of predictions. `predict` writes the blocks, and `load` returns them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gograph.annotation.genes import GeneMerger
from gograph.annotation.organisms import Organisms
from gograph.annotation.probability import NO_PROBABILITY
from gograph.annotation.releases import ReleaseMap
from gograph.annotation.scoring import aspects_of, scored_blocks
from gograph.annotation.screening import NOT_A_PROTEIN
from gograph.annotation.targets import EvidenceFiles, Targets
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions, Routes
from gograph.core.progress import progress
from gograph.data.coverage import examples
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


class Annotation:
    """One set of proteins on its way through a model. The arguments are those of `predict`.

    Attributes:
        ontology: The release that results are in.
        thresholds: By aspect, the score of the best validation Fmax.
        cuts: By aspect, the least score given.
        subject: "gene" or "protein".
    """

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
        self.bundle, self.organisms = bundle, Organisms(bundle)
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
        self._refused: list[str] = []
        self._odd: list[str] = []
        self._uncalibrated = False

    def genes_of(self, protein: str) -> list[str]:
        if self.gene_models:
            return self.gene_models.genes_of(protein)
        return self._gene_table.get(protein, [])

    def blocks(self, targets: Targets) -> Iterator[AnnotatedBlock]:
        if self._gene_file:
            self._merger = GeneMerger(targets.names, self.genes_of, self._gene_file)
        with progress("Annotating proteins", len(targets.names)) as advance:
            for batch in targets.batches:
                self._refused += batch.names[batch.refusals != ""].tolist()
                for pairs, routes in scored_blocks(self.bundle, batch, self.cuts, self.organisms):
                    pairs = self._release(pairs) if self._release else pairs
                    self._odd += routes.ids[routes.notes == NOT_A_PROTEIN].tolist()
                    self._uncalibrated |= bool(np.isnan(pairs.probability).any())
                    subjects = self._merger(pairs, routes) if self._merger else (pairs, routes)
                    yield AnnotatedBlock(pairs, routes, *subjects)
                    advance(len(routes.ids))

    def notices(self, probabilities: bool = True) -> list[str]:
        """What a reader of the results should know, once all blocks have been taken."""
        lines = self.organisms.notices
        if self._refused:
            lines.append(
                f"{len(self._refused):,} sequences get no terms, being too short, or nearly all X "
                f"or one letter: {examples(self._refused)}{', …' if self._refused[3:] else '.'}"
            )
        if self._odd:
            lines.append(
                f"{len(self._odd):,} sequences get no terms, having no homologue and reading like "
                f"shuffled ones: {examples(self._odd)}{', …' if self._odd[3:] else '.'}"
            )
        if self._release:
            lines.append(self._release.notice)
        if self._merger:
            lines += self._merger.notices
        if probabilities and self._uncalibrated:
            lines.append(NO_PROBABILITY)
        return lines
