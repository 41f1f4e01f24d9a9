"""Adding proteins to annotate after a model's reference proteins."""

import re
import statistics
import tempfile
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from gograph.core.arrays import Bools, Ints, strings
from gograph.core.errors import GographError
from gograph.core.evidence import Embeddings, Network, Sequences, Signatures
from gograph.core.files import PathLike
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.data.coverage import CoverageReport, examples
from gograph.data.edges import EdgeStore
from gograph.data.gather import (
    Finder,
    finder,
    gather_embeddings,
    gather_hits,
    gather_signatures,
)
from gograph.data.identifiers import Known, group_names, marked
from gograph.data.names import Names
from gograph.formats.fasta import Record, conflicting
from gograph.formats.ids import ACCESSION, string_taxon
from gograph.formats.signatures import signature_blocks, standard_signature
from gograph.formats.text import Paths, expand

LEAST_KNOWN = 0.05  # of the proteins with signatures, those with one that the model knows
ENOUGH_TO_JUDGE = 20  # fewer proteins may all belong to families that the model has not met


def append_queries(
    reference: Proteins,
    records: Iterable[Record],
    features: Paths = None,
    network: Paths = None,
    aliases: Paths = None,
    hits: Paths = None,
    embeddings: PathLike | None = None,
) -> tuple[Proteins, Ints]:
    """The reference proteins followed by the new ones, and the row of each record.

    A record with a reference protein's name is that protein, unless their sequences differ. It
    then adds only what the protein lacks and no other protein's scores depend on. Each file is
    read on every call, so a caller that streams records in chunks should pass none.
    """
    records = list(records)
    rows, new, filled = _place(reference, records)
    size = len(reference) + len(new)
    ids = np.concatenate([reference.ids, strings(record.id for record in new)])
    report = CoverageReport("query", ids, marked(size, [rows]))
    nodes = reference.network.present if reference.network else np.zeros(len(reference), bool)
    open_rows = report.wanted & ~np.pad(nodes, (0, len(new)))

    given = {"features": features, "network": network, "embeddings": embeddings}
    used = {"features": reference.signatures, "network": reference.network}
    for flag, evidence in (used | {"embeddings": reference.embeddings}).items():
        if given[flag] and evidence is None:
            report.notes.append(f"The model has no use for --{flag}, so it was not read.")
    own = {record.id: row for record, row in zip(records, rows.tolist(), strict=True)}
    with tempfile.TemporaryDirectory(prefix="gograph-edges-") as scratch:
        edges = EdgeStore(scratch, Names(), report)
        for path in expand(network) if reference.network else ():
            edges.read(path)
        own, row_of = _join(reference, own, aliases, edges, report)
        graph = (
            edges.sources
            and reference.network
            and _network(reference.network, edges, row_of, report)
        )
    find = finder(own)
    added = Sequences.of([record.sequence for record in new])
    # Given vectors go straight into their own array, which saves a copy of the largest evidence.
    base = reference.without("embeddings") if embeddings else reference
    proteins = _with_sequences(base, filled).append(
        Proteins(ids[len(reference) :], _taxa(reference, new), 0, sequences=added)
    )
    if graph:
        proteins = replace(proteins, network=graph)
    if features and proteins.signatures:
        found = _signatures(proteins.signatures, features, find, open_rows, report)
        proteins = replace(proteins, signatures=found)
    for path in expand(hits):
        among = finder(reference.index)
        listed = gather_hits(path, find, among, report, proteins.hits, may_be_empty=True)
        proteins = replace(proteins, hits=listed)
    # The vectors come last, so that they are not in memory while the hits are sorted.
    if embeddings and reference.embeddings:
        vectors = _embeddings(reference.embeddings, embeddings, find, open_rows, report)
        proteins = replace(proteins, embeddings=vectors)
    for line in report.lines():
        say(line)
    return proteins, rows


def _place(
    reference: Proteins, records: list[Record]
) -> tuple[Ints, list[Record], dict[int, bytes]]:
    """Each record's row, the new proteins, and sequences for reference rows that have none."""
    places: dict[str, tuple[int, bytes]] = {}
    new: list[Record] = []
    filled: dict[int, bytes] = {}
    for record in records:
        name, sequence = record.id, record.sequence
        if name in places:
            if places[name][1] != sequence:
                raise conflicting("the queries", name)
            continue
        row = reference.index.get(name, -1)
        if row >= 0:
            known = filled.get(row) or (reference.sequences[row] if reference.sequences else b"")
            if known and sequence:
                row = row if known == sequence else -1
            elif not _names_for_certain(name, reference.ids[row]):
                row = -1
            elif sequence:
                filled[row] = sequence
        if row < 0:
            row = len(reference) + len(new)
            new.append(record)
        places[name] = row, sequence
    return np.fromiter((places[record.id][0] for record in records), np.int32), new, filled


def _names_for_certain(name: str, protein: str) -> bool:
    """With no sequences to compare, a gene name is not enough: other species use it too."""
    return name == protein or bool(ACCESSION.fullmatch(name) or string_taxon(name))


def _join(
    reference: Proteins,
    own: dict[str, int],
    aliases: Paths,
    edges: EdgeStore,
    report: CoverageReport,
) -> tuple[dict[str, int], Ints]:
    """The queries' rows by all their names, and the row, or -1, of each of the edges' names."""
    if not aliases and not edges.sources:
        return own, np.zeros(0, np.int32)
    names = edges.names
    codes, rows = names.add(own), np.fromiter(own.values(), np.int32)
    known = Known([codes], [source.nodes for source in edges.sources], {})
    groups = group_names(expand(aliases), names, known, report)
    row_of_group = np.full(len(names), -1, np.int32)
    np.maximum.at(row_of_group, groups.of, reference.find(groups.spelled))
    row_of_group[groups.of[codes]] = -1
    # Of several queries with one node, the first by name has it.
    for position in np.argsort(groups.spelled[codes])[::-1]:
        row_of_group[groups.of[codes[position]]] = rows[position]
    row_of = row_of_group[groups.of]
    row_of[codes] = rows
    ours = np.flatnonzero((row_of >= 0) & report.wanted[row_of])
    for source in edges.sources:
        sample = pa.array(groups.spelled[source.nodes[:3]])
        report.add_file("network", source.path).add(sample, row_of[source.nodes])
    if edges.sources:
        report.require_overlap("network")
    return dict(zip(groups.spelled[ours], row_of[ours].tolist(), strict=True)), row_of


def _taxa(reference: Proteins, new: list[Record]) -> Ints:
    """From the FASTA header, or else a STRING id, under the reference's id for that species."""
    prefixes = [string_taxon(record.id) for record in new]
    species = {0: 0}
    for prefix in set(prefixes) - {0}:
        start = f"{prefix}."
        rows = [row for name, row in reference.index.items() if name.startswith(start)]
        species[prefix] = statistics.mode(reference.taxa[rows].tolist()) if rows else prefix
    taxa = (record.taxon or species[prefix] for record, prefix in zip(new, prefixes, strict=True))
    return np.fromiter(taxa, np.int32)


def _with_sequences(reference: Proteins, filled: dict[int, bytes]) -> Proteins:
    if not filled:
        return reference
    given = Sequences.of(list(filled.values()))
    old, places = reference.sequences or given.empty(len(reference)), np.arange(len(reference))
    places[list(filled)] = len(reference) + np.arange(len(filled))
    return replace(reference, sequences=old.concat(given).take(places))


def _network(old: Network, edges: EdgeStore, row_of: Ints, report: CoverageReport) -> Network:
    size, fixed = len(report.ids), len(old.present)
    # A reference protein that is no node cannot become one without changing the reference.
    linkable = np.concatenate([old.present, np.ones(size - fixed, bool)])
    row_of = np.where(linkable[row_of], row_of, -1)
    new, _ = edges.network(row_of, size, channel_names=old.channel_names.tolist(), fixed=fixed)
    return old.concat(new.take(np.arange(fixed, size)))


def _signatures(
    old: Signatures, features: Paths, find: Finder, open_rows: Bools, report: CoverageReport
) -> Signatures:
    files = {path: signature_blocks(path) for path in expand(features)}
    given = gather_signatures(files, find, report)
    vocabulary = {standard_signature(name): column for column, name in enumerate(old.names)}
    columns = np.fromiter((vocabulary.get(name, -1) for name in given.names), np.int32)
    rows, entries = given.matrix.nonzero()
    known = columns[entries] >= 0
    _require_vocabulary(given, len(np.unique(rows[known])), old)
    example = examples(given.names[columns < 0])
    report.drop("signatures that the model does not know", (~known).sum(), example)
    keep = known & (open_rows & ~old.present)[rows]
    added = sparse.csr_array((keep[keep], (rows[keep], columns[entries[keep]])), old.matrix.shape)
    return replace(old, matrix=old.matrix + added)


def _require_vocabulary(given: Signatures, matched: int, old: Signatures) -> None:
    def databases(signatures: Signatures) -> set[str]:
        return {re.split(r"\d", name, maxsplit=1)[0] for name in signatures.names}

    total = int(given.present.sum())
    if matched < LEAST_KNOWN * total and (
        total >= ENOUGH_TO_JUDGE or not databases(given) & databases(old)
    ):
        raise GographError(
            f"only {matched:,} of the {total:,} proteins in --features have a signature that the "
            f"model knows: the files have {examples(given.names)}, the model "
            f"{examples(old.names)}; give signatures from the same database"
        )


def _embeddings(
    old: Embeddings, path: PathLike, find: Finder, open_rows: Bools, report: CoverageReport
) -> Embeddings:
    given = gather_embeddings(path, find, report)
    widths = given.vectors.shape[1], old.vectors.shape[1]
    models = {each.model.removesuffix(":mean") for each in (given, old)} - {
        ""
    }  # the default pooling
    if widths[0] != widths[1] or len(models) > 1:
        raise GographError(
            f"{path} has vectors of width {widths[0]} from {given.model or 'an unnamed model'}, "
            f"but the model was trained on width {widths[1]} from {old.model or 'another'}; "
            "embed the queries with that one"
        )
    size = len(old.present)
    kept = old.present | ~open_rows[:size]
    np.copyto(given.vectors[:size], old.vectors, where=kept[:, None])
    np.copyto(given.present[:size], old.present, where=kept)
    return replace(given, model=old.model)
