"""Domains and families: InterProScan's TSV, `protein2ipr.dat`, UniProt's export, plain tables."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.labels import GO_ID
from gograph.formats.text import Table, matches

_SIGNATURE = r"^((IPR|PF|PTHR|SSF|TIGR|PIRSF|SM|PS|PR|NF|MF_|SFLD[A-Z]|cd|sd)\d{5}|G3DSA:\d)"
_DATABASE = (
    r"(crossreference|xref)?(interpro|pfam|panther|gene3d|supfam|smart|prosite|prints|cdd|hamap"
    r"|pirsf|tigrfams|ncbifam|sfld)(ids?|accession)?"
)
_NOTHING = r"^(-|n/?a|nan|none|null|#n/a)?$"


def _columns(table: Table) -> tuple[int, list[int]]:
    """The protein's column, and those with signatures."""
    head = table.head
    if matches(head.column(1), "^[0-9a-f]{32}$").any() and table.width >= 11:
        return 0, [4, 11]  # InterProScan: the member database's id, and InterPro's if there is one
    if not table.header and table.width >= 6 and matches(head.column(1), r"^IPR\d+$").all():
        return 0, [1, 3]  # protein2ipr.dat
    columns = [i for i, name in enumerate(table.header) if re.fullmatch(_DATABASE, name)]
    if not columns:
        for column in range(table.width):
            cells = head.column(column)
            if 2 * matches(cells, _SIGNATURE).sum() > (~matches(cells, _NOTHING)).sum():
                columns.append(column)
    if columns:
        return table.protein_column(*columns), columns
    named = table.named("signature.*|feature.*|domain.*|family.*")
    plain = table.width == 2 and not matches(head.column(1), r"^\d+$").all()
    if named is None and table.named("entry") is not None and not plain:
        raise GographError(f"{table.path} has no InterPro or Pfam column; export it with one")
    protein = table.protein_column(named)
    return protein, [int(protein == 0) if named is None else named]


def signature_blocks(path: PathLike) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Blocks of proteins and their signatures, InterPro's and its member databases' alike."""
    table = Table(path)
    table.require_rows("signatures")
    protein, columns = _columns(table)
    if table.width < 2:
        raise GographError(f"{path} has one column; give a protein and a signature on each row")
    if any(matches(table.head.column(column), f"^{GO_ID}").any() for column in columns):
        raise GographError(f"{path} holds GO terms, which are labels; give it as --annotations")
    open_ended = not table.header and columns == list(range(1, table.width))
    for rows in table:
        rows.require((rows.widths > 1) | bool(table.header), "a protein and a signature")
        proteins = rows.names(protein)
        for column in range(1, rows.widths.max()) if open_ended else columns:
            yield _items(proteins, rows.column(column))


def _items(proteins: pa.Array, cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    if matches(cells.unique(), "[;,|]").any():
        items = pc.split_pattern_regex(cells, r"\s*[;,|]\s*")
        proteins, cells = proteins.take(pc.list_parent_indices(items)), items.flatten()
    encoded = cells.dictionary_encode()
    names = pa.array(map(_standard, encoded.dictionary.to_pylist()), pa.string())
    keep = ~matches(names, _NOTHING)[encoded.indices.to_numpy()]
    return proteins.filter(keep), names.take(encoded.indices.filter(keep))


def _standard(name: str) -> str:
    """Pfam and InterPro ids in capitals, and without the version that HMMER adds."""
    found = re.fullmatch(r"((?:IPR|PF)\d+)(\.\d+)?", name, re.IGNORECASE)
    return found[1].upper() if found else name
