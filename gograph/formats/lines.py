"""Writing millions of rows of text a column at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Floats
from gograph.core.files import PathLike, replacing
from gograph.core.predictions import FIGURES

FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def output(path: PathLike) -> Iterator[pa.NativeFile]:
    """A stream that becomes `path` if the block ends well; compressed if the name says so."""
    with replacing(path) as draft, pa.output_stream(str(draft)) as stream:
        yield stream


def texts(values: Iterable[str]) -> pa.Array:
    return pa.array(values, pa.string())


def spelled(values: Floats, style: Callable[[float], str]) -> pa.Array:
    """Rounded numbers as text. Each distinct one is formatted once."""
    coded = pa.array(values).dictionary_encode()
    return texts(map(style, coded.dictionary.to_pylist())).take(coded.indices)


def significant(score: float) -> str:
    """FIGURES significant figures, and never an exponent."""
    return format(Decimal(f"{score:#.{FIGURES}g}"), "f")


def write_rows(stream: pa.NativeFile, *columns: pa.Array | str, separator: str = "\t") -> None:
    """One line for each element of the columns; a `str` stands on every line."""
    lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*columns, separator), "", "\n")
    if len(lines):
        _, offsets, letters = lines.buffers()
        stream.write(letters[: np.frombuffer(offsets, np.int32)[len(lines)]])


def separator_for(path: PathLike) -> str:
    return "," if ".csv" in Path(path).suffixes[-2:] else "\t"


def cell(text: str, separator: str = "\t") -> str:
    """Text that a spreadsheet shows as one cell, and never runs as a formula."""
    if text.startswith(FORMULA_STARTS):
        text = f"'{text}"
    if '"' in text or separator in text:
        text = '"' + text.replace('"', '""') + '"'
    return text
