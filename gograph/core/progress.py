"""Messages and progress bars, on stderr so that stdout holds only results."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

LOG_EVERY_SECONDS = 15.0

console = Console(stderr=True, markup=False, highlight=False, emoji=False)
_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeRemainingColumn(),
    console=console,
    transient=True,
    redirect_stdout=False,
)
_lock = threading.Lock()


def say(message: str) -> None:
    console.print(message, soft_wrap=True)


def _standing(done: float, total: float | None, timed: float, seconds: float) -> str:
    """How far the work is, given that the amount `timed` of it took `seconds`."""
    if not total:
        return f"{done:,.0f}"
    if not timed:
        return f"{done / total:.0%}"
    left = timedelta(seconds=round(seconds * max(total - done, 0) / timed))
    return f"{done / total:.0%}, about {left} left"


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yields `advance(amount)`. A terminal gets a bar, and a log file a line now and then."""
    with _lock:
        bar = _bars.add_task(description, total=total)
        if console.is_terminal:
            _bars.start()
    began = logged = time.monotonic()
    done = first = 0.0

    def advance(amount: float) -> None:
        nonlocal done, first, began, logged
        if not done:  # the first part includes one-off work, such as compiling, so it is not timed
            first, began = amount, time.monotonic()
        done += amount
        _bars.advance(bar, amount)
        if not console.is_terminal and time.monotonic() - logged > LOG_EVERY_SECONDS:
            logged = time.monotonic()
            say(f"{description}: {_standing(done, total, done - first, logged - began)}")

    try:
        yield advance
    finally:
        with _lock:
            _bars.remove_task(bar)
            if console.is_terminal and not _bars.tasks:
                _bars.stop()
