"""Putting the evidence in files onto the rows of a table of proteins."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from gograph.core.arrays import Floats, Ints, offsets_of, strings
from gograph.core.errors import GographError
from gograph.core.evidence import Embeddings, Hits, Signatures
from gograph.core.files import PathLike
from gograph.core.progress import progress
from gograph.data.account import Account, examples
from gograph.data.names import mapped
from gograph.formats.embeddings import read_embeddings
from gograph.formats.hits import hit_blocks
from gograph.formats.ids import protein_id

Finder = Callable[[str], int]  # a name's row, or -1
SignatureBlocks = Iterable[tuple[pa.Array, pa.Array]]


def finder(index: dict[str, int]) -> Finder:
    return lambda name: index[name] if name in index else index.get(protein_id(name), -1)


def gather_signatures(
    files: dict[Path, SignatureBlocks], find: Finder, account: Account
) -> Signatures:
    """Rows about other proteins are let go block by block, so `protein2ipr.dat` can be given."""
    codes: dict[str, int] = {}
    pairs = [np.zeros(0, np.int64)]
    for path, blocks in files.items():
        tally = account.tally("signatures", path)
        with progress(f"Reading {path.name}") as advance:
            for proteins, cells in blocks:
                rows = mapped(proteins, find)
                tally.add(proteins, rows)
                kept = cells.filter(rows >= 0)
                columns = mapped(kept, lambda name: codes.setdefault(name, len(codes)))
                pairs.append(rows[rows >= 0].astype(np.int64) << 32 | columns)
                advance(len(rows))
    account.require_overlap("signatures")
    names = strings(codes)
    order = np.argsort(names)
    rows, columns = (part.astype(np.int32) for part in np.divmod(np.concatenate(pairs), 1 << 32))
    entries = np.ones(len(rows), bool), (rows, np.argsort(order).astype(np.int32)[columns])
    return Signatures(names[order], sparse.csr_array(entries, (len(account.ids), len(names))))


def gather_embeddings(path: PathLike, find: Finder, account: Account) -> Embeddings:
    """Of several names' vectors a protein takes its own id's, or else the first name's."""
    ids, vectors, model = read_embeddings(path)
    rows = mapped(names := pa.array(ids), find)
    account.tally("embeddings", path).add(names, rows)
    account.require_overlap("embeddings")
    first: dict[str, int] = {}
    for position, name in enumerate(ids):
        earlier = first.setdefault(name, position)
        if earlier != position and not np.allclose(vectors[earlier], vectors[position], atol=1e-4):
            raise GographError(f"{path}: {name} is given twice with different vectors; remove one")
    placed = np.zeros((len(account.ids), vectors.shape[1]), np.float32)
    present = np.zeros(len(account.ids), bool)
    for name, position in sorted(first.items()):
        row = rows[position]
        if row >= 0 and (not present[row] or name == account.ids[row]):
            placed[row], present[row] = vectors[position], vectors[position].any()
    return Embeddings(placed, present, model)


def best_first(queries: Ints, targets: Ints, bits: Floats, identity: Floats, size: int) -> Hits:
    """Hits from alignments in any order. A pair that aligns in several places keeps its best."""
    order = np.lexsort((-identity, targets, queries.astype(np.int64) << 32 | ~bits.view(np.uint32)))
    _, first = np.unique((queries.astype(np.int64) << 32 | targets)[order], return_index=True)
    order = order[np.sort(first)]
    offsets = offsets_of(np.bincount(queries[order], minlength=size))
    return Hits(offsets, targets[order], bits[order], identity[order])


def gather_hits(
    path: Path, find: Finder, find_target: Finder, account: Account, earlier: Hits | None = None
) -> Hits:
    """A file's hits, together with any `earlier` ones."""
    size, tally = len(account.ids), account.tally("hits", path)
    empty = np.zeros(0, np.int32), np.zeros(0, np.float32)
    earlier = earlier or Hits(np.zeros(1, np.int64), empty[0], empty[1], empty[1])
    owners = np.repeat(
        np.arange(len(earlier.offsets) - 1, dtype=np.int32), np.diff(earlier.offsets)
    )
    parts = [(owners, earlier.targets, earlier.bits, earlier.identity)]
    strangers, known, sample = 0, 0, ""
    with progress(f"Reading {path.name}") as advance:
        for block in hit_blocks(path):
            queries, targets = mapped(block.queries, find), mapped(block.targets, find_target)
            tally.add(block.queries, queries)
            strangers, known = strangers + (targets < 0).sum(), known + (targets >= 0).sum()
            sample = sample or examples(block.targets.filter(targets < 0)[:100].to_pylist() or [""])
            keep = (queries >= 0) & (targets >= 0) & (queries != targets)
            parts.append((queries[keep], targets[keep], block.bits[keep], block.identity[keep]))
            advance(len(keep))
    if tally.strangers and not tally.covered.any():
        account.require_overlap("hits")
    if strangers and not known:
        raise GographError(
            f"no target in {path} is a reference protein: it has {sample}, the reference "
            f"{examples(account.ids)}; search against the reference proteins' sequences"
        )
    account.drop("hits to proteins outside the reference", strangers, sample)
    return _in_batches(parts, size)


def _in_batches(parts: list[tuple[Ints, Ints, Floats, Floats]], size: int) -> Hits:
    """`best_first` for a range of queries at a time: sorting takes several times the memory."""
    counts = sum((np.bincount(part[0], minlength=size) for part in parts), np.zeros(size, np.int64))
    batches = offsets_of(counts)[:-1] >> 22
    pieces = []
    for batch in np.unique(batches):
        start, stop = np.searchsorted(batches, [batch, batch + 1])
        chosen = [(part, (part[0] >= start) & (part[0] < stop)) for part in parts]
        queries, *rest = (np.concatenate([p[i][keep] for p, keep in chosen]) for i in range(4))
        pieces.append(best_first(queries - start, rest[0], rest[1], rest[2], stop - start))
    parts.clear()
    return stacked(pieces)


def stacked(pieces: list[Hits]) -> Hits:
    """The queries of several `Hits`, one after another."""
    return Hits(
        offsets_of(np.concatenate([np.diff(piece.offsets) for piece in pieces])),
        np.concatenate([piece.targets for piece in pieces]),
        np.concatenate([piece.bits for piece in pieces]),
        np.concatenate([piece.identity for piece in pieces]),
    )
