"""The tabular output of BLAST, DIAMOND and MMseqs2."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gograph.core.alignments import log_evalues
from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.columns import DECIMAL, PROTEIN
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import Rows, fits
from gograph.formats.table import Table

MAX_EVALUE = 1e-3
# E = (query residues x database residues) / 2^bits, and no search has been nearly this large.
LARGEST_SEARCH = 1e18


def _number(holds: str, names: str, position: int) -> Column:
    return replace(DECIMAL, holds=holds, names=(names,), position=position)


HITS = Layout(
    "BLAST's 12 standard columns (--outfmt 6)",
    {
        "qseqid": PROTEIN.named("qseqid|qacc(ver)?|query(seq)?(id|name|acc|accver)?").at(0),
        "sseqid": PROTEIN.named("sseqid|sacc(ver)?|(target|subject)(seq)?(id|name|acc|accver)?").at(
            1
        ),
        "pident": _number("an identity in per cent or as a fraction", "[pf]ident|.*identity", 2),
        "length": _number("a length", "length|alnlen|alignmentlength", 3).if_present(),
        "qstart": _number("a position", "q(uery)?start", 6).if_present(),
        "qend": _number("a position", "q(uery)?end", 7).if_present(),
        "sstart": _number("a position", "([st]|subject|target)start", 8).if_present(),
        "send": _number("a position", "([st]|subject|target)end", 9).if_present(),
        "evalue": _number("an E-value", "evalue|expect", 10),
        "bitscore": _number("a bit score", "bitscore|bits", 11),
    },
    ragged=True,  # `--outfmt 6 std qlen slen` is common
)
_NAMED = Layout(
    "table of hits", {role: replace(c, position=None) for role, c in HITS.columns.items()}
)


class HitRows(NamedTuple):
    queries: pa.Array
    targets: pa.Array
    bits: Floats
    identity: Floats  # per cent
    log_evalues: Floats
    query_spans: Ints  # 0 if the file does not say where alignments start and end
    target_spans: Ints


def hit_blocks(path: PathLike) -> Iterator[HitRows]:
    """Blocks of the rows with E <= 1e-3. A search that found nothing leaves an empty file."""
    table = Table(path, "hits", [_NAMED, HITS], may_be_empty=True)
    fractions = not (table.numbers(table.head, "pident") > 1).any()  # as MMseqs2 gives them
    for block in table:
        # DIAMOND's --unal lists a query without hits against `*`.
        rows = table.keep(block, ~fits(table.raw(block, "sseqid"), r"\*"), "queries with no hit")
        evalues, bits = table.numbers(rows, "evalue"), table.numbers(rows, "bitscore", large=True)
        identities = table.numbers(rows, "pident") * (100 if fractions else 1)
        table.require(rows, evalues >= 0, "evalue")
        table.require(rows, np.isfinite(bits) & (bits > 0), "bitscore")
        table.require(rows, (identities >= 0) & (identities <= 100), "pident")
        _require_plausible(table, rows, evalues, bits)
        keep = evalues <= MAX_EVALUE
        rows = table.keep(rows, keep, f"hits with an E-value above {MAX_EVALUE}")
        yield HitRows(
            table.cells(rows, "qseqid"),
            table.cells(rows, "sseqid"),
            bits[keep].astype(np.float32),
            identities[keep].astype(np.float32),
            log_evalues(evalues[keep]),
            _spans(table, rows, "qstart", "qend"),
            _spans(table, rows, "sstart", "send"),
        )


def _require_plausible(table: Table, rows: Rows, evalues: Floats, bits: Floats) -> None:
    """Stops if most rows' two numbers cannot be one hit's, as when the columns were chosen anew."""
    search_size = np.log2(evalues.clip(min=1)) + bits
    impossible = (bits < 1) | ((evalues >= 1) & (search_size > np.log2(LARGEST_SEARCH)))
    if 2 * impossible.sum() > len(rows):
        first = np.argmax(impossible)
        raise GographError(
            f"{table.path}, line {rows.lines[first]}: column {table.index('evalue') + 1} holds no "
            f"E-values, or column {table.index('bitscore') + 1} no bit scores (no hit has both "
            f"{evalues[first]:g} and {bits[first]:g}); search again with the 12 standard columns, "
            "or add a header that names qseqid, sseqid, pident, evalue and bitscore"
        )


def _spans(table: Table, rows: Rows, start: str, end: str) -> Ints:
    """Residues from start to end; 0 where those are absent, or do not fit the alignment."""
    if not (table.has(start) and table.has(end)):
        return np.zeros(len(rows), np.int32)
    spans = abs(table.numbers(rows, end) - table.numbers(rows, start)) + 1
    longest = table.numbers(rows, "length") if table.has("length") else np.iinfo(np.int32).max
    return np.where(spans <= longest, spans, 0).astype(np.int32)
