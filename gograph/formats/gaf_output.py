"""Predictions as a GAF 2.2 file of electronic (IEA) annotations, under GO's annotation rules."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from urllib.parse import quote

import numpy as np
import pyarrow.compute as pc

from gograph.core.arrays import Bools, Strings
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions
from gograph.formats.ids import ACCESSION
from gograph.formats.lines import output, texts, write_rows

SOURCE = "gograph"
UNIDENTIFIED = 32644  # NCBI's taxon for an organism that is not known; the column is required
RELATIONS = ("enables", "involved_in", "located_in")  # in the order of ASPECTS, as are the letters
ASPECT_LETTERS = "FPC"
# GO's rule 46: With/From of these terms and their descendants is the gene product itself.
SELF_BINDING = ("GO:0042803", "GO:0051260", "GO:0051289", "GO:0070207", "GO:0043621", "GO:0032840")


def _database(name: str) -> str:
    return "UniProtKB" if ACCESSION.fullmatch(name) else SOURCE


def _reference_to(name: str) -> str:
    """With/From parts its ids with `|` and `,`, so an id that has one is percent-encoded."""
    return f"{_database(name)}:{quote(name, safe=':')}"


@contextmanager
def gaf_writer(
    path: PathLike,
    ontology: Ontology,
    method: str,
    complexes: Bools,
    donors: Strings,
    subject: str = "protein",
) -> Iterator[Callable[[Predictions], None]]:
    """With/From, which IEA requires, is the protein that passed a term on, or else the method.

    Args:
        path: The file to write.
        ontology: The terms of the blocks.
        method: The method's name, for the reference.
        complexes: [terms] a protein is `part_of` these, and `located_in` other components.
        donors: The ids of the reference proteins.
        subject: "protein" or "gene".
    """
    today = date.today()
    relations = np.where(complexes, "part_of", np.array(RELATIONS)[ontology.aspects])
    claims = texts(  # columns 4 to 7
        f"{relation}\t{term}\t{SOURCE}:{method}\tIEA"
        for relation, term in zip(relations, ontology.ids, strict=True)
    )
    sources = texts([f"{SOURCE}:{method}", *map(_reference_to, donors)])
    self_binding = ontology.ancestors @ np.array([term in SELF_BINDING for term in ontology.ids])

    def write(block: Predictions) -> None:
        block = block.by_aspect()
        subjects = texts(f"{_database(name)}\t{name}\t{name}" for name in block.ids)
        itself = texts(map(_reference_to, block.ids)).take(block.protein)
        taxa = texts(f"taxon:{taxon or UNIDENTIFIED}" for taxon in block.taxa)
        write_rows(
            stream,
            subjects.take(block.protein),
            claims.take(block.term),
            pc.if_else(self_binding[block.term], itself, sources.take(block.donor + 1)),
            texts(list(ASPECT_LETTERS)).take(block.aspect),
            f"\t\t{subject}",
            taxa.take(block.protein),
            f"{today:%Y%m%d}\t{SOURCE}\t\t",
        )

    with output(path) as stream:
        header = f"!gaf-version: 2.2\n!generated-by: {SOURCE}\n!date-generated: {today}\n"
        stream.write(f"{header}!go-version: {ontology.release}\n".encode())
        yield write
