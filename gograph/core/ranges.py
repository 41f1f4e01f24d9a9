"""The values that a numeric setting may take, and the one check of them."""

from typing import NamedTuple

from gograph.core.errors import GographError


class Range(NamedTuple):
    """The numbers from `least` to `most`. An open end is not itself allowed."""

    least: float
    most: float
    open_below: bool = False
    open_above: bool = False

    def check(self, name: str, value: float) -> None:
        """Raise unless `value` is in the range. NaN never is."""
        if not (value > self.least if self.open_below else value >= self.least):
            bound = f"{'above' if self.open_below else 'at least'} {self.least:,}"
        elif not (value < self.most if self.open_above else value <= self.most):
            bound = f"{'below' if self.open_above else 'at most'} {self.most:,}"
        else:
            return
        raise GographError(f"{name} must be {bound}, not {value}")

    def or_zero(self) -> "Range":
        return self._replace(least=0, open_below=False)


# The upper ends are far beyond any real use. They turn a slip of the keyboard into a message,
# where it would otherwise exhaust the memory or never finish.
COUNT = Range(1, 2**31 - 1)  # a cap or a threshold, which costs nothing when it is large
ROUNDS = Range(1, 1_000_000)  # epochs, trees, iterations
WIDTH = Range(1, 65_536)  # units, filters, dimensions
DEPTH = Range(1, 1_000)  # layers, hops, the members of an ensemble
POSITIVE = Range(0, 10**12, open_below=True)  # rates and penalties
SHARE = Range(0, 1, open_above=True)  # a dropout rate
SEED = Range(0, 10**18)


def check_ranges(settings: object, **ranges: Range) -> None:
    """Check some attributes of `settings`. None passes, and a tuple is checked item by item.

    Example:
        >>> check_ranges(method, width=WIDTH, dropout=SHARE, patience=ROUNDS.or_zero())
    """
    for name, allowed in ranges.items():
        value = getattr(settings, name)
        for item in value if isinstance(value, tuple) else [value]:
            if item is not None:
                allowed.check(name, item)
