"""Domains and families, from InterProScan, InterPro, UniProt, HMMER or a plain table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.columns import (
    DECIMAL,
    GO_ID,
    INTEGER,
    MD5,
    PROTEIN,
    STRING_NODE,
    TEXT,
    UNIPROT_ACCESSION,
)
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import NUMBER, Rows, fits, matches
from gograph.formats.table import Table

HMMER_INCLUSION = 0.01  # the E-value up to which HMMER itself calls a hit significant

_CATH = r"\d\.\d+\.\d+\.\d+"
# An id of InterPro or of one of its member databases.
_MEMBER = r"((IPR|PF|PTHR|SSF|TIGR|PIRSF|SM|PS|PR|NF|MF_|SFLD[A-Z]|cd|sd)\d{5}|G3DSA:\d)[\w.:]*"
# Any database's id is one word with a digit, such as K00001, GH13 or 1.10.8.10.
_PART = r"[\w.:-]{0,30}"
_ANY_ID = rf"{_PART}([A-Z][_.:-]*\d|\d[_.:-]*[A-Z]){_PART}|{_CATH}"
_NO_SIGNATURE = rf"{UNIPROT_ACCESSION}|{STRING_NODE}|{NUMBER}"
_DATABASES = (
    "(crossreference|xref)?(interpro|ipr|pfam|panther|gene3d|supfam|superfamily|smart|prosite"
    "|prints|cdd|hamap|pirsf|tigrfam|ncbifam|sfld)s?(ids?|acc|accessions?|domains?)?"
)
_STANDARD = re.compile(r"(IPR|PF)\d+")  # most cells, which need no further look
_NOTHING = re.compile(r"[-.]?|n/?a|nan|none|null|#n/a", re.IGNORECASE)

_SIGNATURES = Column(
    "a signature like PF00069",
    names=(f"{_DATABASES}|(signature|feature|domain|family|familie)s?(ids?|acc|accessions?)?",),
    shape=rf"(.*\W)?{_MEMBER}(\W.*)?",
    count=None,
    distinctive=True,
)
_MODEL = Column("a profile's id", shape=rf"{_MEMBER}|(K|COG|KOG|GH|GT|CBM)\d+(\.hmm)?")


def _hmmer(width: int, query: int, measures: dict[str, Column]) -> Iterator[Layout]:
    """Profiles are hmmsearch's queries and hmmscan's targets, and have an accession or a name."""
    for profile, protein in ((query + 1, 0), (1, query), (query, 0), (0, query)):
        shape = _MODEL if profile in (0, query) else replace(_MODEL, shape=_ANY_ID)
        columns = {"protein": PROTEIN.only_at(protein), "signature": shape.at(profile)}
        columns["no_accession"] = replace(TEXT, shape="-", position=protein + 1)
        yield Layout("HMMER's table", columns | measures, width=width, ragged=True)


_NAMED = Layout(
    "protein, signature table",
    {"protein": replace(PROTEIN, never=r"(IPR|PF)\d{5,6}(\.\d+)?"), "signature": _SIGNATURES},
    ragged=True,
)
_PLAIN = Layout(
    "protein, signature table",
    {
        "protein": PROTEIN.only_at(0),
        "signature": replace(
            _SIGNATURES.only_at(1), shape=rf"({_ANY_ID})(\W.*)?|-|NA", never=_NO_SIGNATURE
        ),
    },
    ragged=True,
)
LAYOUTS = (
    Layout(
        "InterProScan's TSV",
        {
            "protein": PROTEIN.only_at(0),
            "md5": MD5.at(1),
            "signature": replace(TEXT, shape=".+", position=4),
            "entry": TEXT.at(11).if_present(),
        },
        ragged=True,
    ),
    Layout(
        "InterPro's protein2ipr.dat",
        {
            "protein": PROTEIN.only_at(0),
            "entry": Column("an InterPro id", shape=r"IPR\d+", position=1),
            "signature": TEXT.at(3),
            "start": INTEGER.at(4),
            "end": INTEGER.at(5),
        },
    ),
    *_hmmer(
        22,
        3,
        {"evalue": DECIMAL.only_at(6), "domain_evalue": DECIMAL.only_at(12), "end": INTEGER.at(20)},
    ),
    *_hmmer(18, 2, {"evalue": DECIMAL.only_at(4), "included": INTEGER.at(17)}),
    Layout(
        "pfam_scan's table",
        {
            "protein": PROTEIN.only_at(0),
            "start": INTEGER.at(1),
            "signature": _MODEL.at(5),
            "included": replace(TEXT, shape="[01]", position=13),
        },
        ragged=True,
    ),
    Layout(
        "UniProt's export",
        {
            "protein": PROTEIN.named("entry"),
            "signature": replace(_SIGNATURES.named(_DATABASES), shape=".+"),
        },
    ),
    _NAMED,
    Layout(
        _PLAIN.name,
        {
            "protein": replace(PROTEIN.only_at(1), never=_MEMBER),
            "signature": replace(_SIGNATURES.only_at(0), shape=r"(IPR|PF)\d{5,6}"),
        },
    ),
    _PLAIN,
)


def standard_signature(name: str) -> str:
    """One spelling for each id: Pfam's without HMMER's version, and CATH's as InterPro has it."""
    if found := re.fullmatch(r"(?:\w+:)?((?:IPR|PF)\d+)(\.\d+)?", name, re.IGNORECASE):
        return found[1].upper()
    return f"G3DSA:{name}" if re.fullmatch(_CATH, name) else name


def signature_blocks(path: PathLike) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Blocks of proteins and their signatures, InterPro's and its member databases' alike."""
    table = Table(path, "signatures", LAYOUTS)
    if matches(table.raw(table.head, "signature"), f"^{GO_ID}").any():
        raise GographError(f"{path} holds GO terms, which are labels; give it as --annotations")
    for block in table:
        rows = _significant(table, block)
        rows.require((rows.widths > 1) | bool(table.header), "a protein and a signature")
        proteins, used = table.cells(rows, "protein"), np.zeros(len(rows), bool)
        for index in _signature_columns(table, rows):
            cells = rows.column(index).dictionary_encode()
            listed = pa.array(map(_listed, cells.dictionary.to_pylist()), pa.list_(pa.string()))
            items = listed.take(cells.indices)
            owners, signatures = pc.list_parent_indices(items).to_numpy(), items.flatten()
            if table.layout is _PLAIN or (table.layout is _NAMED and not table.heading(index)):
                _require_ids(rows, index, owners, signatures)
            used[owners] = True
            yield proteins.take(owners), signatures
        table.keep(rows, used, "rows with no signature")


def _significant(table: Table, rows: Rows) -> Rows:
    if table.has("included"):
        values = table.numbers(rows, "included")
        keep = values > 0
    elif table.has("domain_evalue"):
        values = np.maximum(table.numbers(rows, "evalue"), table.numbers(rows, "domain_evalue"))
        keep = values <= HMMER_INCLUSION
    else:
        return rows
    rows.require(np.isfinite(values), f"a whole row of {table.layout.name}")
    return table.keep(rows, keep, "hits that are not significant")


def _signature_columns(table: Table, rows: Rows) -> list[int]:
    """In a plain table a row may go on with more signatures, and with positions or a name."""
    columns = table.columns["signature"] + table.columns.get("entry", [])
    if table.layout not in (_NAMED, _PLAIN):
        return columns
    # Beside InterPro's kinds of id, any other word is taken for a name, such as 7tm_1.
    beside_members = fits(table.raw(table.head, "signature"), _SIGNATURES.shape).any()
    for index in table.unused(rows):
        cells, heading = rows.column(index).unique(), table.heading(index)
        shape = f"{_MEMBER}|{_CATH}" if beside_members else _ANY_ID
        ids = fits(cells, f"({_MEMBER if heading else shape})([;,|].*)?")
        if re.fullmatch(_DATABASES, heading) or (ids & ~fits(cells, _NO_SIGNATURE)).any():
            columns.append(index)
    return columns


def _require_ids(rows: Rows, index: int, owners: Ints, signatures: pa.Array) -> None:
    """Stops if most of a column without a name looks like no database's ids."""
    odd = ~fits(signatures, _ANY_ID) | fits(signatures, f"{_NO_SIGNATURE}|{GO_ID}")
    if 2 * odd.sum() > len(odd):
        rows.require(
            np.bincount(owners[odd], minlength=len(rows)) == 0,
            f"ids like PF00069 in column {index + 1}, or a header that names it `signature`",
        )


@lru_cache(1 << 16)
def _listed(cell: str) -> list[str]:
    """The signatures in a cell, which may give their names too: `IPR000001 Kringle, type 1;…`."""
    if _STANDARD.fullmatch(cell):
        return [cell]
    items = [item for item in re.split(r"\s*[;,|]\s*", cell) if not _NOTHING.fullmatch(item)]
    if " " in "".join(items) and (ids := _ids_among_names(items)):
        items = ids
    return list(map(standard_signature, items))


def _ids_among_names(items: list[str]) -> list[str]:
    """Ids that open an item or stand in brackets. One inside a name is only mentioned."""
    ids = []
    for item in items:
        words = (word.strip(":") for word in re.sub(r"^(InterPro|Pfam):", "", item).split())
        opening = list(takewhile(re.compile(_MEMBER, re.IGNORECASE).fullmatch, words))
        ids += opening or [found[1] for found in re.finditer(rf"[(\[]({_MEMBER})[)\]]", item)]
    return ids
