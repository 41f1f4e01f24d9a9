"""The proteins that a user asks about, joined to a model's reference proteins in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from gograph.core.arrays import Ints, Strings, strings
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.data.coverage import examples
from gograph.data.gather import with_hits
from gograph.data.queries import append_queries
from gograph.formats.fasta import Record, read_fasta
from gograph.formats.ids import read_ids
from gograph.formats.text import expand
from gograph.runs.bundle import Bundle

# Sequences are streamed when nothing else is needed. Other methods repeat their work on the
# reference proteins for every batch, so theirs are as large as memory allows.
STREAMED, JOINED = 8192, 32768


@dataclass(frozen=True)
class EvidenceFiles:
    """What is given about new proteins besides their sequences."""

    features: list[Path] = field(default_factory=list)
    network: list[Path] = field(default_factory=list)
    aliases: list[Path] = field(default_factory=list)
    hits: PathLike | None = None
    embeddings: PathLike | None = None
    taxon: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.taxon < 2**31:
            raise GographError(f"--taxon is {self.taxon}; give an NCBI taxon id, such as 9606")

    @property
    def paths(self) -> list[Path]:
        single = *expand(self.hits), *expand(self.embeddings)
        return [*self.features, *self.network, *self.aliases, *single]


@dataclass(frozen=True, eq=False)
class TargetBatch:
    names: Strings  # [targets] as the user wrote them
    proteins: Proteins  # the reference proteins, and then any new ones
    rows: Ints  # [targets]; -1 for a name about which nothing is known

    def take(self, positions: slice) -> "TargetBatch":
        return TargetBatch(self.names[positions], self.proteins, self.rows[positions])

    def notes(self, bundle: Bundle) -> Strings:
        """[targets] what a protein's owner would not expect of how it was read, or ""."""
        sequences, limit = self.proteins.sequences, bundle.method.residues_read
        lengths = sequences.lengths[self.rows] if sequences else np.zeros(len(self.rows), int)

        def about(name: str, row: int, length: int) -> Iterator[str]:
            new = row >= self.proteins.reference
            if row < 0 or (new and not length):
                yield "not among the model's proteins, and no sequence was given"
                return
            if new and name in bundle.proteins.index:
                yield "not taken for the model's protein of this name: the sequences do not match"
            if limit and length > limit:
                yield f"truncated to the first {limit} of {length} residues"

        targets = zip(self.names, self.rows.tolist(), lengths.tolist(), strict=True)
        return strings("; ".join(about(*target)) for target in targets)


@dataclass(frozen=True)
class Targets:
    count: int
    batches: Iterator[TargetBatch]

    @classmethod
    def of(cls, whole: TargetBatch) -> "Targets":
        starts = range(0, len(whole.rows), JOINED)
        return cls(len(whole.rows), (whole.take(slice(at, at + JOINED)) for at in starts))


def listed_targets(bundle: Bundle, paths: list[Path], evidence: EvidenceFiles) -> Targets:
    names = [name for path in paths for name in read_ids(path)]
    return Targets.of(named_batch(bundle, names, evidence))


def fasta_targets(bundle: Bundle, paths: list[Path], evidence: EvidenceFiles) -> Targets:
    if not bundle.method.needs <= {"sequences"}:
        return Targets.of(sequence_batch(bundle, list(read_fasta(paths)), evidence))
    if evidence.paths:
        say(f"This method reads nothing but sequences, so {evidence.paths[0]} is not used")
    # A first pass finds a bad record before any work, and costs little beside the model.
    count = sum(1 for _ in read_fasta(paths))
    records, taxon = read_fasta(paths), EvidenceFiles(taxon=evidence.taxon)
    parts = iter(lambda: list(islice(records, STREAMED)), [])
    return Targets(count, (sequence_batch(bundle, part, taxon) for part in parts))


def named_batch(bundle: Bundle, names: list[str], evidence: EvidenceFiles) -> TargetBatch:
    """The model's own proteins. Other names are new proteins if files tell of them."""
    proteins = bundle.proteins
    rows = proteins.find(names)
    if (
        evidence.features
        or evidence.network
        or evidence.embeddings
        or (evidence.hits and -1 in rows)
    ):
        ids = np.where(rows >= 0, proteins.ids[rows], strings(names))
        batch = sequence_batch(bundle, [Record(name, b"") for name in ids], evidence)
        return replace(batch, names=strings(names))
    if (rows < 0).all():
        raise GographError(
            f"the model has no protein named {examples(names)}; its ids are like "
            f"{examples(proteins.ids)}. Give new proteins as --fasta"
        )
    if evidence.hits:
        proteins = with_hits(proteins, evidence.hits)
    return TargetBatch(strings(names), _with_taxon(proteins, rows[rows >= 0], evidence.taxon), rows)


def sequence_batch(
    bundle: Bundle, records: list[Record], evidence: EvidenceFiles, wanted: slice = slice(None)
) -> TargetBatch:
    """The `wanted` records, each as the reference protein that it is or else as a new protein."""
    proteins, rows = append_queries(
        bundle.proteins,
        records,
        features=evidence.features,
        network=evidence.network,
        aliases=evidence.aliases,
        hits=evidence.hits,
        embeddings=evidence.embeddings,
    )
    new = rows[wanted] >= proteins.reference
    if proteins.signatures and new.any() and not evidence.features:
        say("The method uses signatures, and the new proteins have none; --features gives them")
    proteins = _with_taxon(proteins, rows, evidence.taxon)
    return TargetBatch(strings(record.id for record in records), proteins, rows).take(wanted)


def _with_taxon(proteins: Proteins, rows: Ints, taxon: int) -> Proteins:
    if not taxon:
        return proteins
    taxa = proteins.taxa.copy()
    taxa[rows[taxa[rows] == 0]] = taxon
    return replace(proteins, taxa=taxa)
