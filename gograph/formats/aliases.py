"""Files that give proteins other names: STRING's aliases, UniProt's mappings, two-column maps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.files import PathLike
from gograph.formats.columns import PROTEIN, STRING_NODE, UNIPROT_ACCESSION
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import missing
from gograph.formats.table import Table

_NAME = replace(PROTEIN, holds="a name")
_KIND_OF_ID = (
    "(protein|gene|transcript|peptide|entry|accession|uniprot|uniprotkb|swissprot|string|ensembl"
    "|entrez|ncbi|refseq|hgnc|mgi|sgd|rgd|locus|tag|node|alias|synonym|symbol|name|identifier|id"
    "|stable|old|new|source|target|from|to|query|sequence|product|acc)+s?"
)
_ID_TYPES = r"UniProtKB-ID|Gene_\w+|NCBI_TaxID|STRING|GeneID|GI|RefSeq|UniRef\d+|UniParc|EMBL|KEGG"

IDMAPPING = Layout(
    "UniProt's idmapping.dat",
    {
        "from": Column("a UniProt accession", shape=UNIPROT_ACCESSION, position=0),
        "source": Column("a kind of id", shape=rf"{_ID_TYPES}|Ensembl\w*|SGD|MGI|RGD", position=1),
        "to": _NAME.only_at(2),
    },
)
LAYOUTS = (
    Layout(
        "STRING's aliases",
        {"from": PROTEIN, "to": _NAME.named("alias"), "source": _NAME.named("sources?")},
    ),
    Layout(
        "STRING's aliases",
        {
            "from": Column("a STRING id", shape=STRING_NODE, position=0),
            "to": _NAME.only_at(1),
            "source": Column("a source like UniProt_AC", shape=r"[A-Z]+([_ ].*)?", position=2),
        },
    ),
    IDMAPPING,
    Layout(
        "UniProt's ID-mapping export",
        {"from": _NAME.named("from", "string"), "to": _NAME.named("to", "entry")},
    ),
    Layout("two-column map", {"id": replace(_NAME.named(_KIND_OF_ID), count=2)}),
    Layout("two-column map", {"from": _NAME.named("from").at(0), "to": _NAME.named("to").at(1)}),
)


class Aliases(NamedTuple):
    """With sources, `first` names a protein and `second` is an alias; without, either may be."""

    first: pa.Array
    second: pa.Array
    sources: pa.Array | None  # what kind of name each alias is, such as "UniProt_AC"


def alias_blocks(path: PathLike) -> Iterator[Aliases]:
    table = Table(path, "aliases", LAYOUTS)
    pair = table.columns.get("id") or [table.index("from"), table.index("to")]
    for rows in table:
        rows.require(rows.widths > min(max(pair), 1), "two names")
        first, second = map(rows.column, pair)
        sources = table.raw(rows, "source")
        # A name that a mapping service could not map has an empty cell, or NA, beside it.
        if not (both := ~(missing(first) | missing(second))).all():
            table.keep(rows, both, "rows with one name")
            first, second, sources = (cells.filter(both) for cells in (first, second, sources))
        if table.layout is IDMAPPING:
            yield _keyed_by_node(first, second, sources)
        elif table.has("source"):
            yield Aliases(first, second, sources)
        else:
            first, second = _one_a_row(first, second)
            second, first = _one_a_row(second, first)
            yield Aliases(first, second, None)


def _keyed_by_node(accessions: pa.Array, ids: pa.Array, kinds: pa.Array) -> Aliases:
    """A STRING id is never an alias, so in its rows the accession is an alias of the node."""
    nodes = pc.equal(kinds, "STRING")
    first, second = pc.if_else(nodes, ids, accessions), pc.if_else(nodes, accessions, ids)
    return Aliases(first, second, pc.if_else(nodes, "UniProt_AC", kinds))


def _one_a_row(cells: pa.Array, beside: pa.Array) -> tuple[pa.Array, pa.Array]:
    """UniProt lists cross-references as `a;b;`."""
    items = pc.split_pattern_regex(pc.utf8_rtrim(cells, "; "), r"\s*;\s*")
    return items.flatten(), beside.take(pc.list_parent_indices(items))
