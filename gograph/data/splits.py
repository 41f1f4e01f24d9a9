"""The rules that divide labelled proteins into training, validation and test."""

import datetime
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.proteins import Proteins
from gograph.data.annotations import Annotations
from gograph.data.coverage import CoverageReport, examples
from gograph.data.gather import finder
from gograph.formats.splits import PARTS, read_parts

TRAIN, VALID, TEST, UNUSED = 0, 1, 2, -1
FINAL_VALID_FRACTION, FINAL_VALID_MOST = 0.05, 2000
FOLD_VALID_FRACTION = 0.1  # of the proteins outside the test fold
NOTABLE_DEVIATION = 0.02  # of a part's share of the proteins from the one that was asked for


class Division(NamedTuple):
    """The annotations of each part."""

    train: Annotations
    valid: Annotations
    test: Annotations
    earlier: Annotations  # where time divides them, all that came before `test`; else none

    @classmethod
    def of(cls, annotations: Annotations, parts: Ints) -> "Division":
        """From the part that each annotation labels."""
        train, valid, test = (annotations.where(parts == part) for part in (TRAIN, VALID, TEST))
        return cls(train, valid, test, Annotations.joined([]))

    def followed_by(self, later: Annotations, earlier: Annotations) -> "Division":
        """With a `later` release as the test part, where this one divides the `earlier`."""
        if len(self.test.terms):
            raise GographError("--later is the test set; give --split_file no test part")
        return self._replace(test=later, earlier=earlier)


class Labelled(NamedTuple):
    """What a split divides."""

    annotations: Annotations
    proteins: Proteins
    ontology: Ontology
    clusters: Ints  # [proteins] a number shared by those that must stay together

    @property
    def rows(self) -> Ints:
        return np.unique(self.annotations.proteins)

    @property
    def traits(self) -> Ints:
        """[proteins, 4] whether each is in the network, and has labels in each aspect."""
        traits = np.zeros((len(self.proteins), 1 + len(ASPECTS)), np.int64)
        traits[:, 0] = self.proteins.network.present if self.proteins.network else 0
        traits[self.annotations.proteins, 1 + self.ontology.aspects[self.annotations.terms]] = 1
        return traits


class Split(ABC):
    """A rule for dividing annotations."""

    @property
    @abstractmethod
    def needs_test(self) -> bool:
        """Whether an aspect with no test protein is a mistake."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The rule, for the manifest."""

    @abstractmethod
    def divide(self, labelled: Labelled, report: CoverageReport) -> Division: ...

    @abstractmethod
    def remedy(self, annotations: Annotations) -> str:
        """What to do if a part has none of an aspect's `annotations`."""


@dataclass(frozen=True)
class TimeSplit(Split):
    """CAFA's no-knowledge rule: a protein's earliest annotation, in any aspect, places it."""

    valid_from: datetime.date
    test_from: datetime.date | None  # None where a later release is the test set

    @property
    def needs_test(self) -> bool:
        return self.test_from is not None

    def describe(self) -> dict[str, Any]:
        dates = {"valid_from": self.valid_from, "test_from": self.test_from}
        return {"kind": "time"} | {name: str(date) for name, date in dates.items() if date}

    def divide(self, labelled: Labelled, report: CoverageReport) -> Division:
        annotations = labelled.annotations
        dated = annotations.dates > 0
        if 2 * dated.sum() <= len(dated):
            raise GographError(
                f"{(~dated).sum():,} of {len(dated):,} annotations have no date (YYYYMMDD, in a "
                "GAF's 14th column), so they cannot be split by time; give two releases with "
                "--later, or use --split cluster or --split random"
            )
        report.drop("annotations with no date", (~dated).sum())
        annotations = annotations.where(dated)
        starts = [int(f"{date:%Y%m%d}") for date in (self.valid_from, self.test_from) if date]
        periods = np.searchsorted(starts, annotations.dates, "right")
        earliest = np.full(len(labelled.proteins), TEST)
        np.minimum.at(earliest, annotations.proteins, periods)
        unused = (periods == VALID) & (earliest[annotations.proteins] == TRAIN)
        report.drop("annotations later than their protein's split", unused.sum())
        division = Division.of(annotations, np.where(unused, UNUSED, periods))
        return division._replace(earlier=annotations.where(periods < TEST))

    def remedy(self, annotations: Annotations) -> str:
        dates = annotations.dates[annotations.dates > 0]
        found = f"{_iso(dates.min())} to {_iso(dates.max())}" if len(dates) else "no date"
        flags = "--valid_from and --test_from" if self.test_from else "--valid_from"
        return f"its annotations date from {found}; move {flags}"


@dataclass(frozen=True)
class SeededSplit(Split):
    """By chance: of single proteins, or with `identity` of whole clusters of similar sequences."""

    seed: int
    fractions: tuple[float, ...] | None = None  # None keeps a small validation set and no test set
    identity: float | None = None  # per cent
    folds: tuple[int, int] | None = None  # the test fold and the number of folds

    @property
    def needs_test(self) -> bool:
        return bool(self.folds) or len(self.fractions or ()) == len(PARTS)

    def describe(self) -> dict[str, Any]:
        kind = "cluster" if self.identity else "random" if self.fractions or self.folds else "none"
        settings: dict[str, Any] = {"identity": self.identity} if self.identity else {}
        if self.folds:
            settings["fold"], settings["folds"] = self.folds
        elif self.fractions:
            settings["fractions"] = list(self.fractions)
        return {"kind": kind, **settings, "seed": self.seed}

    def divide(self, labelled: Labelled, report: CoverageReport) -> Division:
        rng, rows = np.random.default_rng(self.seed), labelled.rows
        traits, clusters = labelled.traits, labelled.clusters
        parts = np.full(len(traits), UNUSED)
        if self.folds:
            fold, count = self.folds
            dealt = _deal(clusters[rows], traits[rows], np.full(count, 1 / count), rng)
            parts[rows[dealt == fold]], rest = TEST, rows[dealt != fold]
            shares = np.array([1 - FOLD_VALID_FRACTION, FOLD_VALID_FRACTION])
            parts[rest] = _deal(clusters[rest], traits[rest], shares, rng)
            shares = np.append(shares * (1 - 1 / count), 1 / count)
        else:
            shares = np.array(self.fractions or _final_shares(len(rows)))
            if self.identity:
                parts[rows] = _deal(clusters[rows], traits[rows], shares, rng)
            else:
                parts[rows] = _stratified(traits[rows], shares, rng)
        if self.identity:
            report.notes.append(self._account(labelled, parts, shares))
        return Division.of(labelled.annotations, parts[labelled.annotations.proteins])

    def _account(self, labelled: Labelled, parts: Ints, shares: Floats) -> str:
        rows = labelled.rows
        sizes = np.unique(labelled.clusters[rows], return_counts=True)[1]
        note = (
            f"Split by {len(sizes):,} clusters at {self.identity:g}% identity; "
            f"the largest has {sizes.max():,} of the {len(rows):,} labelled proteins"
        )
        got = np.bincount(parts[rows], minlength=len(shares)) / len(rows)
        if abs(got - shares).max() > NOTABLE_DEVIATION:
            note += f", so the parts' shares are {', '.join(f'{share:.2f}' for share in got)}"
        return note

    def remedy(self, annotations: Annotations) -> str:
        count = len(np.unique(annotations.proteins))
        flag = "--folds" if self.folds else "--fractions"
        if self.identity:
            return (
                f"its {count:,} labelled proteins lie in too few clusters; add annotations, "
                f"raise --identity, change {flag}, use --split random"
            )
        return f"only {count:,} proteins have labels in it; add annotations, change {flag}"


@dataclass(frozen=True)
class FileSplit(Split):
    """As a table of proteins and parts says. Without a validation part, a small one is drawn."""

    path: Path
    seed: int

    @property
    def needs_test(self) -> bool:
        return False

    def describe(self) -> dict[str, Any]:
        return {"kind": "file", "seed": self.seed}

    def divide(self, labelled: Labelled, report: CoverageReport) -> Division:
        proteins, rows = labelled.proteins, labelled.rows
        names, listed = read_parts(self.path)
        found = np.fromiter(map(finder(proteins.index), names), np.int64)
        used = np.isin(found, rows)
        if not used.any():
            raise GographError(
                f"{self.path} lists no labelled protein: it has {examples(names)}, and the "
                f"annotations {examples(proteins.ids[rows])}; use the same ids, or give --aliases"
            )
        report.drop("rows of --split_file with no label", (~used).sum(), examples(names[~used]))
        parts = np.full(len(proteins), UNUSED)
        parts[found[used]] = listed[used]
        if len(clashes := np.flatnonzero(used & (parts[found] != listed))):
            row = found[clashes[0]]
            both = " and ".join(PARTS[part] for part in np.unique(listed[found == row]))
            raise GographError(
                f"{self.path} puts one protein, {' or '.join(np.unique(names[found == row]))}, in "
                f"{both}; keep it in one part"
            )
        absent = proteins.ids[rows[parts[rows] == UNUSED]]
        report.drop("labelled proteins that --split_file lacks", len(absent), examples(absent))
        if VALID not in listed and len(train := np.flatnonzero(parts == TRAIN)):
            shares, rng = np.array(_final_shares(len(train))), np.random.default_rng(self.seed)
            parts[train] = _stratified(labelled.traits[train], shares, rng)
            report.notes.append(
                f"{self.path} has no validation part, so {(parts == VALID).sum():,} of its "
                "training proteins are kept for that"
            )
        return Division.of(labelled.annotations, parts[labelled.annotations.proteins])

    def remedy(self, annotations: Annotations) -> str:
        return f"list some in {self.path}"


def _iso(date: int) -> str:
    return f"{date // 10000}-{date // 100 % 100:02d}-{date % 100:02d}"


def _final_shares(proteins: int) -> tuple[float, float]:
    """Training and validation shares that leave as much as can be for training."""
    small = min(FINAL_VALID_FRACTION, FINAL_VALID_MOST / proteins)
    return 1 - small, small


def _stratified(traits: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """[proteins] a random part for each. Proteins with the same traits are divided alike."""
    count = len(traits)
    strata = traits @ 2 ** np.arange(traits.shape[1])
    order = rng.permutation(count)
    order = order[np.argsort(strata[order], kind="stable")]
    # Each protein gets a place in [0, 1), and the parts are ranges of places. Steps of the golden
    # ratio spread any run of consecutive proteins evenly, and so every stratum.
    places = (rng.random() + np.arange(count) * (5**0.5 - 1) / 2) % 1
    held_out = np.maximum(np.round(shares[1:] * count), 1)
    starts = count - np.cumsum(held_out[::-1])[::-1]
    parts = np.empty(count, np.int64)
    parts[order[np.argsort(places)]] = np.searchsorted(starts, range(count), "right")
    return parts


def _deal(clusters: Ints, traits: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """[proteins] a part for each, the same throughout a cluster.

    Clusters are dealt from large to small, each to the part that is furthest behind its share of
    such proteins so far. So every part gets families of all sizes, and single proteins come last
    to even out the counts. The order is random among clusters within a factor of two in size.
    """
    _, members, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), traits.shape[1]))
    np.add.at(totals, members, traits)
    totals = np.column_stack([sizes, totals])
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-np.log2(sizes[order]).astype(int), kind="stable")]
    behind, parts = np.zeros((len(shares), totals.shape[1])), np.empty(len(sizes), np.int64)
    for cluster in order:
        behind += shares[:, None] * totals[cluster]
        parts[cluster] = part = (behind @ totals[cluster]).argmax()
        behind[part] -= totals[cluster]
    return parts[members]
