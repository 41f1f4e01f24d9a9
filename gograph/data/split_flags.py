"""From the flags of `prepare` to the split that they ask for."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

from gograph.core.errors import GographError, unknown
from gograph.core.ranges import SEED, Range
from gograph.data.splits import FileSplit, SeededSplit, Split, TimeSplit

FRACTIONS = (0.8, 0.1, 0.1)
IDENTITY = 50.0

# The flags that each kind of split takes, besides --seed.
_FLAGS = {
    "time": ("valid_from", "test_from"),
    "cluster": ("fractions", "identity", "folds", "fold"),
    "random": ("fractions", "folds", "fold"),
    "none": (),
}


@dataclass(frozen=True)
class SplitFlags:
    """Each is None unless it was given."""

    split: str | None = None
    valid_from: str | datetime.date | None = None
    test_from: str | datetime.date | None = None
    fractions: str | Iterable[float] | None = None
    identity: float | None = None
    folds: int | None = None
    fold: int | None = None
    split_file: Path | None = None

    @property
    def given(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) is not None]

    def choose(self, seed: int, *, homology: bool, later: bool) -> Split:
        """The split, checked.

        Args:
            seed: For the splits that draw at random.
            homology: Whether there are sequences or hits to cluster by.
            later: Whether a later release is the test set, which leaves only training and
                validation to be divided.
        """
        SEED.check("--seed", seed)
        if self.split_file:
            if others := [name for name in self.given if name != "split_file"]:
                raise GographError(f"--split_file is the whole split; leave out --{others[0]}")
            return FileSplit(self.split_file, seed)
        if later and (clash := {"test_from", "folds", "fold"}.intersection(self.given)):
            raise GographError(f"--later is the test set; leave out --{min(clash)}")
        kind = self._kind(homology, later)
        if kind == "time":
            return self._by_time(later)
        if kind == "none":
            return SeededSplit(seed)
        identity = None
        if kind == "cluster":
            identity = IDENTITY if self.identity is None else float(self.identity)
            if not 20 <= identity <= 100:
                raise GographError(f"--identity is in per cent, from 20 to 100, not {identity:g}")
            if not homology:
                raise GographError(
                    "--split cluster needs --sequences or --hits; give one, or use --split random"
                )
        if self.folds is not None or self.fold is not None:
            return SeededSplit(seed, None, identity, self._folds())
        if self.fractions is None:
            return SeededSplit(seed, None if later else FRACTIONS, identity)
        shares = _fractions(self.fractions)
        if later and len(shares) > 2:
            raise GographError("--later is the test set; give --fractions two shares, as 0.9,0.1")
        return SeededSplit(seed, shares, identity)

    def _kind(self, homology: bool, later: bool) -> str:
        dated = self.valid_from is not None or self.test_from is not None
        if later and self.given in ([], ["split"]) and self.split in (None, "time"):
            return "none"  # the two releases are the split by time
        clustered = homology or self.identity is not None
        kind = self.split or ("time" if dated else "cluster" if clustered else "random")
        if kind not in _FLAGS:
            raise unknown("split", kind, _FLAGS)
        if dated and kind != "time":
            raise GographError(f"--valid_from and --test_from are for --split time, not {kind}")
        for name in self.given:
            if name != "split" and name not in _FLAGS[kind]:
                kinds = " or ".join(other for other, flags in _FLAGS.items() if name in flags)
                raise GographError(f"--{name} is for --split {kinds}, not {kind}")
        return kind

    def _by_time(self, later: bool) -> TimeSplit:
        valid_from = _date("valid_from", self.valid_from)
        test_from = None if later else _date("test_from", self.test_from)
        if test_from and valid_from >= test_from:
            raise GographError(f"--valid_from {valid_from} must be before --test_from {test_from}")
        return TimeSplit(valid_from, test_from)

    def _folds(self) -> tuple[int, int]:
        if self.folds is None:
            raise GographError("--fold needs --folds, the number of them")
        if self.fractions is not None:
            raise GographError("--folds sets the shares of the parts; leave out --fractions")
        Range(2, 100).check("--folds", self.folds)
        Range(0, self.folds - 1).check("--fold", fold := self.fold or 0)
        return fold, self.folds


def _date(flag: str, value: str | datetime.date | None) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(value))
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
