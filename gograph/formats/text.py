"""Finding input files, and reading one as text whatever its compression, line ends or BOM."""

import glob
import io
import os
import unicodedata
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias, TypeVar

import pyarrow as pa

from gograph.core.errors import GographError
from gograph.core.files import PathLike

T = TypeVar("T")
Paths: TypeAlias = PathLike | Iterable[PathLike] | None

MAX_LINE = 1 << 24

_BINARY = {
    b"PK\x03\x04": "is an Excel workbook or a zip archive; save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook; save it as CSV",
    b"PAR1": "is a Parquet file; save it as CSV",
}
_NOT_UTF8 = (
    "is not UTF-8 text (it holds NUL bytes); save it as UTF-8, or if it is gzipped end its name "
    "in .gz"
)


def expand(patterns: Paths) -> list[Path]:
    """The files that some names and globs stand for, each once."""
    if isinstance(patterns, str | os.PathLike):
        patterns = [patterns]
    found: list[Path] = []
    for name in (Path(pattern).expanduser() for pattern in patterns or ()):
        matches = [name] if name.exists() else sorted(map(Path, glob.glob(str(name))))  # noqa: PTH207
        if not matches:
            raise GographError(f"no file matches {name}; check the path")
        found += matches
    return list({path.resolve(): path for path in found}.values())


def blocks(path: PathLike, size: int = 1 << 20) -> Iterator[str]:
    """A file's text in pieces of whole lines, each ending in a line feed."""
    if not Path(path).is_file():
        problem = "is not a regular file" if Path(path).exists() else "does not exist"
        raise GographError(f"{path} {problem}; check the path")
    try:
        with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", "backslashreplace") as stream:
            while block := stream.read(size):
                block += (rest := stream.readline(MAX_LINE))
                if "\0" in block:
                    with Path(path).open("rb") as file:
                        raise GographError(f"{path} {_BINARY.get(file.read(4), _NOT_UTF8)}")
                if len(rest) == MAX_LINE:
                    raise GographError(f"{path} has a line past the limit of {MAX_LINE:,} letters")
                if not block.isascii():
                    block = block.replace("\ufeff", "").replace("\xa0", " ")
                    block = unicodedata.normalize("NFC", block)
                yield block if block.endswith("\n") else block + "\n"
    except OSError as error:
        raise GographError(f"cannot read {path} ({error}); download or copy it again") from None


def ahead(items: Iterable[T]) -> Iterator[T]:
    """Makes each item on another thread while the caller works on the one before it."""
    source = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, source, None)
            yield item
