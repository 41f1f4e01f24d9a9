"""Information accretion files, such as Kaggle's `IA.tsv`: a GO term and its weight."""

import numpy as np

from gograph.core.arrays import Floats
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.formats.labels import GO_ID, go_ids
from gograph.formats.scores import decimals
from gograph.formats.text import Table, matches


def read_accretion(path: PathLike, ontology: Ontology) -> Floats:
    """[ontology terms] weights, with NaN for a term that the file lacks."""
    table = Table(path)
    table.require_rows("information accretion")
    term = table.holding(f"^{GO_ID}$") or 0
    weight = table.named("ia|.*accretion|weight")
    weight = (0 if term == table.width - 1 else term + 1) if weight is None else weight

    weights = np.full(len(ontology), np.nan)
    for rows in table:
        rows.require(matches(rows.column(term), f"^{GO_ID}$"), f"a GO id in column {term + 1}")
        values = decimals(rows, weight)
        # Kaggle's files hold a few -0.0, which passes.
        rows.require(np.isfinite(values) & (values >= 0), "a GO id and a weight of 0 or more")
        ids = np.array(go_ids(rows.column(term)).to_pylist(), object)
        terms = ontology.find(ids)
        own = (terms >= 0) & (
            ontology.ids[terms] == ids
        )  # a merged term's weight is not its heir's
        terms, values, earlier = terms[own], values[own], weights[terms[own]]
        weights[terms] = values
        agrees = (weights[terms] == values) & (np.isnan(earlier) | (earlier == values))
        rows.where(own).require(agrees, "one weight for each term")
    if np.isnan(weights).all():
        raise GographError(f"no term of {path} is in the ontology; give the files of one release")
    return weights
