"""Predictions as a GAF 2.2 file of electronic (IEA) annotations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date

import numpy as np

from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions
from gograph.formats.ids import ACCESSION
from gograph.formats.lines import output, texts, write_rows

SOURCE = "gograph"
UNIDENTIFIED = 32644  # NCBI's taxon for an organism that is not known; the column is required
PROTEIN_COMPLEX = "GO:0032991"
RELATIONS = ("enables", "involved_in", "located_in")  # in the order of ASPECTS, as are the letters
ASPECT_LETTERS = "FPC"


@contextmanager
def gaf_writer(
    path: PathLike, ontology: Ontology, method: str
) -> Iterator[Callable[[Predictions], None]]:
    today = date.today()
    # Columns 4 to 12: relation, term, reference, evidence, with, aspect, name, synonym, type.
    claims = texts(
        f"{relation}\t{term}\t{SOURCE}:{method}\tIEA\t\t{ASPECT_LETTERS[aspect]}\t\t\tprotein"
        for relation, term, aspect in zip(
            _relations(ontology), ontology.ids, ontology.aspects, strict=True
        )
    )

    def write(block: Predictions) -> None:
        block = block.by_aspect()
        subjects = texts(
            f"{'UniProtKB' if ACCESSION.fullmatch(name) else SOURCE}\t{name}\t{name}"
            for name in block.ids
        )
        taxa = texts(f"taxon:{taxon or UNIDENTIFIED}" for taxon in block.taxa)
        write_rows(
            stream,
            subjects.take(block.protein),
            claims.take(block.term),
            taxa.take(block.protein),
            f"{today:%Y%m%d}\t{SOURCE}\t\t",
        )

    with output(path) as stream:
        header = f"!gaf-version: 2.2\n!generated-by: {SOURCE}\n!date-generated: {today}\n"
        stream.write(f"{header}!go-version: {ontology.release}\n".encode())
        yield write


def _relations(ontology: Ontology) -> list[str]:
    """A protein is `part_of` a complex, and `located_in` any other component."""
    complexes = ontology.ancestors @ (ontology.ids == PROTEIN_COMPLEX)
    return list(np.where(complexes, "part_of", np.array(RELATIONS)[ontology.aspects]))
