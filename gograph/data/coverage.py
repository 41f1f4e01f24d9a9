"""What was read, what it covers and what was dropped: for the terminal and for the manifest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Bools, Ints, Strings
from gograph.core.errors import GographError
from gograph.core.files import PathLike

LEAST_OVERLAP = 0.01  # less than this is the chance agreement of two kinds of id


def examples(names: Iterable[str]) -> str:
    return ", ".join(islice(dict.fromkeys(names), 3)) or "none"


@dataclass
class FileCoverage:
    """The proteins that one input file has something about."""

    kind: str
    path: str
    covered: Bools  # [proteins]
    unmatched: int = 0  # rows about other ids
    sample: list[str] = field(default_factory=list)  # the file's first ids

    def add(self, names: pa.Array, rows: Ints) -> None:
        self.covered[rows[rows >= 0]] = True
        self.unmatched += int((rows < 0).sum())
        self.sample = self.sample or names[:100].to_pylist()


@dataclass
class CoverageReport:
    """`wanted` marks the proteins that inputs are meant to cover, and `population` names them."""

    population: str
    ids: Strings = field(default_factory=lambda: np.empty(0, object))
    wanted: Bools = field(default_factory=lambda: np.empty(0, bool))
    file_coverage: list[FileCoverage] = field(default_factory=list)
    dropped: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def drop(self, what: str, count: int | np.integer[Any], example: str = "") -> None:
        if count:
            self.dropped.setdefault(what, {"count": 0, "example": example})["count"] += int(count)

    def add_file(self, kind: str, path: PathLike) -> FileCoverage:
        self.file_coverage.append(FileCoverage(kind, str(path), np.zeros(len(self.ids), bool)))
        return self.file_coverage[-1]

    def _covered(self, kind: str) -> Bools:
        return np.any([file.covered for file in self.file_coverage if file.kind == kind], axis=0)

    def require_overlap(self, kind: str) -> None:
        """Stops if the files of a kind have next to nothing about the wanted proteins."""
        files = [file for file in self.file_coverage if file.kind == kind]
        covered = self._covered(kind)
        shared = int((covered & self.wanted).sum())
        offered = covered.sum() + sum(file.unmatched for file in files)
        if not offered:
            raise GographError(f"{files[0].path} holds no {kind}; check that it is complete")
        if shared < LEAST_OVERLAP * min(offered, self.wanted.sum()):
            raise GographError(
                f"the {kind} ({files[0].path}) and the {self.population} proteins share "
                f"{f'only {shared}' if shared else 'no'} ids: the former has "
                f"{examples(files[0].sample)}, the latter {examples(self.ids[self.wanted])}; "
                "use the same ids in both, or give --aliases that map one to the other"
            )

    def coverage(self) -> dict[str, Any]:
        def counts(covered: Bools) -> dict[str, int]:
            return {
                "proteins": int(covered.sum()),
                self.population: int((covered & self.wanted).sum()),
            }

        result: dict[str, Any] = {}
        for file in self.file_coverage:
            if file.kind not in result:
                result[file.kind] = counts(self._covered(file.kind)) | {"files": {}}
            others = {"rows_of_other_ids": file.unmatched}
            result[file.kind]["files"][file.path] = counts(file.covered) | others
        return result

    def lines(self) -> Iterator[str]:
        total = int(self.wanted.sum())
        if self.file_coverage:
            yield f"Coverage of the {total:,} {self.population} proteins"
        for kind, entry in self.coverage().items():
            covered = entry[self.population]
            yield f"  {kind:<11}{covered:>10,}  {covered / max(total, 1):.1%}"
            for path, counts in entry["files"].items():
                others = counts["rows_of_other_ids"]
                rest = f"; {others:,} rows of other ids left out" if others else ""
                covered = counts[self.population]
                yield f"{covered:>23,}  of {counts['proteins']:,} in {path}{rest}"
        if self.dropped:
            yield "Dropped"
        for what, entry in self.dropped.items():
            example = f" ({entry['example']})" if entry["example"] else ""
            yield f"{entry['count']:>13,}  {what}{example}"
        yield from self.notes
