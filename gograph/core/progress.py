"""Messages and progress bars, on stderr so that stdout holds only results."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yields `advance(amount)`. A terminal gets a bar, and a log file a line now and then."""
    with _lock:
        bar = _bars.add_task(description, total=total)
        if console.is_terminal:
            _bars.start()
    done, logged = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, logged
        done += amount
        _bars.advance(bar, amount)
        if not console.is_terminal and time.monotonic() - logged > LOG_EVERY_SECONDS:
            logged = time.monotonic()
            say(f"{description}: {done / total:.0%}" if total else f"{description}: {done:,.0f}")

    try:
        yield advance
    finally:
        with _lock:
            _bars.remove_task(bar)
            if console.is_terminal and not _bars.tasks:
                _bars.stop()
