"""Dividing the labelled proteins into training, validation and test."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Ints
from gograph.core.errors import GographError, unknown
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.task import Labels, Task
from gograph.data.annotations import Annotations
from gograph.data.coverage import CoverageReport

PARTS = ("train", "valid", "test")
UNUSED = -1
FRACTIONS = (0.8, 0.1, 0.1)
FINAL_VALID_FRACTION, FINAL_VALID_MOST = 0.05, 2000


@dataclass(frozen=True)
class TimeSplit:
    """CAFA's no-knowledge rule: a protein's earliest annotation, in any aspect, places it."""

    valid_from: int  # YYYYMMDD
    test_from: int
    parts = PARTS

    def describe(self) -> dict[str, Any]:
        dates = {"valid_from": _iso(self.valid_from), "test_from": _iso(self.test_from)}
        return {"kind": "time"} | dates

    def assign(self, annotations: Annotations, strata: Ints, report: CoverageReport) -> Ints:
        """The part that each annotation labels."""
        dated = annotations.dates > 0
        if 2 * dated.sum() <= len(dated):
            raise GographError(
                f"{(~dated).sum():,} of {len(dated):,} annotations have no date (YYYYMMDD, in a "
                "GAF's 14th column), so they cannot be split by time; use --split random"
            )
        periods = np.searchsorted([self.valid_from, self.test_from], annotations.dates, "right")
        earliest = np.full(len(strata), len(PARTS))
        np.minimum.at(earliest, annotations.proteins[dated], periods[dated])
        in_time = periods == earliest[annotations.proteins]
        report.drop("annotations with no date", (~dated).sum())
        report.drop("annotations later than their protein's split", (dated & ~in_time).sum())
        return np.where(dated & in_time, periods, UNUSED)

    def remedy(self, annotations: Annotations) -> str:
        dates = annotations.dates[annotations.dates > 0]
        found = f"{_iso(dates.min())} to {_iso(dates.max())}" if len(dates) else "no date"
        return f"its annotations date from {found}; move --valid_from and --test_from"


@dataclass(frozen=True)
class RandomSplit:
    fractions: tuple[float, ...] | None  # None keeps a small validation set and no test set
    seed: int

    @property
    def parts(self) -> tuple[str, ...]:
        return PARTS[: len(self.fractions) if self.fractions else 2]

    def describe(self) -> dict[str, Any]:
        if self.fractions is None:
            return {"kind": "none", "seed": self.seed}
        return {"kind": "random", "fractions": list(self.fractions), "seed": self.seed}

    def assign(self, annotations: Annotations, strata: Ints, report: CoverageReport) -> Ints:
        """The part that each annotation labels. Every stratum of proteins is divided alike."""
        rng = np.random.default_rng(self.seed)
        proteins = rng.permutation(np.unique(annotations.proteins))
        proteins = proteins[np.argsort(strata[proteins], kind="stable")]
        # Multiples of the golden ratio spread any run of neighbours evenly over [0, 1).
        places = (rng.random() + np.arange(len(proteins)) * (5**0.5 - 1) / 2) % 1
        small = min(FINAL_VALID_FRACTION, FINAL_VALID_MOST / len(proteins))
        shares = self.fractions or (1 - small, small)
        sizes = np.maximum(np.round(np.array(shares[1:]) * len(proteins)), 1)
        cuts = len(proteins) - np.cumsum(sizes[::-1])[::-1]
        parts = np.full(len(strata), UNUSED)
        parts[proteins[np.argsort(places)]] = np.searchsorted(cuts, range(len(proteins)), "right")
        return parts[annotations.proteins]

    def remedy(self, annotations: Annotations) -> str:
        count = len(np.unique(annotations.proteins))
        return f"only {count:,} proteins have labels in it; add annotations, change --fractions"


def _iso(date: int) -> str:
    return f"{date // 10000}-{date // 100 % 100:02d}-{date % 100:02d}"


def _date(flag: str, value: str | datetime.date | None) -> int:
    try:
        return int(datetime.date.fromisoformat(str(value)).strftime("%Y%m%d"))
    except ValueError:
        given = f", not {value!r}" if value else ""
        raise GographError(f"a time split needs --{flag} as YYYY-MM-DD{given}") from None


def _fractions(value: str | Iterable[float]) -> tuple[float, ...]:
    try:
        shares = tuple(map(float, value.split(",") if isinstance(value, str) else value))
    except ValueError:
        shares = ()
    shares = shares[:2] if shares[2:] == (0,) else shares
    if len(shares) not in (2, 3) or min(shares) <= 0 or not abs(sum(shares) - 1) < 1e-6:
        raise GographError(
            f"--fractions {value} must be positive shares for training, validation and, if "
            "wanted, test that add up to 1, such as 0.8,0.1,0.1 or 0.8,0.2"
        )
    return shares


def choose_split(
    name: str | None,
    valid_from: str | datetime.date | None,
    test_from: str | datetime.date | None,
    fractions: str | Iterable[float] | None,
    seed: int,
) -> TimeSplit | RandomSplit:
    """The split that some flags ask for: by time if they give dates, and otherwise at random."""
    dated = bool(valid_from or test_from)
    name = name or ("time" if dated else "random")
    if name not in ("time", "random", "none"):
        raise unknown("split", name, ("time", "random", "none"))
    if dated and name != "time":
        raise GographError(f"--valid_from and --test_from are for --split time, not {name}")
    if fractions is not None and name != "random":
        raise GographError(f"--fractions is for --split random, not {name}")
    if seed < 0:
        raise GographError(f"--seed must be 0 or more, not {seed}")
    if name != "time":
        return RandomSplit(_fractions(fractions or FRACTIONS) if name == "random" else None, seed)
    split = TimeSplit(_date("valid_from", valid_from), _date("test_from", test_from))
    if split.valid_from >= split.test_from:
        raise GographError(f"--valid_from {valid_from} must be before --test_from {test_from}")
    return split


def strata_of(annotations: Annotations, ontology: Ontology, nodes: Bools) -> Ints:
    """[proteins] a number for the aspects that each has labels in, and for being a node."""
    strata = nodes.astype(np.int64)
    np.bitwise_or.at(strata, annotations.proteins, 2 << ontology.aspects[annotations.terms])
    return strata


def _labels(annotations: Annotations, ontology: Ontology) -> Labels:
    rows, positions = np.unique(annotations.proteins, return_inverse=True)
    entries = np.ones(len(positions), bool), (positions.astype(np.int32), annotations.terms)
    return Labels(rows, ontology.propagate(sparse.csr_array(entries, (len(rows), len(ontology)))))


def make_tasks(
    annotations: Annotations,
    parts: Ints,
    ontology: Ontology,
    aspects: list[str],
    split: TimeSplit | RandomSplit | None,
) -> tuple[dict[str, Task], dict[str, Labels]]:
    """The tasks and test labels of those `aspects` that have annotations."""
    tasks, test = {}, {}
    for aspect in aspects:
        own = ontology.aspects[annotations.terms] == ASPECTS.index(aspect)
        if not own.any():
            continue
        labels = [_labels(annotations.where(own & (parts == i)), ontology) for i in range(3)]
        for part, members in zip(split.parts if split else PARTS[:2], labels, strict=False):
            if not len(members):
                remedy = split.remedy(annotations.where(own)) if split else "add them"
                name = {"train": "training", "valid": "validation"}.get(part, part)
                raise GographError(
                    f"the split leaves {aspect} with no {name} proteins: {remedy}, or leave "
                    f"{aspect} out of --aspect"
                )
        tasks[aspect] = Task(aspect, ontology, labels[0], labels[1])
        if len(labels[2]):
            test[aspect] = labels[2]
    if not tasks:
        raise GographError(f"no annotation is in {' or '.join(aspects)}; change --aspect")
    return tasks, test
