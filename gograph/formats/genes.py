"""Tables of protein and gene."""

from gograph.core.files import PathLike
from gograph.formats.columns import PROTEIN
from gograph.formats.ids import protein_id
from gograph.formats.layout import Column, Layout
from gograph.formats.table import Table

# A header of `gene` means the gene here, although other tables may name proteins by it.
_PROTEIN = PROTEIN.named(*PROTEIN.names[:3], "isoform(id)?|mrna(id)?")
_GENE = Column(
    "a gene id",
    names=("(ensembl|entrez|ncbi)?gene(stable)?(s|ids?)?|locus(tag|id)?", "gene(name|symbol)"),
    never=PROTEIN.never,
)
GENES = Layout("protein, gene table", {"protein": _PROTEIN.at(0), "gene": _GENE.at(1)})


def read_genes(path: PathLike) -> dict[str, list[str]]:
    """Each protein's genes."""
    table = Table(path, "genes", [GENES])
    genes: dict[str, list[str]] = {}
    for block in table:
        rows = table.filled(table.filled(block, "protein"), "gene")
        columns = (table.cells(rows, role).to_pylist() for role in ("protein", "gene"))
        for protein, gene in zip(*columns, strict=True):
            if gene not in (own := genes.setdefault(protein_id(protein), [])):
                own.append(gene)
    return genes
