"""What outputs need to know about terms: which are vague, their slims, and their EC numbers.

An ontology's own subsets and cross-references are used if it has any. One that was stored without
them takes those of the release in `data/go_tags.json.gz`.
"""

import gzip
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gograph.core.arrays import Bools
from gograph.core.ontology import ASPECTS, Ontology
from gograph.taxonomy import lineage
from gograph.taxonomy.tree import ARCHAEA, BACTERIA, FUNGI, PLANTS

TAGS = Path(__file__).parent / "data" / "go_tags.json.gz"
BINDING = ("GO:0005488", "GO:0005515")  # binding and protein binding, which name no partner
PROTEIN_COMPLEX = "GO:0032991"
NEVER_ANNOTATE = "gocheck_do_not_annotate"
DO_NOT_ANNOTATE = (NEVER_ANNOTATE, "gocheck_do_not_manually_annotate")
# A clade's slims, the first choice first. An organism takes those of its smallest clade here.
SLIMS = {
    PLANTS: ("goslim_plant",),
    FUNGI: ("goslim_yeast",),
    BACTERIA: ("goslim_prokaryote", "goslim_metagenomics"),
    ARCHAEA: ("goslim_prokaryote", "goslim_metagenomics"),
    4895: ("goslim_pombe",),  # Schizosaccharomyces
    5052: ("goslim_aspergillus",),
    5475: ("goslim_candida",),
    7215: ("goslim_drosophila",),
    10088: ("goslim_mouse",),  # Mus
}


@cache
def _shipped() -> dict[str, Any]:
    return dict(json.loads(gzip.decompress(TAGS.read_bytes())))


def _marked(ontology: Ontology, ids: Iterable[str]) -> Bools:
    wanted = set(ids)
    return np.fromiter((term in wanted for term in ontology.ids), bool)


def _subset(ontology: Ontology, name: str) -> Bools:
    return _marked(ontology, ontology.subsets.get(name) or _shipped()["subsets"].get(name, ()))


def vague_terms(ontology: Ontology, subsets: Iterable[str] = DO_NOT_ANNOTATE) -> Bools:
    """[terms] protein binding, and those that GO says no gene product should be annotated to."""
    vague = _marked(ontology, BINDING)
    for name in subsets:
        vague |= _subset(ontology, name)
    # Releases before 2020 have groupings such as "cytoplasmic part", which GO has since removed.
    groupings = np.fromiter((name.endswith(" part") for name in ontology.names), bool)
    if NEVER_ANNOTATE not in ontology.subsets:
        vague |= groupings & (ontology.aspects == ASPECTS.index("cc"))
    return vague


def slim_for(ontology: Ontology, taxon: int) -> tuple[str, Bools]:
    """The name and terms of an organism's GO slim, or else of the generic one."""
    for name in (name for clade in lineage(taxon)[::-1] for name in SLIMS.get(clade, ())):
        if (terms := _subset(ontology, name)).any():
            return name, terms
    return "goslim_generic", ontology.slim


def ec_numbers(ontology: Ontology) -> dict[str, list[str]]:
    """By GO id."""
    return ontology.ec_numbers or _shipped()["ec_numbers"]


def complex_terms(ontology: Ontology) -> Bools:
    """[terms] the protein complexes, without the places that are only part of one."""
    below = ontology.ancestors @ (ontology.ids == PROTEIN_COMPLEX)
    return below & ~_marked(ontology, _shipped()["parts_of_complexes"])
