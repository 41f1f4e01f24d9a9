"""A protein's own evidence as a model's input. Reference proteins alone fix its layout."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints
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


def standardised_embeddings(proteins: Proteins) -> Floats:
    """[proteins, width] float32, centred and about 1 long; zero where there is no embedding."""
    assert proteins.embeddings is not None
    vectors, present = proteins.embeddings.vectors.astype(np.float32), proteins.embeddings.present
    known = vectors[np.flatnonzero(present[: proteins.reference])]
    vectors -= known.mean(axis=0)
    vectors /= np.sqrt(known.var(axis=0) * vectors.shape[1] + 1e-12)
    vectors[~present] = 0
    return vectors


def described(proteins: Proteins, features: Collection[str]) -> Bools:
    """[proteins] those with a feature of their own. A taxon alone says too little."""
    own = [getattr(proteins, name).present for name in features if name != "taxon"]
    return np.logical_or.reduce(own)
