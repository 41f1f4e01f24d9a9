"""The columns that several kinds of table share, and the usual spellings of their ids."""

import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Ints
from gograph.formats.layout import Column
from gograph.formats.rows import NUMBER, integers

GO_ID = r"GO[:_]\d{7}"
UNIPROT_ACCESSION = r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(-\d+)?"
STRING_NODE = r"(\d{1,9})\.\S*[A-Za-z]\S*"
_TAXON_ID = r"(?:(?:NCBI)?taxon:)?(\d{1,9})(?:\.0)?"

PROTEIN = Column(
    "a protein id",
    names=(
        "entry",  # UniProt's exports have many kinds of id beside it
        "proteins?|prot|pid|(protein|prot|peptide|entry|geneproduct|dbobject)(stable)?(id|ids|acc)"
        "|(protein|primary)?accessions?(id|number)?|uniprot(kb)?(id|acc?|accession|entry)?"
        "|ensemblpeptideid|string(protein)?id",
        "id|identifier|(query|target|seq|sequence)(id|name)|query|target|qseqid|qpid"
        "|(ensembl)?transcript(stable)?(id)?",
        "genes?|(ensembl|entrez)?gene(stable)?ids?|locus(tag|id)?|orf",
        "name|(gene|protein)(name|symbol)|symbol|node|geneproduct",
    ),
    never=rf"{GO_ID}.*|[01]?[.,]\d+",
)
TERM = Column(
    "a GO id",
    names=("(go|geneontology|goterm|term)(id|accession|acc)?s?",),
    shape=GO_ID,
    distinctive=True,
)
TAXON = Column(
    "an NCBI taxon id like 9606",
    names=(
        "(ncbi)?(tax|taxon|taxonomy|taxonomic|organism|species)(id|identifier)",
        "(ncbi)?tax(on|a|onomy)?|species|organism|ox",
    ),
    shape=_TAXON_ID,
    numeric=True,
)
ASPECT = Column(
    "an aspect",
    names=("(go)?(aspect|namespace|ontology|category)",),
    shape=r"[FPC]|(MF|BP|CC)O?|(molecular.)?function|(biological.)?process|(cellular.)?component",
)
TEXT = Column("some text", shape=".*")
INTEGER = Column("a whole number", shape=r"\d+")
DECIMAL = Column("a number", shape=NUMBER, numeric=True)
MD5 = Column("an MD5 digest", shape="[0-9a-f]{32}")


def go_ids(cells: pa.Array) -> pa.Array:
    """Term ids in their standard spelling."""
    return pc.replace_substring(pc.ascii_upper(cells), "_", ":")


def taxon_ids(cells: pa.Array) -> Ints:
    """0 for a cell that is none. A GAF puts the protein's own before an interacting organism's."""
    return integers(cells, rf"^{_TAXON_ID}(?:\|.*)?$")
