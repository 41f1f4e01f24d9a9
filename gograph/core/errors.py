"""The one exception for mistakes that a user can put right."""

import difflib
from collections.abc import Iterable


class GographError(Exception):
    """One line that gives the cause and the remedy. The command line shows no traceback for it."""


def unknown(kind: str, name: str, known: Iterable[str]) -> GographError:
    """The error for a name that is not among `known`; it points to the nearest one."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0.4)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return GographError(f"unknown {kind} {name!r}; {hint}Choose from: {', '.join(names)}")


def is_out_of_memory(error: BaseException) -> bool:
    """XLA has no exception class for it, only these words in a RuntimeError or a ValueError."""
    in_words = "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error)
    return isinstance(error, MemoryError) or in_words
