"""The probability of a call. The table, the report, `explain` and `load` all take it from here."""

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.proteins import Proteins
from gograph.runs.bundle import Bundle

NO_PROBABILITY = (
    "This model has no calibration, so it gives scores but no probabilities; a newly trained "
    "`best` model gives both."
)


def probabilities(
    bundle: Bundle,
    aspect: str,
    proteins: Proteins,
    rows: Ints,
    terms: Ints,
    block: Floats,
    pairs: tuple[Ints, Ints],
) -> Floats:
    """[pairs] float32: the chance that each term is right, or NaN if the model cannot say.

    Args:
        bundle: The model.
        aspect: The aspect of `terms`.
        proteins: The reference proteins and any new ones, with their hits and vectors.
        rows: [block rows] rows of `proteins`.
        terms: [block columns] ascending ontology indices.
        block: [rows, terms] propagated scores, zero for the terms that a taxon rules out.
        pairs: The rows and columns of `block` that are asked about.
    """
    return np.full(len(pairs[0]), np.nan, np.float32)
