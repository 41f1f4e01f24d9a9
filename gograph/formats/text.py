"""The one way to open a text input and to split it into rows and columns.

Line ends, byte-order marks, compression, comments, blank rows, quotes, separators and headers
are dealt with here, so that a format's reader says only what its columns mean.
"""

import glob
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.rows import NO_DATA, NUMBER, Rows, data_rows, matches, split

T = TypeVar("T")
Paths: TypeAlias = PathLike | Iterable[PathLike] | None

BLOCK = 1 << 22  # characters
HEAD_BLOCK = 1 << 16
HEAD_ROWS = 100  # what a table's layout is judged by
TITLE_ROWS = 10  # how far down a header is looked for
MAX_LINE = 1 << 24

_IDENTIFIER = re.compile(r"\S*[A-Za-z]\S*\d{4}\S*|[A-Z]\d[A-Z\d]{3}\d")
_HEADING = re.compile(
    r"(protein|gene|node|interactor|entry|accession|acc|uniprot|uniprotkb|string|identifier|id"
    r"|name|query|subject|source|target|from|to|alias|go|term|aspect|score|combined|weight"
    r"|signature|feature|domain|interpro|pfam|sequence|taxon|tax|organism|species|product"
    r"|[qs]seqid|evalue|bitscore)+s?([ab\d]?)"
)


def expand(patterns: Paths) -> list[Path]:
    """The files that some names and globs stand for, each once."""
    if isinstance(patterns, str | Path):
        patterns = [patterns]
    found: list[Path] = []
    for name in (Path(pattern).expanduser() for pattern in patterns or ()):  # type: ignore[union-attr]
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
                    raise GographError(
                        f"{path} is not UTF-8 text (it holds NUL bytes); save it as UTF-8, "
                        "or if it is gzipped end its name in .gz"
                    )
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


def _separator(lines: list[str]) -> str:
    """What most lines use: a tab if they have one, or else the first mark between their cells."""
    votes = Counter({"\t": 0, ";": 0, ",": 0, " ": 0})
    for line in lines:
        bare = re.sub(r'"[^"]*"', "_", line).strip(" ")
        if mark := re.search("\t", bare) or re.search(r"[,;]| (?! *[,;])", bare):
            votes[mark[0]] += 1
    winner, count = votes.most_common(1)[0]
    return winner if 2 * count >= len(lines) else "\t"


def _plain(heading: str) -> str:
    return re.sub(r"[^a-z0-9]", "", heading.lower())


def _headings(cells: list[str], others: Rows) -> int:
    """How many cells read as a column's name, unlike the rest of the column ("gene1", …)."""
    if any(re.match(NUMBER, cell) for cell in cells):
        return 0
    # Whatever its words, a row with no id in it stands out above two columns of nothing else.
    ids = [matches(others.column(i), f"^({_IDENTIFIER.pattern})$").all() for i in (0, 1)]
    count = int((len(others) > 2 and all(ids)) or cells[:2] in (["u", "v"], ["src", "dst"]))
    for index, name in enumerate(map(_plain, cells)):
        if heading := _HEADING.fullmatch(name):
            under = [_plain(cell) for cell in others.column(index).to_pylist()]
            numbered = heading[2] and any(cell.startswith(name[:-1]) for cell in under)
            count += not numbered and 2 * under.count(name) <= len(under)
    return count


class Table:
    """A delimited text file. Iterating over it streams its data rows, in blocks.

    `header` holds the column names in lower case and without punctuation, if there are any;
    rows above them are titles. `head` holds the first data rows, to tell formats apart by.
    """

    def __init__(self, path: PathLike, separator: str | None = None) -> None:
        self.path = path
        lines: list[str] = []
        filled: list[int] = []
        for line in chain.from_iterable(b[:-1].split("\n") for b in blocks(path, HEAD_BLOCK)):
            filled += [len(lines)] * (not re.search(NO_DATA, line))
            lines.append(line)
            if len(filled) == HEAD_ROWS:
                break
        self.separator = separator or _separator([lines[i] for i in filled])
        everything = split(path, "\n".join(lines) + "\n", self.separator, 1)
        self.head = data_rows(everything, "")
        self.header: list[str] = []
        self._header_line, self._header_text = 0, ""
        # STRING writes its header as a comment, just above the data.
        commented = [i - 1 for i in filled[:1] if i and re.match(r"#\S+\t", lines[i - 1])]
        most = 0  # of two candidates, such as group names above column names, the fuller wins
        for index in commented + filled[:TITLE_ROWS]:
            cells = everything.row(index)
            if any(_IDENTIFIER.fullmatch(cell) for cell in cells[:6]):
                break
            headings = _headings(cells, self.head.where(self.head.lines != index + 1))
            above = self.head.widths[self.head.lines <= index].max(initial=0)
            below = self.head.widths[self.head.lines > index + 1].max(initial=0)
            stands_out = headings > 1 or above < len(cells)
            if headings > most and stands_out and len(cells) >= min(2, below):
                most, self.header = headings, [_plain(cell) for cell in cells]
                self._header_line, self._header_text = index + 1, lines[index]
        self.head = self.head.where(self.head.lines > self._header_line)

    def __iter__(self) -> Iterator[Rows]:
        return ahead(self._blocks())

    def _blocks(self) -> Iterator[Rows]:
        line = 1
        for block in blocks(self.path, BLOCK):
            rows = split(self.path, block, self.separator, line)
            if line <= self._header_line:
                line, rows = line + len(rows), rows.where(rows.lines > self._header_line)
            else:
                line += len(rows)
            if len(rows := data_rows(rows, self._header_text)):
                yield rows

    @property
    def width(self) -> int:
        """The most cells in any of the first rows."""
        return int(self.head.widths.max(initial=0))

    def named(self, pattern: str) -> int | None:
        """The first column with such a name. Earlier alternatives of `a|b` are preferred."""
        for alternative in pattern.split("|"):
            for index, name in enumerate(self.header):
                if re.fullmatch(alternative, name):
                    return index
        return None

    def holding(self, pattern: str) -> int | None:
        """The column in which the pattern is most often found, if it is found at all."""
        counts = [matches(self.head.column(i), pattern).sum() for i in range(self.width)]
        return int(np.argmax(counts)) if any(counts) else None

    def protein_column(self, *taken: int | None) -> int:
        """The column named as the proteins', or else the first that has no other use."""
        named = self.named(
            "entry|entryid|.*accession|proteinid|protein|geneproductid|uniprot.*id|id|geneid|gene"
        )
        if named is None or named in taken:
            return min(set(range(len(taken) + 1)).difference(taken))
        return named

    def require_rows(self, what: str) -> None:
        if not len(self.head):
            raise GographError(f"{self.path} holds no {what}; check that it is the right file")
