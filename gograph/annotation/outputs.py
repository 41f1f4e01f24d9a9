"""The output formats of `predict`. A new one is a writer in formats/ and an entry in `FORMATS`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gograph.annotation import terms
from gograph.annotation.pipeline import Annotation
from gograph.core.errors import GographError
from gograph.core.predictions import Predictions
from gograph.formats.gaf_output import gaf_writer
from gograph.formats.gene_sets import gene2go_writer, gmt_writer, summary_writer
from gograph.formats.gff import gff3_writer
from gograph.formats.prediction_table import table_writer
from gograph.formats.submission import Entrant, submission_writer

Writer = AbstractContextManager[Callable[[Predictions], None]]


class Destination(NamedTuple):
    path: Path
    annotation: Annotation
    method: str
    entrant: Entrant | None


@dataclass(frozen=True)
class OutputFormat:
    open: Callable[[Destination], Writer]
    specific: bool = False  # whether it always holds the most specific terms only
    never: tuple[str, ...] | None = None  # it may not hold the binding terms, nor these subsets


def _table(to: Destination) -> Writer:
    return table_writer(to.path, to.annotation.ontology, to.annotation.subject)


def _gaf(to: Destination) -> Writer:
    ontology, donors = to.annotation.ontology, to.annotation.bundle.proteins.ids
    complexes = terms.complex_terms(ontology)
    return gaf_writer(to.path, ontology, to.method, complexes, donors, to.annotation.subject)


def _gff3(to: Destination) -> Writer:
    models = to.annotation.gene_models
    if models is None or models.is_gtf:
        raise GographError("--format gff3 adds terms to a GFF3 file; give one, not GTF, as --gff")
    return gff3_writer(to.path, models)


def _summary(to: Destination) -> Writer:
    ontology = to.annotation.ontology
    return summary_writer(to.path, ontology, to.annotation.subject, terms.ec_numbers(ontology))


FORMATS = {
    "table": OutputFormat(_table),
    "summary": OutputFormat(_summary, specific=True),
    "cafa": OutputFormat(lambda to: submission_writer(to.path, to.annotation.ontology, to.entrant)),
    "gaf": OutputFormat(_gaf, never=(terms.NEVER_ANNOTATE,)),
    "gff3": OutputFormat(_gff3, specific=True),
    "gmt": OutputFormat(lambda to: gmt_writer(to.path, to.annotation.ontology)),
    "gene2go": OutputFormat(lambda to: gene2go_writer(to.path), specific=True),
}
