"""Compute ESM-2 vectors for sequences."""

from gograph.core.errors import GographError
from gograph.core.evidence import DEFAULT_EMBEDDING_MODEL
from gograph.core.files import PathLike, check_outputs
from gograph.esm.checkpoint import load_esm
from gograph.esm.embed import WINDOW, embed_sequences
from gograph.formats.embeddings import Vectors, write_embeddings
from gograph.formats.fasta import read_fasta
from gograph.formats.text import Paths, expand
from gograph.ops import runtime


def embed(
    fasta: Paths,
    out: PathLike,
    model: PathLike = DEFAULT_EMBEDDING_MODEL,
    pooling: str | None = None,
) -> Vectors:
    """Write one vector a protein to `out`, and return them. See docs/embeddings.md."""
    check_outputs([out], expand(fasta))
    records = list(read_fasta(fasta))
    empty = [record.id for record in records if not record.sequence]
    if len(empty) == len(records):
        raise GographError("--fasta holds no residues; check the file")
    ids = [record.id for record in records if record.sequence]
    sequences = [record.sequence for record in records if record.sequence]

    runtime.start()
    esm = load_esm(f"{model}:{pooling}" if pooling else str(model))
    vectors = embed_sequences(sequences, esm)
    write_embeddings(out, ids, vectors, esm.name)

    print(f"Wrote {len(ids):,} vectors of width {vectors.shape[1]} from {esm.name} to {out}")
    if long := sum(len(sequence) > WINDOW for sequence in sequences):
        print(f"Read whole, in windows of up to {WINDOW:,} residues: {long:,}")
    if empty:
        shown = ", ".join(empty[:5]) + ", …" * (len(empty) > 5)
        print(f"Left out for having no residues: {len(empty):,} ({shown})")
    return Vectors(ids, vectors, esm.name)
