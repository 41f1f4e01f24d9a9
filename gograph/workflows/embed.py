"""Compute ESM-2 vectors for sequences."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

import jax
import numpy as np

from gograph.core.arrays import Floats
from gograph.core.errors import GographError
from gograph.core.evidence import DEFAULT_EMBEDDING_MODEL
from gograph.core.files import PathLike, check_outputs, replacing
from gograph.core.progress import progress
from gograph.esm.batches import WINDOW
from gograph.esm.checkpoint import load_esm
from gograph.esm.devices import resolve_precision
from gograph.esm.embed import BLOCK_SEQUENCES, PROGRESS_LABEL, Embedder
from gograph.esm.pooling import Pooling, split_model_name
from gograph.formats.fasta import Record, clean_sequence, fasta_records
from gograph.formats.spool import Spool, open_spool
from gograph.formats.text import Paths, expand
from gograph.formats.vector_file import vector_file
from gograph.ops import runtime
from gograph.training import distributed


@dataclass(frozen=True, eq=False)
class Embedded:
    """What `embed` made. It can be given wherever its file can, as in `prepare(embeddings=…)`.

    Attributes:
        vectors: [proteins, width] float32, read-only, and read from disk as they are used.
        model: The model's name, with its pooling if one was given.
        precision: "float32" or "bfloat16".
        out: The file, if one was asked for.
        windowed: How many sequences were too long for one window.
        empty: The ids that were left out for having no residues.
    """

    vectors: Floats
    model: str
    precision: str
    out: Path | None
    windowed: int
    empty: list[str]
    _ids: np.ndarray = field(repr=False)

    @cached_property
    def ids(self) -> list[str]:
        """The protein of each vector."""
        return self._ids.tolist()

    def __fspath__(self) -> str:
        if self.out is None:
            raise GographError("these vectors were written to no file; call embed with `out`")
        return os.fspath(self.out)

    def __str__(self) -> str:
        count, width = self.vectors.shape
        made = f"{count:,} vectors of width {width} from {self.model}"
        lines = [f"Wrote {made} to {self.out}" if self.out else made]
        if self.precision != "float32":
            lines.append(f"Computed in {self.precision}; --precision float32 is exact, and slower")
        if self.windowed:
            lines.append(f"Read whole, in windows of up to {WINDOW:,} residues: {self.windowed:,}")
        if self.empty:
            shown = ", ".join(self.empty[:5]) + ", …" * (len(self.empty) > 5)
            lines.append(f"Left out for having no residues: {len(self.empty):,} ({shown})")
        return "\n".join(lines)


def embed(
    fasta: Paths | Mapping[str, str],
    out: PathLike | None = None,
    model: PathLike = DEFAULT_EMBEDDING_MODEL,
    pooling: str | None = None,
    precision: str = "auto",
    cluster: str | None = None,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
) -> Embedded | None:
    """Compute one vector a protein with ESM-2. See docs/embeddings.md.

    Args:
        fasta: Files or globs of protein sequences, or a dict from ids to sequences.
        out: The `.npz` to write, with `ids`, `vectors` and `model`.
        model: A name on Hugging Face or a folder, optionally followed by `:` and a pooling.
        pooling: The vector's parts, such as "3,5,mean,max". Default: the final states' mean.
        precision: "float32", "bfloat16", or "auto" for the faster one on this device.
        cluster: "slurm" or "tpu", to share the work with the job's other hosts.
        coordinator: HOST:PORT of process 0, to name the other hosts by hand.
        processes: How many processes share the work.
        process_id: Which of them this is, from 0.

    Returns:
        The vectors and their ids. Of several processes, all but the first get None.

    Example:
        >>> gograph.embed({"ubiquitin": "MQIFVKTLTGKTITLEVEPSDTIENVK"}).vectors.shape
        (1, 320)
    """
    hosts = distributed.sharing_if_asked(coordinator, processes, process_id, cluster)
    with hosts, open_spool() as spool:
        runtime.start()
        with distributed.together():
            precision = resolve_precision(precision, jax.local_devices()[0])
            name = _model_name(os.fspath(model), pooling)
            files = [] if isinstance(fasta, Mapping) else expand(fasta)
            if distributed.is_first():
                check_outputs([out], [*files, *Path(split_model_name(name)[0]).glob("*")])
            _read(fasta if isinstance(fasta, Mapping) else files, spool)
            esm = load_esm(name)
        # Hosts with different devices all follow the first, so that no file mixes precisions.
        embedder = Embedder(esm, distributed.gather(precision)[0])
        models = [esm.digest, str(esm.module.pooling)]
        distributed.require_same(sequences=spool.digest, models=models)
        return _embed_all(spool, embedder, Path(out) if out else None)


def _model_name(model: str, pooling: str | None) -> str:
    if pooling is None:
        return model
    if split_model_name(model)[1]:
        raise GographError(f"--model {model} names a pooling already; leave out --pooling")
    return f"{model}:{Pooling.parse(str(pooling))}"


def _read(given: list[Path] | Mapping[str, str], spool: Spool) -> None:
    """All the input is checked before the first vector is computed."""
    if isinstance(given, Mapping):
        for name, text in given.items():
            if not (isinstance(name, str) and isinstance(text, str) and name.split() == [name]):
                raise GographError(
                    f"the entry {name!r} is not a one-word id with a string of residues; "
                    'give sequences as in {"p1": "MKV"}'
                )
            spool.add("fasta", [Record(name, clean_sequence("fasta", name, text))])
    else:
        for path in given:
            spool.add(path, fasta_records(path))
    if not spool.count:
        raise GographError("--fasta holds no residues; check the file")


def _embed_all(spool: Spool, embedder: Embedder, out: Path | None) -> Embedded | None:
    """Every process computes its share, and the first writes each block as it arrives."""
    name, shape = embedder.esm.name, (spool.count, embedder.esm.width)
    with ExitStack() as output, ExitStack() as array:
        with distributed.together():
            if distributed.is_first():
                file = output.enter_context(vector_file(_open(out, output)))
                stream = array.enter_context(file.array("vectors", "<f4", shape))
        with progress(PROGRESS_LABEL, spool.residues / distributed.process_count()) as advance:
            distributed.share_work(
                spool.sequences(),
                work=lambda sequences: embedder.embed(sequences, advance).tobytes(),
                collect=lambda vectors: stream.write(vectors),
                at_once=BLOCK_SEQUENCES,
            )
        result = None
        with distributed.together():
            if distributed.is_first():
                array.close()
                file.write_texts("ids", spool.ids(), shape[:1], spool.longest_id)
                file.write_texts("model", [name], (), len(name))
                vectors, ids = file.mapped("vectors"), file.mapped("ids")
                windowed = spool.count_longer_than(WINDOW)
                result = Embedded(
                    vectors, name, embedder.precision, out, windowed, spool.empty, ids
                )
                output.close()
        return result


def _open(out: Path | None, stack: ExitStack) -> IO[bytes]:
    if out is None:
        return stack.enter_context(tempfile.TemporaryFile())
    return stack.enter_context(stack.enter_context(replacing(out)).open("w+b"))
