"""Putting the evidence in files onto the rows of a table of proteins."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from gograph.core.alignments import Alignments, best_first
from gograph.core.arrays import strings
from gograph.core.errors import GographError
from gograph.core.evidence import Embeddings, Hits, Signatures
from gograph.core.files import PathLike
from gograph.core.progress import progress, say
from gograph.core.proteins import Proteins
from gograph.data.coverage import CoverageReport, examples
from gograph.data.names import mapped
from gograph.formats.embeddings import read_embeddings
from gograph.formats.hits import hit_blocks
from gograph.formats.ids import ACCESSION, protein_id
from gograph.formats.text import Paths, expand

Finder = Callable[[str], int]  # a name's row, or -1
SignatureBlocks = Iterable[tuple[pa.Array, pa.Array]]


def finder(index: dict[str, int]) -> Finder:
    def find(name: str) -> int:
        if name not in index and (name := protein_id(name)) not in index:
            name = name.upper() if ACCESSION.fullmatch(name.upper()) else name
        return index.get(name, -1)

    return find


def gather_signatures(
    files: Mapping[Path, SignatureBlocks], find: Finder, report: CoverageReport
) -> Signatures:
    """Rows about other proteins are let go block by block, so `protein2ipr.dat` can be given."""
    codes: dict[str, int] = {}
    pairs = [np.zeros(0, np.int64)]
    for path, blocks in files.items():
        file = report.add_file("signatures", path)
        with progress(f"Reading {path.name}") as advance:
            for proteins, cells in blocks:
                rows = mapped(proteins, find)
                file.add(proteins, rows)
                kept = cells.filter(rows >= 0)
                columns = mapped(kept, lambda name: codes.setdefault(name, len(codes)))
                pairs.append(rows[rows >= 0].astype(np.int64) << 32 | columns)
                advance(len(rows))
    report.require_overlap("signatures")
    names = strings(codes)
    order = np.argsort(names)
    rows, columns = (part.astype(np.int32) for part in np.divmod(np.concatenate(pairs), 1 << 32))
    entries = np.ones(len(rows), bool), (rows, np.argsort(order).astype(np.int32)[columns])
    return Signatures(names[order], sparse.csr_array(entries, (len(report.ids), len(names))))


def gather_embeddings(path: PathLike, find: Finder, report: CoverageReport) -> Embeddings:
    """Of several names' vectors a protein takes its own id's, or else the first name's."""
    ids, vectors, model = read_embeddings(path)
    rows = mapped(names := pa.array(ids), find)
    report.add_file("embeddings", path).add(names, rows)
    report.require_overlap("embeddings")
    first: dict[str, int] = {}
    for position, name in enumerate(ids):
        earlier = first.setdefault(name, position)
        if earlier != position and not np.allclose(vectors[earlier], vectors[position], atol=1e-4):
            raise GographError(f"{path}: {name} is given twice with different vectors; remove one")
    placed = np.zeros((len(report.ids), vectors.shape[1]), np.float32)
    present = np.zeros(len(report.ids), bool)
    for name, position in sorted(first.items()):
        row = rows[position]
        if row >= 0 and (not present[row] or name == report.ids[row]):
            placed[row], present[row] = vectors[position], vectors[position].any()
    return Embeddings(placed, present, model)


def gather_hits(
    path: Path,
    find: Finder,
    find_target: Finder,
    report: CoverageReport,
    earlier: Hits | None = None,
    *,
    may_be_empty: bool = False,
) -> Hits:
    """A file's hits, together with any `earlier` ones."""
    file, parts = report.add_file("hits", path), [Alignments.of(earlier or Hits.unsearched(0))]
    unmatched = known = 0
    sample: list[str] = []
    with progress(f"Reading {path.name}") as advance:
        for block in hit_blocks(path):
            queries, targets = mapped(block.queries, find), mapped(block.targets, find_target)
            file.add(block.queries, queries)
            unmatched, known = unmatched + (targets < 0).sum(), known + (targets >= 0).sum()
            sample = sample or block.targets.filter(targets < 0)[:100].to_pylist()
            report.drop(
                "hits of a protein to itself", ((queries == targets) & (queries >= 0)).sum()
            )
            keep = (queries >= 0) & (targets >= 0) & (queries != targets)
            parts.append(Alignments(queries, targets, *block[2:]).where(keep))
            advance(len(keep))
    if not file.covered.any() and (file.unmatched or not may_be_empty):
        report.require_overlap("hits")
    if unmatched and not known:
        raise GographError(
            f"no target in {path} is a reference protein: it has {examples(sample)}, the reference "
            f"{examples(report.ids)}; search against the reference proteins' sequences"
        )
    report.drop("hits to proteins outside the reference", unmatched, examples(sample))
    return best_first(parts, len(report.ids))


def with_hits(proteins: Proteins, paths: Paths) -> Proteins:
    """The proteins with the hits in some files added to any that they have."""
    report = CoverageReport("dataset's", proteins.ids, np.ones(len(proteins), bool))
    find, hits = finder(proteins.index), proteins.hits
    for path in expand(paths):
        hits = gather_hits(path, find, find, report, hits)
    for line in report.lines():
        say(line)
    return replace(proteins, hits=hits)
