"""The proteins that a user asks about, joined to a model's reference proteins in batches."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gograph.annotation.screening import too_little
from gograph.core.arrays import Bools, Ints, Strings, strings
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.data.coverage import examples
from gograph.data.gather import with_hits
from gograph.data.queries import append_queries
from gograph.formats import codons
from gograph.formats.fasta import Record, clean_sequence, fasta_records
from gograph.formats.ids import protein_id
from gograph.formats.spool import Spool, open_spool
from gograph.formats.taxa import taxon_blocks
from gograph.formats.text import Paths, expand
from gograph.runs.bundle import Bundle
from gograph.taxonomy import find_taxon, lineage

# Proteins in a batch. Methods that read more than sequences repeat their work on the reference
# proteins for every batch, so theirs are larger.
STREAMED, JOINED = 8192, 16384

# Sequences by id, FASTA files (one path, or a list of Paths), or a list of ids.
Query: TypeAlias = Mapping[str, str] | PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class EvidenceFiles:
    """What is given about new proteins besides their sequences."""

    features: list[Path] = field(default_factory=list)
    network: list[Path] = field(default_factory=list)
    aliases: list[Path] = field(default_factory=list)
    hits: PathLike | None = None
    embeddings: PathLike | None = None
    taxon: int = 0
    taxa: list[Path] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        features: Paths = None,
        network: Paths = None,
        aliases: Paths = None,
        hits: PathLike | None = None,
        embeddings: PathLike | None = None,
        taxon: int | str | None = 0,
        taxa: Paths = None,
    ) -> "EvidenceFiles":
        """From the arguments of `predict`."""
        lists = expand(features), expand(network), expand(aliases)
        return cls(*lists, hits, embeddings, _taxon_id(taxon), expand(taxa))

    @property
    def about_sequences(self) -> list[Path]:
        single = *expand(self.hits), *expand(self.embeddings)
        return [*self.features, *self.network, *self.aliases, *single]

    @property
    def paths(self) -> list[Path]:
        return [*self.about_sequences, *self.taxa]

    @cached_property
    def taxon_by_name(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for path in self.taxa:
            for names, taxa in taxon_blocks(path):
                for name, taxon in zip(
                    map(protein_id, names.to_pylist()), taxa.tolist(), strict=True
                ):
                    if found.setdefault(name, taxon) != taxon:
                        raise GographError(f"{path} gives {name} two taxa; remove one")
        return found


def _taxon_id(taxon: int | str | None) -> int:
    """An id stays as it is even if the shipped taxonomy lacks it: NCBI adds some every day."""
    text = "0" if taxon is None else str(taxon).strip()
    if not (text.isascii() and text.isdigit()):
        return find_taxon(text)
    if int(text) >= 2**31:
        raise GographError(f"--taxon is {taxon}; give a name or an NCBI taxon id, such as 9606")
    if int(text) and not lineage(int(text)):
        say(f"Taxon {taxon} is not in NCBI's taxonomy of 2024; give its genus to rule out terms")
    return int(text)


@dataclass(frozen=True, eq=False)
class TargetBatch:
    names: Strings  # [targets] as the user wrote them
    proteins: Proteins  # the reference proteins, and then any new ones
    rows: Ints  # [targets]; -1 for a name about which nothing is known

    def take(self, positions: Ints | slice) -> "TargetBatch":
        return TargetBatch(self.names[positions], self.proteins, self.rows[positions])

    def alone(self) -> "TargetBatch":
        """Without the new proteins that are no targets, so that a method's work is bounded."""
        whole, new = self.proteins, self.rows >= self.proteins.reference
        kept = np.concatenate([np.arange(whole.reference), self.rows[new]])
        proteins = replace(whole.take(kept), reference=whole.reference, aliases=whole.aliases)
        rows = np.where(new, whole.reference + np.cumsum(new) - 1, self.rows)
        return TargetBatch(self.names, proteins, rows)

    @property
    def taxa(self) -> Ints:
        """[targets] 0 where unknown."""
        return np.where(self.rows >= 0, self.proteins.taxa[self.rows], 0)

    @cached_property
    def refusals(self) -> Strings:
        """[targets] why a sequence gets no terms from any method, or ""."""
        sequences = self.proteins.sequences
        return strings(too_little(sequences[r]) if sequences and r >= 0 else "" for r in self.rows)

    @property
    def usable(self) -> Bools:
        return (self.rows >= 0) & (self.refusals == "")

    def notes(self, bundle: Bundle) -> Strings:
        """[targets] what a protein's owner would not expect of how it was read, or ""."""
        sequences, limit = self.proteins.sequences, bundle.method.residues_read
        lengths = sequences.lengths[self.rows] if sequences else np.zeros(len(self.rows), int)

        def about(name: str, row: int, length: int, refusal: str) -> Iterator[str]:
            new = row >= self.proteins.reference
            if row < 0 or (new and not length):
                yield "not among the model's proteins, and no sequence was given"
                return
            if refusal:
                yield refusal
                return
            if new and name in bundle.proteins.index:
                yield "not taken for the model's protein of this name: the sequences do not match"
            if limit and length > limit:
                yield f"truncated to the first {limit} of {length} residues"

        targets = zip(self.names, self.rows.tolist(), lengths.tolist(), self.refusals, strict=True)
        return strings("; ".join(about(*target)) for target in targets)


@dataclass(frozen=True)
class Targets:
    """All the proteins asked about. Any of them can be made into a batch, in any order."""

    count: int
    names: Callable[[], Iterable[str]]
    batch: Callable[[Ints], TargetBatch]  # of the targets at some positions
    size: int  # the most in a batch
    digest: str  # of the ids, and of any sequences

    @classmethod
    def of(cls, whole: TargetBatch, evidence: EvidenceFiles) -> "Targets":
        new = len(whole.proteins) - whole.proteins.reference
        apart = new > JOINED and not evidence.network  # edges tie new proteins to one another

        def batch(positions: Ints) -> TargetBatch:
            return whole.take(positions).alone() if apart else whole.take(positions)

        digest = hashlib.sha256("\n".join(whole.names).encode()).hexdigest()
        return cls(len(whole.rows), whole.names.tolist, batch, JOINED, digest)

    def parts(self, at_least: int = 1) -> Iterator[range]:
        """The positions of each batch. Batches are made smaller, if need be, to have `at_least`."""
        size = min(self.size, -(-self.count // at_least))
        return (range(at, min(at + size, self.count)) for at in range(0, self.count, size))

    def sample(self, most: int) -> TargetBatch:
        """Targets that are spread evenly over all of them."""
        return self.batch(np.arange(0, self.count, -(-self.count // most)))

    @property
    def batches(self) -> Iterator[TargetBatch]:
        return (self.batch(np.array(part)) for part in self.parts())


@contextmanager
def targets_of(
    bundle: Bundle, proteins: Query, evidence: EvidenceFiles, translate: bool = False
) -> Iterator[Targets]:
    """From sequences by id, from FASTA files, or from a list of ids.

    Every record is read before any work, so that a bad one is found at once.
    """
    sources: Iterable[tuple[PathLike, Iterable[Record]]]
    if isinstance(proteins, Mapping):
        sources = [("the sequences", records_of(proteins, translate))]
    else:
        given = [proteins] if isinstance(proteins, str | os.PathLike) else list(proteins)
        if not given:
            raise GographError("no proteins were given; give {id: sequence}, ids, or a FASTA file")
        if not (isinstance(proteins, str) or isinstance(given[0], os.PathLike)):
            names = list(dict.fromkeys(protein_id(str(name).strip()) for name in given))
            _check_taxa(lambda: names, evidence)
            yield Targets.of(named_batch(bundle, names, evidence), evidence)
            return
        sources = ((path, fasta_records(path, translate)) for path in expand(given))
    with open_spool() as spool:
        for source, records in sources:
            spool.add(source, records)
        yield _spooled_targets(bundle, spool, evidence)


def _spooled_targets(bundle: Bundle, spool: Spool, evidence: EvidenceFiles) -> Targets:
    size = STREAMED if bundle.method.needs <= {"sequences"} else JOINED
    if evidence.about_sequences and bundle.method.needs <= {"sequences"}:
        unused = evidence.about_sequences[0]
        say(f"This method reads nothing but sequences, so {unused} is not used")
        evidence = EvidenceFiles(taxon=evidence.taxon, taxa=evidence.taxa)
    names = partial(spool.ids, with_empty=True)
    _check_taxa(names, evidence)

    def batch(positions: Iterable[int]) -> TargetBatch:
        return sequence_batch(bundle, spool.take(positions), evidence)

    # Files of evidence are read once, for all the proteins.
    if evidence.about_sequences or len(spool) <= size:
        return replace(Targets.of(batch(range(len(spool))), evidence), digest=spool.digest)
    return Targets(len(spool), names, batch, size, spool.digest)


def records_of(sequences: Mapping[str, str], translate: bool = False) -> list[Record]:
    """Sequences in memory, cleaned as those of a FASTA file are."""
    if not sequences:
        raise GographError("no sequences were given; give some as {id: sequence}")
    records, source = [], "the sequences"
    for key, given in sequences.items():
        name, text = str(key), given.decode() if isinstance(given, bytes) else str(given)
        if translate:
            text = codons.translate(source, name, "".join(text.upper().split()).encode()).decode()
        records.append(Record(name, clean_sequence(source, name, text)))
    return records


def _check_taxa(names: Callable[[], Iterable[str]], evidence: EvidenceFiles) -> None:
    if evidence.taxa and not any(name in evidence.taxon_by_name for name in names()):
        raise GographError(
            f"--taxa has none of the proteins: it has {examples(list(evidence.taxon_by_name))}, "
            f"and they are like {examples(islice(names(), 3))}; use the same ids"
        )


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
        return _with_taxa(replace(batch, names=strings(names)), evidence)
    if (rows < 0).all():
        raise GographError(
            f"the model has no protein named {examples(names)}; its ids are like "
            f"{examples(proteins.ids)}. Give new proteins as --fasta"
        )
    if evidence.hits:
        proteins = with_hits(proteins, evidence.hits)
    return _with_taxa(TargetBatch(strings(names), proteins, rows), evidence)


def sequence_batch(bundle: Bundle, records: list[Record], evidence: EvidenceFiles) -> TargetBatch:
    """The records, each as the reference protein that it is or else as a new protein."""
    proteins, rows = append_queries(
        bundle.proteins,
        records,
        features=evidence.features,
        network=evidence.network,
        aliases=evidence.aliases,
        hits=evidence.hits,
        embeddings=evidence.embeddings,
    )
    new = rows >= proteins.reference
    if proteins.signatures and new.any() and not evidence.features:
        say("The method uses signatures, and the new proteins have none; --features gives them")
    return _with_taxa(TargetBatch(strings(each.id for each in records), proteins, rows), evidence)


def _with_taxa(batch: TargetBatch, evidence: EvidenceFiles) -> TargetBatch:
    """A model's protein keeps its taxon. For others --taxa wins, then the header, then --taxon."""
    if not (evidence.taxon or evidence.taxa):
        return batch
    taxa = batch.proteins.taxa.copy()
    for name, row in zip(batch.names, batch.rows.tolist(), strict=True):
        if row >= batch.proteins.reference or (row >= 0 and not taxa[row]):
            own = evidence.taxon_by_name.get(name, int(taxa[row]))
            taxa[row] = own if lineage(own) else evidence.taxon or own
    return replace(batch, proteins=replace(batch.proteins, taxa=taxa))
