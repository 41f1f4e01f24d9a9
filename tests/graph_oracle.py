"""DeepGraphGO on the whole graph, dense, straight from the paper's equations."""

import numpy as np


def dense_adjacency(network, k, normalisation="paper"):
    weights = network.matrix().toarray().astype(float)
    pruned = np.eye(len(weights))
    for row, edges in enumerate(weights):
        kept = np.argsort(-edges, kind="stable")[: k - 1]
        pruned[row, kept] += edges[kept]
    incoming = pruned.sum(axis=1 if normalisation == "paper" else 0)
    return pruned / np.sqrt(np.outer(incoming, pruned.sum(axis=1)))


def dense_logits(params, adjacency, features, vectors=None, masks=(1, 1, 1, 1)):
    """Works on NumPy arrays, and on PyTorch tensors for gradients."""
    summed = features @ params["signature_kernel"] + params["input_bias"]
    if vectors is not None:
        summed = summed + vectors @ params["vectors"]["kernel"]
    hidden = summed.clip(min=0) * masks[0]
    for layer in range(sum(name.startswith("gcn") for name in params)):
        dense = params[f"gcn_{layer}"]
        summed = adjacency @ hidden @ dense["kernel"] + dense["bias"]
        hidden = summed.clip(min=0) * masks[layer + 1] + hidden
    return hidden @ params["output"]["kernel"] + params["output"]["bias"]
