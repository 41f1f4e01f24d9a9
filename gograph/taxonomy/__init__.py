"""NCBI's taxonomy, which ships with the package, and the GO terms that a clade cannot have."""

from gograph.taxonomy.names import SPECIES_WORDS, find_taxon
from gograph.taxonomy.tree import common_ancestor, lineage, taxon_name, taxon_rank

__all__ = ["SPECIES_WORDS", "common_ancestor", "find_taxon", "lineage", "taxon_name", "taxon_rank"]
