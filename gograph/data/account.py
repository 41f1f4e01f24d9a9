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
class Tally:
    """The proteins that one input file has something about."""

    kind: str
    path: str
    covered: Bools  # [proteins]
    strangers: int = 0  # rows about other ids
    sample: list[str] = field(default_factory=list)  # the file's first ids

    def add(self, names: pa.Array, rows: Ints) -> None:
        self.covered[rows[rows >= 0]] = True
        self.strangers += int((rows < 0).sum())
        self.sample = self.sample or names[:100].to_pylist()


@dataclass
class Account:
    """`wanted` marks the proteins that inputs are meant to cover, and `whom` names them."""

    whom: str
    ids: Strings = field(default_factory=lambda: np.empty(0, object))
    wanted: Bools = field(default_factory=lambda: np.empty(0, bool))
    tallies: list[Tally] = field(default_factory=list)
    dropped: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def drop(self, what: str, count: int | np.integer[Any], example: str = "") -> None:
        if count:
            self.dropped.setdefault(what, {"count": 0, "example": example})["count"] += int(count)

    def tally(self, kind: str, path: PathLike) -> Tally:
        self.tallies.append(Tally(kind, str(path), np.zeros(len(self.ids), bool)))
        return self.tallies[-1]

    def _covered(self, kind: str) -> Bools:
        return np.any([tally.covered for tally in self.tallies if tally.kind == kind], axis=0)

    def require_overlap(self, kind: str) -> None:
        """Stops if the files of a kind have next to nothing about the wanted proteins."""
        tallies = [tally for tally in self.tallies if tally.kind == kind]
        covered = self._covered(kind)
        shared = int((covered & self.wanted).sum())
        offered = covered.sum() + sum(tally.strangers for tally in tallies)
        if not offered:
            raise GographError(f"{tallies[0].path} holds no {kind}; check that it is complete")
        if shared < LEAST_OVERLAP * min(offered, self.wanted.sum()):
            raise GographError(
                f"the {kind} ({tallies[0].path}) and the {self.whom} proteins share "
                f"{f'only {shared}' if shared else 'no'} ids: the former has "
                f"{examples(tallies[0].sample)}, the latter {examples(self.ids[self.wanted])}; "
                "use the same ids in both, or give --aliases that map one to the other"
            )

    def coverage(self) -> dict[str, Any]:
        def counts(covered: Bools) -> dict[str, int]:
            return {"proteins": int(covered.sum()), self.whom: int((covered & self.wanted).sum())}

        result: dict[str, Any] = {}
        for tally in self.tallies:
            if tally.kind not in result:
                result[tally.kind] = counts(self._covered(tally.kind)) | {"files": {}}
            others = {"rows_of_other_ids": tally.strangers}
            result[tally.kind]["files"][tally.path] = counts(tally.covered) | others
        return result

    def lines(self) -> Iterator[str]:
        total = int(self.wanted.sum())
        if self.tallies:
            yield f"Coverage of the {total:,} {self.whom} proteins"
        for kind, entry in self.coverage().items():
            yield f"  {kind:<11}{entry[self.whom]:>10,}  {entry[self.whom] / max(total, 1):.1%}"
            for path, file in entry["files"].items():
                others = file["rows_of_other_ids"]
                rest = f"; {others:,} rows of other ids left out" if others else ""
                yield f"{file[self.whom]:>23,}  of {file['proteins']:,} in {path}{rest}"
        if self.dropped:
            yield "Dropped"
        for what, entry in self.dropped.items():
            example = f" ({entry['example']})" if entry["example"] else ""
            yield f"{entry['count']:>13,}  {what}{example}"
        yield from self.notes
