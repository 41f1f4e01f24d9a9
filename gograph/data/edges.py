"""From edge files of any size to a `Network`.

Names can be joined only after every file is read, and STRING for a few species has a hundred
million rows. So rows wait on disk, are then dealt into ranges of proteins that each fit in a few
hundred megabytes, and only the finished network is ever whole in memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gograph.core.arrays import Floats, Ints, descending, offsets_of, spans, stable_order, strings
from gograph.core.evidence import Network
from gograph.core.files import PathLike
from gograph.core.progress import progress
from gograph.data.coverage import CoverageReport
from gograph.data.names import Names
from gograph.formats.network import EdgeFile
from gograph.formats.text import ahead

MAX_EDGES = 10_000  # of one protein
BATCH = 1 << 21  # records in memory at once

Records: TypeAlias = NDArray[Any]


def _record(channels: int) -> np.dtype[Any]:
    return np.dtype([("a", "i4"), ("b", "i4"), ("weight", "f4"), ("channels", "u2", (channels,))])


def _append(path: Path, records: Records) -> None:
    with path.open("ab") as file:
        file.write(records.data)


@dataclass(eq=False)
class EdgeSource:
    """One file's rows, waiting on disk."""

    path: str
    spill: Path
    channel_names: list[str]
    scale: float = 1.0
    degrees: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # [codes of `Names`]

    @property
    def nodes(self) -> Ints:
        return np.flatnonzero(self.degrees)

    def batches(self) -> Iterator[Records]:
        with self.spill.open("rb") as file:
            while len(records := np.fromfile(file, _record(len(self.channel_names)), BATCH)):
                yield records
        self.spill.unlink()


class EdgeStore:
    """Collects edges under their names' codes, in a scratch folder, until `network` is called."""

    def __init__(self, folder: PathLike, names: Names, report: CoverageReport) -> None:
        self.folder, self.names, self.report = Path(folder), names, report
        self.sources: list[EdgeSource] = []

    def source(self, path: Path, channel_names: list[str]) -> EdgeSource:
        spill = self.folder / f"source-{len(self.sources)}"
        spill.touch()
        self.sources.append(EdgeSource(str(path), spill, channel_names))
        return self.sources[-1]

    def read(self, path: Path) -> None:
        file = EdgeFile(path)
        source = self.source(path, file.channel_names)
        with progress(f"Reading {path.name}") as advance:
            for first, second, weights, channels in ahead(file):
                self.add(source, self.names.add(first), self.names.add(second), weights, channels)
                advance(len(weights))
        source.scale = file.scale
        if not file.weighted:
            self.report.notes.append(f"{path} has no weights, so each of its edges weighs 1.")
        elif file.scale not in (1, 1000):
            self.report.notes.append(f"The weights of {path} were divided by {file.scale:g}.")

    def add(self, source: EdgeSource, a: Ints, b: Ints, weights: Floats, channels: Ints) -> None:
        records = np.empty(len(a), _record(channels.shape[1]))
        records["a"], records["b"], records["weight"], records["channels"] = a, b, weights, channels
        self.report.drop("self loops", (a == b).sum())
        self.report.drop("edges of weight 0", ((weights == 0) & (a != b)).sum())
        if not (keep := (a != b) & (weights > 0)).all():
            records = records.compress(keep)
        _append(source.spill, records)
        size = len(self.names)
        source.degrees = np.pad(source.degrees, (0, size - len(source.degrees)))
        for end in "ab":
            source.degrees += np.bincount(records[end], minlength=size)

    def network(
        self,
        row_of: Ints,
        size: int,
        cap: int = MAX_EDGES,
        channel_names: list[str] | None = None,
        fixed: int = 0,
    ) -> tuple[Network, int]:
        """The network over `size` rows, and how many undirected pairs it had before the cap.

        `row_of` has a row, or -1, for each code. The first `fixed` rows are given no edges, though
        others' edges may lead to them.
        """
        if channel_names is None:
            channel_names = sorted({name for s in self.sources for name in s.channel_names})
        bounds = np.zeros(size + 1, np.int64)  # the last takes the names without a row
        for source in self.sources:
            np.add.at(bounds, row_of[: len(source.degrees)], source.degrees)
        bounds = bounds[:size]
        ranges = (offsets_of(bounds)[:-1] // (2 * BATCH)).astype(np.uint16)

        # Pages that are never written are never resident, so room for repeats costs nothing.
        room = np.minimum(bounds, cap).sum()
        neighbours, weights = np.empty(room, np.int32), np.empty(room, np.float32)
        channels = np.empty((room, len(channel_names)), np.uint16)
        degrees, filled = np.zeros(size, np.int64), 0
        with progress("Sorting edges", int(bounds.sum())) as advance:
            for source in self.sources:
                for pairs in ahead(self._pairs(source, row_of, channel_names)):
                    self._deal(pairs, ranges, "pairs")
                    advance(len(pairs))
            for home, edges in ahead(self._both_ways(ranges, _record(len(channel_names)))):
                edges = _strongest_first(edges.compress(edges["a"] >= fixed) if fixed else edges)
                counts = np.bincount(edges["a"], minlength=size)
                degrees += counts
                if counts.max() > cap:
                    edges = edges.take(spans(offsets_of(counts)[:-1], np.minimum(counts, cap)))
                part = slice(filled, filled := filled + len(edges))
                neighbours[part], weights[part] = edges["b"], edges["weight"]
                channels[part] = edges["channels"]
                advance(bounds[ranges == home].sum() / 2)
        self.report.drop(f"edge ends past a protein's {cap:,} strongest", degrees.sum() - filled)
        network = Network(
            offsets=offsets_of(np.minimum(degrees, cap)),
            neighbours=neighbours[:filled],
            weights=weights[:filled],
            present=degrees > 0,
            channel_names=strings(channel_names),
            channels=channels[:filled],
        )
        return network, int(degrees.sum()) // 2

    def _pairs(self, source: EdgeSource, row_of: Ints, names: list[str]) -> Iterator[Records]:
        """A file's edges between rows, the lower row first, with the network's channels."""
        for batch in source.batches():
            a, b = row_of[batch["a"]], row_of[batch["b"]]
            known = (a >= 0) & (b >= 0)
            self.report.drop("edges to proteins that are not known", (~known).sum())
            self.report.drop("edges between two names of one protein", (known & (a == b)).sum())
            pairs = np.zeros(len(a), _record(len(names)))
            pairs["a"], pairs["b"] = np.minimum(a, b), np.maximum(a, b)
            pairs["weight"] = batch["weight"] / np.float32(source.scale)
            for position, name in enumerate(source.channel_names):
                if name in names:
                    pairs["channels"][:, names.index(name)] = batch["channels"][:, position]
            keep = known & (a != b)
            yield pairs if keep.all() else pairs.compress(keep)

    def _deal(self, edges: Records, ranges: Ints, pile: str) -> None:
        """Appends each edge to a file for the range of its first end, keeping their order."""
        homes = ranges[edges["a"]]
        edges, starts = edges.take(np.argsort(homes, kind="stable")), offsets_of(np.bincount(homes))
        for home in np.flatnonzero(np.diff(starts)):
            _append(self.folder / f"{pile}-{home}", edges[starts[home] : starts[home + 1]])

    def _both_ways(self, ranges: Ints, record: np.dtype[Any]) -> Iterator[tuple[int, Records]]:
        """Each range's edges, once each, and for any one protein in order of neighbour."""

        def picked_up(name: str) -> Records:
            (path := self.folder / name).touch()
            records = np.fromfile(path, record)
            path.unlink()
            return records

        # A reversed pair belongs to this range or a later one, so one ascending pass is enough.
        for home in np.unique(ranges):
            pairs = _once_each(picked_up(f"pairs-{home}"))
            mirrored = pairs.copy()
            mirrored["a"], mirrored["b"] = pairs["b"], pairs["a"]
            self._deal(mirrored, ranges, "reversed")
            yield home, np.concatenate([picked_up(f"reversed-{home}"), pairs])


def _once_each(pairs: Records) -> Records:
    """Sorted by both ends. Parallel edges keep the largest weight, and of each channel."""
    pairs = pairs.take(stable_order(pairs["a"], pairs["b"]))
    starts = np.flatnonzero(np.diff(pairs["a"], prepend=-1) | np.diff(pairs["b"], prepend=-1))
    merged = pairs.take(starts)
    if len(merged) < len(pairs):
        for name in ("weight", "channels"):
            merged[name] = np.maximum.reduceat(pairs[name], starts)
    return merged


def _strongest_first(edges: Records) -> Records:
    return edges.take(stable_order(edges["a"], descending(edges["weight"])))
