"""Proteins and their GO terms: GAFs, gene2go, UniProt's and eggNOG's tables, and plain ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats import gaf
from gograph.formats.columns import (
    ASPECT,
    GO_ID,
    MD5,
    PROTEIN,
    TAXON,
    TERM,
    TEXT,
    go_ids,
    taxon_ids,
)
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import MISSING, Rows, fits, flags, integers, matches
from gograph.formats.table import Table

_NEGATED = r"(.*[|\s,])?NOT([|\s,_].*)?"
_DATE = r"^((?:19|20)\d\d)-?(0[1-9]|1[0-2])-?([0-3]\d)$"
_CITING = "with|from|extension|descr|definition|comment|note"  # columns that only mention terms
_ASPECT_NAMES = "mfo?|bpo?|cco?|molecularfunction|biologicalprocess|cellularcomponent"

# A cell may list several terms, among their names: "nucleus [GO:0005634]; cytosol [GO:0005829]".
_TERMS = replace(
    TERM,
    names=(
        rf"(?!.*({_CITING}))(go|geneontology|term).*"
        rf"|(labels?|annotations?|{_ASPECT_NAMES})(go)?(terms?|ids?)?\d*",
    ),
    shape=rf".*{GO_ID}(\D.*)?",
    count=None,
)
_QUALIFIER = replace(TEXT, names=("qualifiers?|relation",), optional=True)
_EVIDENCE = Column(
    "an evidence code",
    names=("(go)?(term)?evidence(codes?|type)?|golinkagetype",),
    shape="[A-Z]{2,3}",
    optional=True,
)
_NO_TERMS_OR_SOME = replace(_TERMS, shape="|".join([_TERMS.shape, *MISSING]))

GENE2GO = Layout(
    "NCBI's gene2go",
    {
        "taxon": TAXON.named("taxid").at(0),
        "protein": replace(PROTEIN.named("geneid"), shape=r"\d+", position=1),
        "term": TERM.named("goid").at(2),
        "evidence": replace(_EVIDENCE, optional=False, position=3),
        "qualifier": _QUALIFIER.at(4),
    },
    width=8,
)
QUICKGO = Layout(
    "QuickGO's export",
    {
        "protein": PROTEIN.named("geneproductid"),
        "term": TERM.named("goterm|goid"),
        "evidence": replace(_EVIDENCE, optional=False),
        "qualifier": _QUALIFIER,
        "taxon": TAXON.if_present(),
        "date": replace(TEXT, names=("date",), optional=True),
    },
)
UNIPROT = Layout(
    "UniProt's export",
    {
        "protein": PROTEIN.named("entry"),
        "term": _TERMS.named("geneontology.*"),
        "taxon": TAXON.named("organismid").if_present(),
    },
)
EGGNOG = Layout(
    "eggNOG-mapper's table",
    {
        "protein": PROTEIN.named("query(name)?"),
        "ortholog": TEXT.named("seed(eggnog)?ortholog"),
        "term": _TERMS.named("gos|goterms"),
    },
)
INTERPROSCAN = Layout(
    "InterProScan's TSV",
    {"protein": PROTEIN.only_at(0), "md5": MD5.at(1), "term": _NO_TERMS_OR_SOME.only_at(13)},
    width=15,
)
_PLAIN = "protein, term table"
LAYOUTS = (
    gaf.GAF,
    GENE2GO,
    QUICKGO,
    UNIPROT,
    EGGNOG,
    INTERPROSCAN,
    Layout(
        _PLAIN,
        {"protein": PROTEIN, "term": _TERMS, "qualifier": _QUALIFIER, "evidence": _EVIDENCE},
        ragged=True,
    ),
    Layout(_PLAIN, {"protein": PROTEIN.only_at(1), "term": TERM.only_at(0)}),
    Layout(
        _PLAIN,
        {"protein": PROTEIN.only_at(0), "aspect": ASPECT.only_at(1), "term": _TERMS.only_at(2)},
        ragged=True,
    ),
    Layout(
        _PLAIN, {"protein": PROTEIN.only_at(0), "term": _NO_TERMS_OR_SOME.only_at(1)}, ragged=True
    ),
)


class LabelRows(NamedTuple):
    """One entry for each protein and term."""

    proteins: pa.Array
    terms: pa.Array
    dates: Ints  # YYYYMMDD, 0 where there is none
    taxa: Ints  # 0 where there is none
    databases: pa.Array  # whose ids the proteins' are; "" where the file does not say


def label_table(path: PathLike) -> Table:
    return Table(path, "annotations", LAYOUTS)


def is_gaf(table: Table) -> bool:
    return table.layout is gaf.GAF


def is_curated(table: Table) -> bool:
    """Whether it lists a database's annotations of every kind, rather than someone's selection."""
    return table.layout in (gaf.GAF, GENE2GO, QUICKGO)


def label_blocks(table: Table, evidence: list[str] | None = None) -> Iterator[LabelRows]:
    """Blocks of labels, without negated ones. `evidence` applies if the table has such codes."""
    for block in table:
        rows = gaf.well_formed(table, block) if is_gaf(table) else block
        if evidence is not None and table.has("evidence"):
            codes = table.raw(rows, "evidence")
            admitted = flags(pc.is_in(pc.ascii_upper(codes), pa.array(evidence)))
            rows = table.keep(rows, admitted, "annotations with other evidence codes")
        if table.has("qualifier"):
            negated = fits(table.raw(rows, "qualifier"), _NEGATED)
            rows = table.keep(rows, ~negated, "annotations with a NOT qualifier")
        if is_gaf(table):
            rows = gaf.about_proteins(table, rows)
            yield _labels(table, rows, table.raw(rows, "term"))
        else:
            yield _listed(table, _attributed(table, rows))
    gaf.require_mostly_well_formed(table)


def _labels(table: Table, rows: Rows, terms: pa.Array, owners: Ints | None = None) -> LabelRows:
    """`owners` gives each term's row, unless there is one term a row."""
    none = np.zeros(len(rows), np.int32)
    proteins = table.cells(rows, "protein")
    dates = integers(table.raw(rows, "date"), _DATE, r"\1\2\3") if table.has("date") else none
    taxa = taxon_ids(table.raw(rows, "taxon")) if table.has("taxon") else none
    is_ncbi = table.layout is GENE2GO
    databases = pa.repeat("GeneID", len(rows)) if is_ncbi else table.raw(rows, "database")
    if owners is not None:
        proteins, dates, taxa, databases = (
            c.take(owners) for c in (proteins, dates, taxa, databases)
        )
    return LabelRows(proteins, go_ids(terms), dates, taxa, databases)


def _attributed(table: Table, rows: Rows) -> Rows:
    """The rows with a protein. Exports leave some out; without a header, that means damage."""
    if not table.header:
        table.cells(rows, "protein")
    return table.filled(rows, "protein")


def _listed(table: Table, rows: Rows) -> LabelRows:
    """Every term in every column of terms."""
    columns = [rows.column(index) for index in table.columns["term"]]
    for index, cells in zip(table.columns["term"], columns, strict=True):
        rows.require(fits(cells, _NO_TERMS_OR_SOME.shape), f"a GO id in column {index + 1}")
    if table.layout.ragged:
        columns += _further_terms(table, rows)
    if len(columns) == 1 and fits(columns[0], GO_ID).all():
        return _labels(table, rows, columns[0])
    spaced = pc.replace_substring_regex(
        pc.binary_join_element_wise(*columns, " "), r"(?i)GO[:_]\d+", "\t\\0\t"
    )
    items = pc.split_pattern(spaced, "\t")
    terms, owners = items.flatten(), pc.list_parent_indices(items).to_numpy()
    mentions = matches(terms, r"^GO[:_]\d+$")
    whole = fits(terms, GO_ID)
    damaged = np.bincount(owners[mentions & ~whole], minlength=len(rows))
    rows.require(damaged == 0, "GO ids of seven digits")
    table.keep(rows, np.bincount(owners[whole], minlength=len(rows)) > 0, "rows with no term")
    return _labels(table, rows, terms.filter(whole), owners[whole])


def _further_terms(table: Table, rows: Rows) -> list[pa.Array]:
    """Cells that go on with a row's terms, past the named columns.

    Stops at terms under another name, and at a NOT that nothing would heed.
    """
    further = []
    for index in table.unused(rows):
        cells, heading = rows.column(index), table.heading(index)
        distinct = cells.unique()
        if not table.has("qualifier") and matches(distinct, r"^NOT($|\|)").any():
            expected = f"a header that names column {index + 1} `qualifier`"
            rows.require(~matches(cells, r"^NOT($|\|)"), expected)
        if not matches(distinct, GO_ID).any() or matches(pa.array([heading]), _CITING)[0]:
            continue
        if heading:
            first = table.header[table.index("term")]
            raise GographError(
                f"{table.path} is ambiguous: {first!r} and {table.header[index]!r} both hold GO "
                "ids; start the second's name with `GO` to use both, or remove one"
            )
        further.append(cells)
    return further
