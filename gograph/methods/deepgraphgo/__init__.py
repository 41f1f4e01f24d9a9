"""DeepGraphGO: a GCN over the protein network."""
