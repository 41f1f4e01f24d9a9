"""One ESM-2 vector a sequence, pooled from its residues' states."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from gograph.core.arrays import Floats, Ints, Tree
from gograph.core.cache import sequence_cache
from gograph.core.errors import GographError
from gograph.core.evidence import DEFAULT_EMBEDDING_MODEL, Embeddings
from gograph.core.progress import progress
from gograph.core.proteins import Proteins
from gograph.esm.batches import Batch, make_batch, pack, windows
from gograph.esm.checkpoint import Pretrained, load_esm
from gograph.esm.devices import arithmetic_for, resolve_precision, schedule_for
from gograph.esm.model import ESM2
from gograph.esm.pooling import split_model_name
from gograph.ops.mesh import AXIS, COMPILER_OPTIONS, by_rows, data_mesh, replicated

BLOCK_SEQUENCES = 4096  # packed together; enough to fill the rows, and few enough to hold
PROGRESS_LABEL = "embedding sequences"


def ensure_embeddings(
    proteins: Proteins, rows: Ints, model: str = DEFAULT_EMBEDDING_MODEL
) -> Proteins:
    """The proteins with a vector for each of `rows` that has a sequence.

    Vectors that are there stay, and missing ones come from the model that made them; `model` is
    for proteins that have none at all. Vectors from an unknown model cannot be added to.

    A model that is named with a pooling runs at the device's fastest precision. A bare name runs
    in float32, which is what every model stored in format 1 was trained on.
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
    precision = "auto" if split_model_name(esm.name)[1] else "float32"
    vectors[rows] = embed_sequences([sequences[row] for row in rows], esm, precision)
    present[rows] = True
    return replace(proteins, embeddings=Embeddings(vectors, present, esm.name))


def embed_sequences(
    sequences: Sequence[bytes], esm: Pretrained, precision: str = "float32"
) -> Floats:
    """[sequences, width] for cleaned, non-empty sequences, with a progress bar."""
    embedder = Embedder(esm, precision)
    vectors = np.empty((len(sequences), esm.width), np.float32)
    with progress(PROGRESS_LABEL, sum(map(len, sequences))) as advance:
        for start in range(0, len(sequences), BLOCK_SEQUENCES):
            block = slice(start, start + BLOCK_SEQUENCES)
            vectors[block] = embedder.embed(sequences[block], advance)
    return vectors


class Embedder:
    """A model on this host's devices. Nothing is compiled until the cache lacks a window."""

    def __init__(self, esm: Pretrained, precision: str) -> None:
        self.esm, self._mesh = esm, data_mesh()
        device = self._mesh.devices.flat[0]
        self.precision = resolve_precision(precision, device)
        arithmetic = arithmetic_for(device, self.precision, esm.module.width // esm.module.heads)
        self._module = esm.module.clone(arithmetic=arithmetic)
        self._schedule = schedule_for(device)
        self._height = self._schedule.rows * self._mesh.size
        self._cache_name = f"{esm.digest}-{esm.module.pooling}-{self.precision}"

    def embed(self, sequences: Sequence[bytes], advance: Callable[[float], None]) -> Floats:
        """[sequences, width]. `advance` is told of the residues as they are done.

        Each window is cached as soon as it is computed, so an interrupted call resumes.
        """
        pieces = [windows(sequence) for sequence in sequences]
        pooling, width = self._module.pooling, self._module.width
        vectors = np.empty((len(sequences), self.esm.width), np.float32)
        with sequence_cache("embeddings", self._cache_name) as cache:
            missing = cache.missing(chain(*pieces))
            advance(sum(map(len, sequences)) - sum(map(len, missing)))
            if missing:
                with closing(self._compute(missing)) as batches:
                    for done, pooled in batches:
                        cache.put(done, map(bytes, pooled))
                        advance(sum(map(len, done)))
            for position, sequence in enumerate(sequences):
                stored = b"".join(cache.get(window) or b"" for window in pieces[position])
                pooled = np.frombuffer(stored, np.float32).reshape(-1, len(pooling.parts), width)
                vectors[position] = pooling.combine(pooled, len(sequence))
        return vectors

    def _compute(self, pieces: list[bytes]) -> Generator[tuple[list[bytes], Floats]]:
        """Batches of windows, each with its [windows, parts, width] sums and maxima."""
        rows, height, program = pack(pieces), self._height, self._program

        def run(start: int) -> tuple[list[bytes], Floats]:
            packed = rows[start : start + height]
            batch = make_batch(packed, height)
            pooled = np.asarray(program(jax.device_put(batch, by_rows(self._mesh))))
            return list(chain(*packed)), pooled[batch.lengths > 0]

        with ThreadPoolExecutor(self._schedule.threads) as runners:
            yield from runners.map(run, range(0, len(rows), height))

    @cached_property
    def _program(self) -> Callable[[Batch], jax.Array]:
        """The one compiled program, with the weights on the devices."""
        params = jax.device_put(
            device_params(self._module, self.esm.params), replicated(self._mesh)
        )
        batch = jax.device_put(make_batch([], self._height), by_rows(self._mesh))
        return partial(
            pooled_states.lower(self._module, self._mesh, params, batch).compile(), params
        )


def device_params(module: ESM2, params: Tree) -> Tree:
    """The dense kernels in the activations' type: bfloat16 halves them on an accelerator."""

    def converted(path: jax.tree_util.KeyPath, array: Floats) -> Floats:
        is_kernel = path[-1].key == "kernel"
        return array.astype(module.arithmetic.activations, copy=False) if is_kernel else array

    return jax.tree.map_with_path(converted, params)


@partial(jax.jit, static_argnames=("module", "mesh"), compiler_options=COMPILER_OPTIONS)
def pooled_states(module: ESM2, mesh: Mesh, params: Tree, batch: Batch) -> jax.Array:
    """The model's output, with the batch's rows divided among the devices."""

    def on_shard(params: Tree, batch: Batch) -> Tree:
        # Asked for nothing, accelerators round a float32 product's inputs to 10 bits or fewer.
        exact = module.arithmetic.precision == "float32"
        with jax.default_matmul_precision("float32" if exact else "default"):
            return module.apply({"params": params}, batch)

    whole, rows = PartitionSpec(), PartitionSpec(AXIS)
    sharded = jax.shard_map(
        on_shard, mesh=mesh, in_specs=(whole, rows), out_specs=rows, check_vma=False
    )
    return sharded(params, batch)
