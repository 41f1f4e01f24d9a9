"""The pruned and normalised network that DeepGraphGO convolves over."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gograph.core.arrays import Ints, offsets_of, spans
from gograph.core.evidence import Network

NORMALISATIONS = ("paper", "authors")


def strongest(network: Network, count: int, sources: Ints | None = None) -> Network:
    """Each protein's `count` strongest edges, or those of its row in `sources`; no channels."""
    rows = np.arange(len(network.present)) if sources is None else sources
    lengths = np.minimum(np.diff(network.offsets), count)[rows]
    kept = spans(network.offsets[rows], lengths)
    return replace(
        network,
        offsets=offsets_of(lengths),
        neighbours=network.neighbours[kept],
        weights=network.weights[kept],
        channel_names=network.channel_names[:0],
        channels=np.zeros((len(kept), 0), np.uint16),
    )


def normalised(edges: sparse.csr_array, normalisation: str, reference: int) -> sparse.csr_array:
    """Â of Equation 2: [receivers, senders] with self loops, normalised over the whole graph."""
    pruned = edges + sparse.eye_array(edges.shape[0], dtype=np.float32, format="csr")
    outgoing = incoming = pruned.sum(axis=1)
    if normalisation == "authors":
        # New proteins' edges do not count towards a reference protein, whose scores must hold.
        incoming = np.concatenate(
            [pruned[:reference].sum(axis=0)[:reference], outgoing[reference:]]
        )
    pruned.data /= np.sqrt(np.repeat(incoming, np.diff(pruned.indptr)) * outgoing[pruned.indices])
    return pruned
