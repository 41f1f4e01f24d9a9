"""Any tool's predictions: rows of protein, term and score.

That covers CAFA submissions with their AUTHOR and END lines, Kaggle's with their `Text` rows,
and tables with a header and further columns.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.progress import progress
from gograph.formats.ids import protein_id
from gograph.formats.labels import GO_ID, go_ids
from gograph.formats.text import Rows, Table, matches

ANY_TERM = r"^[A-Z]+[:_]\d+$"  # submissions may also hold other ontologies' terms
KEYWORD = r"^(AUTHOR|MODEL|KEYWORDS|ACCURACY|END)\b"


@dataclass(frozen=True, eq=False)
class ScoreRows:
    """A file's rows in its own order, repeats included."""

    protein_ids: list[str]
    term_ids: list[str]
    protein: Ints  # [rows] positions in `protein_ids`
    term: Ints  # [rows] positions in `term_ids`
    score: Floats  # [rows] float64 in [0, 1]


def read_scores(path: PathLike) -> ScoreRows:
    table = Table(path)
    term = table.holding(f"^{GO_ID}$")
    term = 1 if term is None else term
    score = table.named("score|.*score|confidence|prob.*|prediction")
    protein = table.protein_column(term, score)
    score = max(protein, term) + 1 if score is None else score
    if table.separator == "," and _split_at_decimal_comma(table.head, score):
        table.head.require(
            np.zeros(1, bool), "a score with a decimal point, as commas part the cells"
        )

    proteins, terms, scores = [], [], []
    models: set[str] = set()
    with progress(f"Reading {path}") as advance:
        for rows in table:
            coded = rows.column(term).dictionary_encode()
            if not (is_term := matches(coded.dictionary, ANY_TERM)).all():
                predicts = is_term[coded.indices]
                models |= _models_named(rows.where(~predicts), term)
                rows = rows.where(predicts)
                coded = rows.column(term).dictionary_encode()
            values = decimals(rows, score)
            rows.require(
                (values >= 0) & (values <= 1), f"a score from 0 to 1 in column {score + 1}"
            )
            proteins.append(rows.names(protein).dictionary_encode())
            terms.append(coded)
            scores.append(values)
            advance(len(rows))
    if len(models) > 1:
        raise GographError(f"{path} holds {' and '.join(sorted(models))}; give one model a file")
    if not sum(map(len, scores)):
        raise GographError(f"{path} holds no rows of protein, GO term and score; check the file")
    names, ids = (pa.chunked_array(column).combine_chunks() for column in (proteins, terms))
    return ScoreRows(
        [protein_id(name) for name in names.dictionary.to_pylist()],
        go_ids(ids.dictionary).to_pylist(),
        names.indices.to_numpy(),
        ids.indices.to_numpy(),
        np.concatenate(scores),
    )


def decimals(rows: Rows, index: int) -> Floats:
    """A column of small numbers, in which a comma can only be a decimal mark."""
    return replace(rows, data=rows.data.replace(b",", b".")).numbers(index)


def _split_at_decimal_comma(rows: Rows, score: int) -> bool:
    whole, following = rows.column(score), rows.column(score + 1)
    return not matches(whole, r"[.,]").any() and bool(matches(following, r"^\d+$").any())


def _models_named(rows: Rows, term: int) -> set[str]:
    """Checks rows that predict no term, and returns the MODEL lines among them."""
    opening = rows.column(0)
    expected = matches(opening, KEYWORD) | matches(rows.column(term), "^Text$")
    rows.require(expected, f"a GO id in column {term + 1}")
    lines = map(rows.row, np.flatnonzero(matches(opening, r"^MODEL\b")).tolist())
    return {" ".join(" ".join(cells).upper().split()) for cells in lines}
