"""Joining every input into one table of proteins."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Bools, Ints, Strings
from gograph.core.errors import GographError
from gograph.core.evidence import Network, Sequences, Signatures
from gograph.core.proteins import Proteins
from gograph.data.annotations import Annotations
from gograph.data.coverage import CoverageReport
from gograph.data.edges import EdgeStore
from gograph.data.gather import (
    Finder,
    SignatureBlocks,
    finder,
    gather_embeddings,
    gather_hits,
    gather_signatures,
)
from gograph.data.identifiers import Groups, Known, group_names, marked
from gograph.data.names import Names, mapped
from gograph.formats.fasta import Record, conflicting, read_fasta
from gograph.formats.ids import string_taxon
from gograph.formats.taxa import taxon_blocks


@dataclass(eq=False)
class Inputs:
    """The annotations and edges, read already since they say which proteins exist; and the rest."""

    names: Names
    edges: EdgeStore
    annotations: list[Annotations] = field(default_factory=list)  # one a file
    databases: dict[int, str] = field(default_factory=dict)
    listed_nodes: Ints = field(default_factory=lambda: np.zeros(0, np.int32))  # even with no edge
    aliases: list[Path] = field(default_factory=list)
    sequences: list[Path] = field(default_factory=list)
    signatures: dict[Path, SignatureBlocks] = field(default_factory=dict)
    embeddings: Path | None = None
    hits: Path | None = None
    taxa: Path | None = None


def assemble(
    inputs: Inputs, max_edges: int, report: CoverageReport
) -> tuple[Proteins, Annotations, int]:
    """The proteins, the annotations on their rows, and the network's number of edges.

    A protein is in the table if it has a label, an edge or a sequence.
    """
    names, annotations = inputs.names, Annotations.joined(inputs.annotations)
    records, by_file = _read_sequences(inputs.sequences, names)
    nodes = [source.nodes for source in inputs.edges.sources] + [inputs.listed_nodes]
    known = Known([part.proteins for part in inputs.annotations], nodes, inputs.databases)
    groups = group_names(inputs.aliases, names, known, report)
    sequenced = marked(len(names), by_file.values())
    ids, row_of = _rows(groups, annotations.proteins, marked(len(names), nodes), sequenced)

    find_code = finder(names.codes)

    def find(name: str) -> int:
        return -1 if (code := find_code(name)) < 0 else row_of[code]

    annotations = annotations._replace(proteins=row_of[annotations.proteins])
    report.ids, report.wanted = ids, marked(len(ids), [annotations.proteins])
    covering = [("network", source.path, source.nodes) for source in inputs.edges.sources]
    for kind, path, codes in covering + [("sequences", str(p), c) for p, c in by_file.items()]:
        report.add_file(kind, path).add(pa.array(groups.spelled[codes[:3]]), row_of[codes])
    for kind in dict.fromkeys(file.kind for file in report.file_coverage):
        report.require_overlap(kind)

    twins = row_of[groups.twins]
    twins = twins[(twins >= 0).all(1)]
    kept = np.flatnonzero((row_of >= 0) & (groups.familiar | sequenced))
    other_names = kept[groups.spelled[kept] != ids[row_of[kept]]]
    signatures = gather_signatures(inputs.signatures, find, report) if inputs.signatures else None
    vectors = gather_embeddings(inputs.embeddings, find, report) if inputs.embeddings else None
    proteins = Proteins(
        ids=ids,
        taxa=_taxa(inputs.taxa, annotations, records, groups.spelled, row_of, find, report),
        reference=len(ids),
        aliases=dict(zip(groups.spelled[other_names], row_of[other_names].tolist(), strict=True)),
        sequences=_sequences(records, row_of, twins, report) if records else None,
        signatures=signatures and _shared_with_twins(signatures, twins),
        embeddings=vectors,
        hits=gather_hits(inputs.hits, find, find, report) if inputs.hits else None,
    )
    if not inputs.edges.sources:
        return proteins, annotations, 0
    network, pairs = inputs.edges.network(row_of, len(ids), max_edges)
    network = _with_nodes(network, row_of[inputs.listed_nodes])
    return replace(proteins, network=network), annotations, pairs


def _with_nodes(network: Network, rows: Ints) -> Network:
    present = network.present | marked(len(network.present), [rows])
    if not present.any():
        raise GographError("the network has no edge between two proteins; check --network")
    return replace(network, present=present)


def _read_sequences(paths: list[Path], names: Names) -> tuple[dict[int, Record], dict[Path, Ints]]:
    records: dict[int, Record] = {}
    by_file = {}
    for path in paths:
        own = [record for record in read_fasta(path) if record.sequence]
        by_file[path] = names.add(record.id for record in own)
        for code, record in zip(by_file[path].tolist(), own, strict=True):
            earlier = records.setdefault(code, record)
            if earlier.sequence != record.sequence:
                raise conflicting(path, record.id)
            records[code] = max(earlier, record)
    return records, by_file


def _rows(groups: Groups, annotated: Ints, nodes: Bools, sequenced: Bools) -> tuple[Strings, Ints]:
    """The proteins' ids in order, and each name's row or -1.

    A protein goes by the name with most annotations, or else its sequence's, or else its node's.
    """
    counts = np.bincount(annotated, minlength=len(nodes))
    codes = np.flatnonzero((counts > 0) | nodes | sequenced)
    spelled = groups.spelled[codes]
    is_string = np.fromiter(map(string_taxon, spelled), bool)
    # Arrow sorts the names: NumPy's sort of StringDType crashes on some nearly sorted input.
    alphabetical = pc.rank(pa.array(spelled, pa.string()), tiebreaker="first").to_numpy()
    order = np.lexsort((alphabetical, ~sequenced[codes], is_string, -counts[codes]))
    chosen = order[np.unique(groups.of[codes[order]], return_index=True)[1]]
    chosen = chosen[np.argsort(alphabetical[chosen])]
    row_of_group = np.full(len(nodes), -1, np.int32)
    row_of_group[groups.of[codes[chosen]]] = np.arange(len(chosen))
    return spelled[chosen], row_of_group[groups.of]


def _donors(present: Bools, twins: Ints) -> Ints:
    """The row that each takes its evidence from: its own, or one with the same accession."""
    lacking = twins[present[twins[:, 0]] & ~present[twins[:, 1]]]
    donors = np.where(marked(len(present), [lacking[:, 1]]), 0, np.arange(len(present)))
    np.maximum.at(donors, lacking[:, 1], lacking[:, 0])
    return donors


def _shared_with_twins(signatures: Signatures, twins: Ints) -> Signatures:
    return replace(signatures, matrix=signatures.matrix[_donors(signatures.present, twins)])


def _sequences(
    records: dict[int, Record], row_of: Ints, twins: Ints, report: CoverageReport
) -> Sequences:
    """Of several names' sequences a protein takes its own id's, or else the longest."""
    offered = defaultdict(list)
    for code, record in records.items():
        row = int(row_of[code])
        offered[row].append((record.id == report.ids[row], len(record.sequence), record.sequence))
    chosen = [b""] * len(report.ids)
    for row, candidates in sorted(offered.items()):
        chosen[row] = max(candidates)[-1]
        if len(candidates) > 1:
            others = sum(sequence != chosen[row] for *_, sequence in candidates)
            report.drop("sequences under another name of a protein", others, report.ids[row])
    donors = _donors(np.fromiter(map(bool, chosen), bool), twins)
    return Sequences.of([chosen[donor] for donor in donors])


def _taxa(
    table: Path | None,
    annotations: Annotations,
    records: dict[int, Record],
    spelled: Strings,
    row_of: Ints,
    find: Finder,
    report: CoverageReport,
) -> Ints:
    """From the table, or else the GAF, the FASTA header or the STRING id."""

    def placed(rows: Ints, values: Ints | list[int]) -> Ints:
        taxa = np.zeros(len(report.ids) + 1, np.int32)  # the last takes the names without a row
        np.maximum.at(taxa, rows, np.asarray(values, np.int32))
        return taxa[:-1]

    taxa = placed(row_of[list(records)], [record.taxon for record in records.values()])
    stated = [placed(annotations.proteins, annotations.taxa)]
    if table:
        file, rows, values = report.add_file("taxa", table), [], []
        for proteins, block in taxon_blocks(table):
            rows.append(mapped(proteins, find))
            values.append(block)
            file.add(proteins, rows[-1])
        report.require_overlap("taxa")
        stated.append(placed(np.concatenate(rows), np.concatenate(values)))
    for better in stated:
        taxa = np.where(better > 0, better, taxa)

    from_string = placed(row_of, list(map(string_taxon, spelled)))
    # STRING's yeast is 4932 and GO's is 559292; one species gets one id, the annotations'.
    for prefix in np.unique(from_string[from_string > 0]):
        own = from_string == prefix
        votes = Counter(np.sort(taxa[own & (taxa > 0)]).tolist())
        taxa[own & (taxa == 0)] = votes.most_common(1)[0][0] if votes else prefix
    return taxa
