"""How new proteins differ from training proteins: fewer labels, and more distant species."""

from collections import Counter

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.core.ontology import Ontology
from gograph.taxonomy import lineage

# The mean number of most specific terms that a protein has within a year of its first annotation,
# among human, mouse, rat, zebrafish and yeast proteins first annotated in 2016.
NEW_PROTEIN_DEPTH = {"mf": 1.35, "bp": 2.05, "cc": 1.45}
DEEPEST = 12  # proteins with more such terms count as having this many
HEAVIEST = 4.0  # so that a few proteins of a rare depth cannot outweigh the rest
WELL_SAMPLED = 100  # training proteins in a clade, or a tenth of them if that is fewer


def annotation_depth(labels: sparse.csr_array, ontology: Ontology) -> Ints:
    """[proteins] how many of each protein's propagated labels no other label implies."""
    implied = labels.multiply(labels @ ontology.parents)
    return labels.sum(axis=1) - implied.sum(axis=1)


def new_protein_weights(labels: sparse.csr_array, ontology: Ontology, aspect: str) -> Floats:
    """[proteins] importance weights, averaging 1, under which they look newly annotated.

    A well-studied protein has several times the labels of a new one, so any term is likelier to
    be among them. New proteins' depths are close to geometric. For proteins held out by date,
    which are new already, the weights come out near 1.
    """
    depth = annotation_depth(labels, ontology).clip(1, DEEPEST)
    chance = 1 / NEW_PROTEIN_DEPTH[aspect]
    wanted = chance * (1 - chance) ** (depth - 1)
    weights = (wanted * len(depth) / np.bincount(depth)[depth]).clip(max=HEAVIEST)
    return (weights / weights.mean()).astype(np.float32)


def clade_sizes(taxa: Ints) -> Counter[int]:
    """How many of the proteins lie in each clade, from the root of the taxonomy to strains."""
    sizes: Counter[int] = Counter()
    for taxon, count in Counter(taxa.tolist()).items():
        sizes.update(dict.fromkeys(lineage(taxon), count))
    return sizes


def well_sampled_clades(taxa: Ints) -> Ints:
    least = min(WELL_SAMPLED, len(taxa) / 10)
    return np.array(sorted(c for c, size in clade_sizes(taxa).items() if size >= least), np.int64)


def taxon_distance(taxa: Ints, clades: Ints) -> Floats:
    """[proteins] the share of each lineage that lies outside `clades`; NaN if either is unknown.

    It is 0 for a training species, about 0.3 for maize if rice is among them, and about 0.9 for
    any plant if no plant is.
    """
    known = set(clades.tolist())

    def distance(taxon: int) -> float:
        steps = lineage(taxon)
        return 1 - len(known.intersection(steps)) / len(steps) if steps and known else np.nan

    distinct, places = np.unique(taxa, return_inverse=True)
    return np.fromiter(map(distance, distinct.tolist()), np.float32)[places]
