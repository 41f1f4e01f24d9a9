"""Information accretion files, such as Kaggle's `IA.tsv`: a GO term and its weight."""

from dataclasses import replace

import numpy as np

from gograph.core.arrays import Floats
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.formats.columns import DECIMAL, TERM, go_ids
from gograph.formats.layout import Layout
from gograph.formats.table import Table

_WEIGHT = replace(
    DECIMAL,
    holds="a weight of 0 or more",
    names=("ia|.*accretion|weights?", "ic|informationcontent|value|score"),
)
ACCRETION = Layout("term, weight table", {"term": TERM.at(0), "weight": _WEIGHT.at(1)})


def read_accretion(path: PathLike, ontology: Ontology) -> Floats:
    """[ontology terms] weights, with NaN for a term that the file lacks."""
    table = Table(path, "information accretion", [ACCRETION])
    weights = np.full(len(ontology), np.nan)
    for block in table:
        ids = np.array(go_ids(table.cells(block, "term")).to_pylist(), object)
        values = table.numbers(block, "weight")
        table.require(block, np.isfinite(values) & (values >= 0), "weight")  # Kaggle's -0.0 passes
        terms = ontology.find(ids)
        # The weight of a merged or replaced term is not that of its successor.
        current = (terms >= 0) & (ontology.ids[terms] == ids)
        rows = table.keep(block, current, "weights of terms that the ontology lacks")
        terms, values, earlier = terms[current], values[current], weights[terms[current]]
        weights[terms] = values
        agrees = (weights[terms] == values) & (np.isnan(earlier) | (earlier == values))
        rows.require(agrees, "one weight for each term")
    if np.isnan(weights).all():
        raise GographError(f"no term of {path} is in the ontology; give the files of one release")
    return weights
