"""One ESM-2 vector a sequence, pooled from its residues' states."""

import os
from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from gograph.core.arrays import Floats, Ints, Tree
from gograph.core.cache import sequence_cache
from gograph.core.errors import GographError
from gograph.core.evidence import DEFAULT_EMBEDDING_MODEL, Embeddings
from gograph.core.progress import progress
from gograph.core.proteins import Proteins
from gograph.esm.checkpoint import Pretrained, load_esm
from gograph.esm.model import END, ESM2, FIRST_LETTER, LETTERS, PAD, START
from gograph.ops.mesh import AXIS, by_rows, data_mesh, replicated

WINDOW = 1022  # the longest sequence that ESM-2 was trained on


class _Shape(NamedTuple):
    tokens: int  # at most, in one device's batch
    step: int  # between padded lengths
    heads_at_once: int
    threads: int  # each with a batch under way


# A CPU is fastest when every core has a batch of its own that stays in its cache. An accelerator
# wants big batches and few compilations.
CPU, ACCELERATOR = _Shape(1024, 64, 1, min(os.cpu_count() or 1, 32)), _Shape(32768, 128, 160, 2)

_TOKENS = bytes.maketrans(LETTERS.encode(), bytes(range(FIRST_LETTER, FIRST_LETTER + len(LETTERS))))


def ensure_embeddings(
    proteins: Proteins, rows: Ints, model: str = DEFAULT_EMBEDDING_MODEL
) -> Proteins:
    """The proteins with a vector for each of `rows` that has a sequence.

    Vectors that are there stay, and missing ones come from the model that made them; `model` is
    for proteins that have none at all. Vectors from an unknown model cannot be added to.
    """
    given, sequences = proteins.embeddings, proteins.sequences
    if sequences is None:
        if given is None:
            raise GographError(
                "embeddings are needed, but there are neither vectors nor sequences to make them "
                "from; prepare the dataset with --sequences or --embeddings"
            )
        return proteins
    present = np.zeros(len(proteins), bool) if given is None else given.present.copy()
    rows = rows[(sequences.present & ~present)[rows]]
    if given is not None and not (given.model and len(rows)):
        return proteins
    esm = load_esm(model if given is None else given.model)
    vectors = np.zeros((len(proteins), esm.width), np.float32)
    if given is not None:
        if given.vectors.shape != vectors.shape:
            raise GographError(
                f"{given.model} makes vectors of width {esm.width}, but the given ones have "
                f"{given.vectors.shape[1]}; make them all with one model"
            )
        vectors[:] = given.vectors
    vectors[rows], present[rows] = embed_sequences([sequences[row] for row in rows], esm), True
    return replace(proteins, embeddings=Embeddings(vectors, present, esm.name))


def embed_sequences(sequences: Sequence[bytes], esm: Pretrained) -> Floats:
    """[sequences, width] for cleaned, non-empty sequences.

    Each window is cached as soon as it is computed, so an interrupted call resumes.
    """
    pieces = [windows(sequence) for sequence in sequences]
    vectors = np.empty((len(sequences), esm.width), np.float32)
    pooling = esm.module.pooling
    with sequence_cache("embeddings", f"{esm.digest}-{pooling}-float32") as cache:
        missing = cache.missing(chain(*pieces))
        bar = progress("embedding sequences", sum(map(len, missing)))
        with bar as advance, closing(_computed(missing, esm)) as batches:
            for batch, totals in batches:
                cache.put(batch, map(bytes, totals[: len(batch)]))
                advance(sum(map(len, batch)))
        for position, sequence in enumerate(sequences):
            stored = b"".join(cache.get(window) or b"" for window in pieces[position])
            parts = np.frombuffer(stored, np.float32).reshape(
                -1, len(pooling.parts), esm.module.width
            )
            vectors[position] = pooling.combine(parts, len(sequence))
    return vectors


def windows(sequence: bytes) -> list[bytes]:
    """The fewest pieces that fit the model, of equal length so that none lacks context."""
    count = -(-len(sequence) // WINDOW)
    cuts = [len(sequence) * piece // count for piece in range(count + 1)]
    return [sequence[cuts[piece] : cuts[piece + 1]] for piece in range(count)]


def _computed(pieces: list[bytes], esm: Pretrained) -> Generator[tuple[list[bytes], Floats]]:
    """Batches of windows of like length, with their summed states and then rows of padding."""
    mesh = data_mesh(jax.local_devices())
    shape = CPU if jax.default_backend() == "cpu" else ACCELERATOR
    module = esm.module.clone(heads_at_once=shape.heads_at_once)
    params = jax.device_put(esm.params, replicated(mesh))
    buckets = defaultdict(list)
    for window in pieces:
        buckets[-(-(len(window) + 2) // shape.step) * shape.step].append(window)

    def height(length: int) -> int:
        return mesh.size << ((shape.tokens // length).bit_length() - 1)

    def compiled(length: int) -> jax.stages.Compiled:
        tokens = jax.ShapeDtypeStruct((height(length), length), np.uint8, sharding=by_rows(mesh))
        return _sums.lower(module, mesh, params, tokens).compile()

    def run(job: tuple[int, int]) -> tuple[list[bytes], Floats]:
        length, start = job
        batch = buckets[length][start : start + height(length)]
        tokens = jax.device_put(_tokens(batch, height(length), length), by_rows(mesh))
        return batch, np.asarray(programs[length].result()(params, tokens))

    jobs = [(n, start) for n in buckets for start in range(0, len(buckets[n]), height(n))]
    with ThreadPoolExecutor() as compilers, ThreadPoolExecutor(shape.threads) as runners:
        programs = {length: compilers.submit(compiled, length) for length in buckets}
        yield from runners.map(run, jobs)


def _tokens(batch: list[bytes], height: int, length: int) -> Ints:
    rows = (bytes([START]) + window.translate(_TOKENS) + bytes([END]) for window in batch)
    text = b"".join(row.ljust(length, bytes([PAD])) for row in rows)
    return np.frombuffer(text.ljust(height * length, bytes([PAD])), np.uint8).reshape(height, -1)


@partial(jax.jit, static_argnames=("module", "mesh"))
def _sums(module: ESM2, mesh: Mesh, params: Tree, tokens: jax.Array) -> jax.Array:
    def on_shard(params: Tree, tokens: jax.Array) -> Tree:
        # Accelerators otherwise round a product's inputs to 10 bits or fewer.
        with jax.default_matmul_precision("float32"):
            return module.apply({"params": params}, tokens)

    whole, rows = PartitionSpec(), PartitionSpec(AXIS)
    sharded = jax.shard_map(
        on_shard, mesh=mesh, in_specs=(whole, rows), out_specs=rows, check_vma=False
    )
    return sharded(params, tokens)
