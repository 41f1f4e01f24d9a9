"""The tabular output of BLAST, DIAMOND and MMseqs2."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gograph.core.alignments import log_evalues
from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.text import Table

MAX_EVALUE = 1e-3

_STANDARD = (0, 1, 2, 10, 11)
_NAMES = (
    "qseqid|qaccver|query.*",
    "sseqid|saccver|target.*|subject.*",
    "pident|fident|.*identity",
    "evalue",
    "bitscore|bits",
)


class HitRows(NamedTuple):
    queries: pa.Array
    targets: pa.Array
    bits: Floats
    identity: Floats  # per cent
    log_evalues: Floats
    query_spans: Ints  # 0 if the file does not say where alignments start and end
    target_spans: Ints


def _columns(table: Table) -> tuple[int, ...]:
    named = [column for pattern in _NAMES if (column := table.named(pattern)) is not None]
    if len(named) == len(_NAMES):
        return tuple(named)
    if len(table.head) and (table.header or table.width < 12):
        raise GographError(
            f"{table.path} lacks the 12 standard columns of `--outfmt 6`; search again with them, "
            "or add a header that names qseqid, sseqid, pident, evalue and bitscore"
        )
    return _STANDARD


def hit_blocks(path: PathLike) -> Iterator[HitRows]:
    """Blocks of the rows with E <= 1e-3. A search that found nothing leaves an empty file."""
    table = Table(path)
    query, target, identity, evalue, bits = _columns(table)
    percent = 100 if (table.head.numbers(identity) <= 1).all() else 1  # MMseqs2 gives fractions
    for block in table:
        evalues, scores, identities = (block.numbers(i) for i in (evalue, bits, identity))
        block.require(evalues >= 0, f"an E-value in column {evalue + 1}")
        block.require(np.isfinite(scores) & (scores > 0), f"a bit score in column {bits + 1}")
        identities = identities * percent
        good = (identities >= 0) & (identities <= 100)
        block.require(good, f"an identity from 0 to {100 // percent} in column {identity + 1}")
        rows = block.where(keep := evalues <= MAX_EVALUE)
        scores, identities = (column[keep].astype(np.float32) for column in (scores, identities))
        spans = np.zeros((2, keep.sum()), np.int32)
        if (query, target, identity, evalue, bits) == _STANDARD:
            spans[:] = [abs(rows.numbers(start + 1) - rows.numbers(start)) + 1 for start in (6, 8)]
        names = rows.names(query), rows.names(target)
        yield HitRows(*names, scores, identities, log_evalues(evalues[keep]), *spans)
