"""A protein's own evidence as a model's input. Its columns come from the reference proteins."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.evidence import Embeddings
from gograph.core.proteins import Proteins

FEATURES = ("signatures", "embeddings", "taxon")


def reference_taxa(proteins: Proteins) -> Ints:
    return np.setdiff1d(proteins.taxa[: proteins.reference], [0])


def binary_features(proteins: Proteins, features: Collection[str]) -> sparse.csr_array:
    """[proteins, columns] bool: any signatures, any taxa, then whether it has an embedding."""
    parts = []
    if "signatures" in features and proteins.signatures:
        parts.append(proteins.signatures.matrix)
    if "taxon" in features:
        parts.append(sparse.csr_array(proteins.taxa[:, None] == reference_taxa(proteins)))
    if "embeddings" in features and proteins.embeddings:
        parts.append(sparse.csr_array(proteins.embeddings.present[:, None]))
    return sparse.hstack(parts, format="csr")


def embedding_scale(embeddings: Embeddings) -> Floats:
    """[2, width] the mean and divisor that centre these vectors and make them about 1 long."""
    known = embeddings.vectors[embeddings.present].astype(np.float32)
    return np.stack([known.mean(axis=0), np.sqrt(known.var(axis=0) * known.shape[1] + 1e-12)])


def standardised(embeddings: Embeddings, scale: Floats | None = None) -> Floats:
    """[proteins, width] float32, by `scale` or else their own; zero where there is no vector."""
    mean, divisor = embedding_scale(embeddings) if scale is None else scale
    vectors = embeddings.vectors - mean
    vectors /= divisor
    vectors[~embeddings.present] = 0
    return vectors


def described(proteins: Proteins, features: Collection[str]) -> Bools:
    """[proteins] those that have any of `features`. A taxon alone does not count."""
    own = [getattr(proteins, name).present for name in features if name != "taxon"]
    return np.logical_or.reduce(own)
