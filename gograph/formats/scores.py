"""Predictions: CAFA's and Kaggle's submissions, other tools' own output, and plain tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.progress import progress
from gograph.formats.columns import ASPECT, DECIMAL, GO_ID, PROTEIN, TERM, TEXT, go_ids
from gograph.formats.ids import protein_id
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import NUMBER, Rows, fits, matches, missing
from gograph.formats.table import Table

ANY_TERM = r"[A-Z]+[:_]\d+"  # submissions may also hold other ontologies' terms
KEYWORD = r"(AUTHOR|MODEL|KEYWORDS|ACCURACY|END)(\s|$)"

_TERM = replace(TERM, shape=f"{ANY_TERM}|Text", distinctive=False)
_SCORE = replace(
    DECIMAL,
    holds="a score from 0 to 1",
    names=(".*scores?|conf(idence)?|prob.*|pred(iction)?s?|ppv", "value|weight|likelihood"),
)
_PAIR = Column("a term and its score, like GO:0003824|0.9", shape=rf"{GO_ID}\|{NUMBER}")
_DIGITS = Column("the digits of a GO id", shape=r"(GO:)?\d{1,7}")

GOGRAPH = Layout(
    "gograph's table",
    {
        "protein": PROTEIN.named("protein", "gene"),
        "term": _TERM.named("term"),
        "score": _SCORE.named("score"),
        "probability": TEXT.named("probability|precision"),
        "aspect": TEXT.named("aspect"),
    },
)
DEEPFRI = Layout(
    "DeepFRI's output",
    {"protein": PROTEIN, "term": _TERM.named("gotermecnumber"), "score": _SCORE.named("score")},
)
PANNZER = Layout(
    "PANNZER's output",
    {
        "protein": PROTEIN.named("qpid"),
        "term": _DIGITS.named("goid"),
        "score": _SCORE.named("argotppv", ".*ppv"),
    },
)
PANNZER_SUMMARY = Layout(
    "PANNZER's output",
    {
        "protein": PROTEIN.named("qpid"),
        "type": TEXT.named("type"),
        "term": _DIGITS.named("id"),
        "score": _SCORE.named("ppv"),
    },
)
DEEPGOPLUS_WIDE = Layout(
    "DeepGOPlus's output", {"protein": PROTEIN.only_at(0), "pair": _PAIR.at(1)}, ragged=True
)
DEEPGOPLUS_LONG = Layout(
    "DeepGOPlus's output",
    {
        "protein": PROTEIN.only_at(0),
        "term": _TERM.only_at(1),
        "aspect": ASPECT.only_at(2),
        "information": DECIMAL.only_at(4),
        "score": _SCORE.only_at(5),
    },
)
_PLAIN = "protein, term, score table"
PLAIN = Layout(
    _PLAIN,
    {"protein": PROTEIN.at(0), "term": _TERM.at(1), "score": _SCORE.at(2)},
    ragged=True,
    keywords=KEYWORD,
)
LAYOUTS = (
    GOGRAPH,
    DEEPFRI,
    PANNZER,
    PANNZER_SUMMARY,
    DEEPGOPLUS_WIDE,
    DEEPGOPLUS_LONG,
    Layout(_PLAIN, {"protein": PROTEIN, "term": TERM, "score": _SCORE}, ragged=True),
    Layout(
        _PLAIN,
        {"protein": PROTEIN.only_at(1), "term": TERM.only_at(0), "score": _SCORE.at(2)},
    ),
    PLAIN,
    replace(PLAIN, name="CAFA submission", version=r"AUTHOR\s|MODEL\s+\d"),
)


@dataclass(frozen=True, eq=False)
class ScoreRows:
    """A file's predictions, repeats included."""

    protein_ids: list[str]
    term_ids: list[str]
    protein: Ints  # [rows] positions in `protein_ids`
    term: Ints  # [rows] positions in `term_ids`
    score: Floats  # [rows] float64 in [0, 1]


def read_scores(path: PathLike) -> ScoreRows:
    table = Table(path, "rows of protein, GO term and score", LAYOUTS, may_be_empty=True)
    proteins, terms, scores = [], [], []
    with progress(f"Reading {path}") as advance:
        for names, ids, values in _wide(table) if table.has("pair") else _long(table):
            proteins.append(names.dictionary_encode())
            terms.append(ids.dictionary_encode())
            scores.append(values)
            advance(len(values))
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


def _wide(table: Table) -> Iterator[tuple[pa.Array, pa.Array, Floats]]:
    """A row for each protein, with a cell for each of its terms."""
    for block in table:
        owners, cells = block.cells_from(table.index("pair"))
        owners, cells = owners[~missing(cells)], cells.filter(~missing(cells))
        shaped = matches(cells, f"^{_PAIR.shape}$")
        parts = pc.split_pattern(pc.if_else(shaped, cells, "|nan"), "|")
        values = pc.replace_substring(pc.list_element(parts, 1), ",", ".").cast("double").to_numpy()
        bad = np.bincount(owners[~((values >= 0) & (values <= 1))], minlength=len(block))
        block.require(bad == 0, "terms with scores from 0 to 1, like GO:0003824|0.9")
        table.keep(block, np.bincount(owners, minlength=len(block)) > 0, "rows with no term")
        yield table.cells(block, "protein").take(owners), pc.list_element(parts, 0), values


def _long(table: Table) -> Iterator[tuple[pa.Array, pa.Array, Floats]]:
    """A row for each protein and term."""
    models: set[str] = set()
    for block in table:
        if table.layout in (PANNZER, PANNZER_SUMMARY):
            rows, terms = _pannzer_terms(table, block)
        else:
            rows, terms = block, table.raw(block, "term").dictionary_encode()
            if not (is_term := fits(terms.dictionary, ANY_TERM)).all():
                rows = _predicting(table, block, is_term[terms.indices], models)
                terms = table.raw(rows, "term")
        if table.layout.ragged:
            _require_one_prediction(table, rows)
        values = table.numbers(rows, "score")
        table.require(rows, (values >= 0) & (values <= 1), "score")
        yield table.cells(rows, "protein"), terms, values
    if len(models) > 1:
        names = " and ".join(sorted(models))
        raise GographError(f"{table.path} holds {names}; give one model a file")


def _pannzer_terms(table: Table, rows: Rows) -> tuple[Rows, pa.Array]:
    if table.has("type"):
        is_go = fits(table.raw(rows, "type"), "(MF|BP|CC)_.*")
        rows = table.keep(rows, is_go, "descriptions and EC numbers")
    # A spreadsheet takes the digits for a number, and drops their leading zeros.
    digits = pc.utf8_lpad(pc.utf8_ltrim(table.cells(rows, "term"), "GOgo:"), 7, "0")
    return rows, pc.binary_join_element_wise("GO:", digits, "")


def _predicting(table: Table, rows: Rows, has_term: Bools, models: set[str]) -> Rows:
    """The rows with a term. CAFA's MODEL lines among the others are added to `models`."""
    keywords = ~has_term & matches(rows.column(0), f"^{KEYWORD}")
    lines = (" ".join(rows.row(i)).upper() for i in np.flatnonzero(keywords).tolist())
    models.update(" ".join(line.split()) for line in lines if re.match(r"MODEL\b", line))
    table.counts.total -= int(keywords.sum())  # like a header, they are no data rows
    rows = rows.where(~keywords)
    rows = table.keep(rows, ~fits(table.raw(rows, "term"), "Text"), "Text rows")
    rows = table.keep(rows, ~fits(table.raw(rows, "term"), r"\d(\.(n?\d+|-)){3}"), "EC numbers")
    table.require(rows, fits(table.raw(rows, "term"), ANY_TERM), "term")
    return rows


def _require_one_prediction(table: Table, rows: Rows) -> None:
    """Further columns are skipped, unless one could be another term, or the score, or its rest."""
    for index in table.unused(rows):
        if table.heading(index):
            continue
        cells, values = rows.column(index), rows.numbers(index)
        rows.require(~matches(cells, f"^{GO_ID}"), "one term on each row")
        if table.separator == "," and not matches(table.raw(rows, "score"), r"[.,]").any():
            rows.require(np.isnan(values), "a score with a decimal point, as commas part the cells")
        if len(rows) and ((values >= 0) & (values <= 1)).all():
            raise GographError(
                f"{table.path} is ambiguous: columns {table.index('score') + 1} and {index + 1} "
                "could each hold the score; name the columns in a header (protein, term, score)"
            )
