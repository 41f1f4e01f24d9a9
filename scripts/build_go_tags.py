"""Builds `gograph/annotation/data/go_tags.json.gz`: GO's subsets, EC numbers and complexes.

    python scripts/build_go_tags.py go-basic.obo.gz

They serve models whose own ontology was stored without them.
"""

import gzip
import json
import re
import sys
import tempfile
from pathlib import Path

from gograph.annotation.terms import DO_NOT_ANNOTATE, PROTEIN_COMPLEX, SLIMS, TAGS
from gograph.core.ontology import Ontology
from gograph.formats.obo import read_obo
from gograph.formats.text import blocks


def complexes(go: Ontology) -> set[str]:
    return set(go.ids[go.ancestors @ (go.ids == PROTEIN_COMPLEX)])


def main(path: str) -> None:
    go = read_obo(path)
    with tempfile.TemporaryDirectory() as folder:
        is_a_only = Path(folder, "is_a.obo")
        is_a_only.write_text(re.sub(r"\nrelationship: .*", "", "".join(blocks(path))))
        parts = complexes(go) - complexes(read_obo(is_a_only))
    wanted = {*DO_NOT_ANNOTATE, *(name for names in SLIMS.values() for name in names)}
    tags = {
        "release": go.release,
        "subsets": {name: ids for name, ids in go.subsets.items() if name in wanted},
        "ec_numbers": go.ec_numbers,
        "parts_of_complexes": sorted(parts),
    }
    TAGS.write_bytes(gzip.compress(json.dumps(tags, sort_keys=True).encode(), mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
