"""Predictions that are in memory already, as a pyarrow table."""

import numpy as np
import pyarrow as pa

from gograph.core.errors import GographError
from gograph.formats.ids import protein_id
from gograph.formats.scores import ScoreRows


def table_scores(table: pa.Table) -> ScoreRows:
    """From the columns `protein` (or `gene`), `term` and `score`, as `predict` returns them."""
    names = ("protein" if "protein" in table.schema.names else "gene", "term", "score")
    if not set(names) <= set(table.schema.names):
        raise GographError(
            "a table of predictions needs the columns protein, term and score, but this one has "
            f"{', '.join(table.schema.names) or 'none'}"
        )
    if not len(table):
        raise GographError("the table of predictions has no rows")
    if gaps := [name for name in names if table[name].null_count]:
        raise GographError(f"the table of predictions has nulls in {gaps[0]}; drop those rows")
    # Scores go through text too, so a float32 is the decimal that a file of it would hold.
    proteins, terms, texts = (
        table[name].cast(pa.string()).dictionary_encode().combine_chunks() for name in names
    )
    try:
        scores = texts.dictionary.cast(pa.float64()).to_numpy()[texts.indices]
    except pa.ArrowInvalid as error:
        raise GographError(f"the table of predictions needs numbers as scores ({error})") from None
    if len(wrong := np.flatnonzero(~((scores >= 0) & (scores <= 1)))):
        raise GographError(
            f"row {wrong[0]} of the table of predictions has the score {scores[wrong[0]]}; "
            "scores must be from 0 to 1"
        )
    return ScoreRows(
        [protein_id(name) for name in proteins.dictionary.to_pylist()],
        terms.dictionary.to_pylist(),
        proteins.indices.to_numpy(),
        terms.indices.to_numpy(),
        scores,
    )
