"""PSI-MI's table of interactions (MITAB 2.5 to 2.8), as IntAct and BioGRID publish it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Floats
from gograph.formats.columns import TEXT
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import Rows, fits, flags, matches
from gograph.formats.table import Table

_ID = Column("an id like uniprotkb:P00750", shape=r"[^:]+:.+|-")
_ACCESSION = r"(?i)(?:^|\|)uniprot(?:kb|/swiss-prot)?:(?P<found>[A-Z\d]+)"  # without an isoform
_FIRST_ID = r'^[^:]+:"?(?P<found>[^|("]+)'
_MI_SCORE = r"(?i)(?:miscore|mentha-score):(?P<found>\d+(?:\.\d+)?(?:e-?\d+)?)"
_OTHER_MOLECULES = r"(?i)^(chebi|chembl|pubchem|rnacentral|complex portal)[^:]*:|^-$"

_COLUMNS = {
    "id_a": _ID.named("(ids?|uniqueidentifierfor)interactora").at(0),
    "id_b": _ID.named("(ids?|uniqueidentifierfor)interactorb").at(1),
    "other_a": TEXT.named("alt.*interactora").at(2).if_present(),
    "other_b": TEXT.named("alt.*interactorb").at(3).if_present(),
    "confidence": TEXT.named("confidence(values?|score)").at(14).if_present(),
    "type_a": TEXT.named("types?interactora").at(20).if_present(),
    "type_b": TEXT.named("types?interactorb").at(21).if_present(),
    "negative": TEXT.named("negative").at(35).if_present(),
}
LAYOUTS = (
    Layout("MITAB", {role: replace(c, position=None) for role, c in _COLUMNS.items()}),
    # Without a header, its 15th column tells it from an edge list of ids such as MGI:101757.
    Layout(
        "MITAB",
        {role: column.only_at(column.position or 0) for role, column in _COLUMNS.items()}
        | {"confidence": _ID.at(14)},
        ragged=True,
    ),
)


def _found(cells: pa.Array, pattern: str) -> pa.Array:
    """What the pattern captures in each cell; null where it does not match."""
    return pc.struct_field(pc.extract_regex(cells, pattern), "found")


def is_scored(table: Table) -> bool:
    """Whether the first rows all have an MI score. Other confidence values do not compare."""
    return bool(matches(table.raw(table.head, "confidence"), _MI_SCORE).all())


def interactions(table: Table, rows: Rows, scored: bool) -> tuple[pa.Array, pa.Array, Floats]:
    """Pairs of proteins, by UniProt accession where a row gives one, and their weights."""
    rows = table.keep(rows, ~fits(table.raw(rows, "negative"), "true"), "negative interactions")
    for side in "ab":
        types = table.raw(rows, f"type_{side}")
        proteins = fits(types, r"-?|.*(protein|peptide|MI:032[67]).*") & ~matches(types, "complex")
        proteins &= ~matches(table.cells(rows, f"id_{side}"), _OTHER_MOLECULES)
        rows = table.keep(rows, proteins, "interactions with other molecules")
    weights = np.ones(len(rows), np.float32)
    if scored:
        scores = _found(table.raw(rows, "confidence"), _MI_SCORE)
        rows = table.keep(rows, flags(scores.is_valid()), "interactions with no MI score")
        weights = scores.drop_null().cast("float").to_numpy()
    return _interactor(table, rows, "a"), _interactor(table, rows, "b"), weights


def _interactor(table: Table, rows: Rows, side: str) -> pa.Array:
    ids, others = table.raw(rows, f"id_{side}"), table.raw(rows, f"other_{side}")
    accessions = _found(ids, _ACCESSION), _found(others, _ACCESSION)
    return pc.coalesce(*accessions, _found(ids, _FIRST_ID), ids)
