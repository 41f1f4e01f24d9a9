"""GO annotation files, GAF 2.0 to 2.2."""

from dataclasses import replace

from gograph.core.errors import GographError
from gograph.formats.columns import GO_ID, PROTEIN, TERM, TEXT
from gograph.formats.layout import Layout
from gograph.formats.rows import Rows, fits, missing
from gograph.formats.table import Table

COLUMNS = 15  # the last two of the 17 are optional, and often trimmed with their tabs
MOST_MALFORMED = 0.5
MALFORMED = "malformed rows"

# MGI and SGD give their proteins the types `gene_product` and `gene`, so types are ruled out
# rather than admitted. An mRNA stands for the protein that it encodes.
_NOT_PROTEINS = r".*(complex|pseudogen|ribozyme|primary_transcript|RNA).*"

GAF = Layout(
    "GAF",
    {
        "database": TEXT.at(0),
        "protein": PROTEIN.only_at(1),
        "qualifier": TEXT.at(3),
        "term": TERM.only_at(4),
        "evidence": replace(TEXT, shape="[A-Z]{2,3}", position=6),
        "type": TEXT.at(11),
        "taxon": TEXT.at(12),
        "date": TEXT.at(13),
    },
    ragged=True,
    version=r'"?! ?gaf-version',
)


def well_formed(table: Table, rows: Rows) -> Rows:
    good = (rows.widths >= COLUMNS) & fits(table.raw(rows, "term"), GO_ID)
    return table.keep(rows, good & ~missing(table.raw(rows, "protein")), MALFORMED)


def about_proteins(table: Table, rows: Rows) -> Rows:
    types = table.raw(rows, "type")
    proteins = ~fits(types, _NOT_PROTEINS) | fits(types, "mRNA")
    return table.keep(rows, proteins, "annotations of RNAs and complexes")


def require_mostly_well_formed(table: Table) -> None:
    counts = table.counts
    if (malformed := counts.dropped.get(MALFORMED, 0)) > MOST_MALFORMED * counts.total:
        raise GographError(
            f"{table.path}: {malformed:,} of {counts.total:,} rows are malformed, the first on "
            f"line {counts.first_lines[MALFORMED]}; a GAF row has 17 tab-separated columns, with "
            "a protein in the second and a GO id in the fifth"
        )
