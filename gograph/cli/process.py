"""What a command changes about the whole process while it runs. The library changes nothing."""

import atexit
import contextlib
import gc
import logging
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import absl.logging

_CACHE_FAULT = re.compile(r"Error \w+ persistent compilation cache entry for '([^']*)'")
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class _Signalled(SystemExit):
    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.number = number


@contextlib.contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Raises SystemExit on SIGTERM or SIGHUP, so that scratch files and locks are removed.

    A signal that is ignored, as SIGHUP is under `nohup`, stays so.
    """

    def leave(number: int, frame: Any) -> None:
        signal.signal(number, signal.SIG_IGN)  # a second one must not cut the cleaning short
        raise _Signalled(number)

    def repeat_if_lost(dropped: Any) -> None:
        """Python drops what is raised in a finaliser or in JAX's garbage-collection callback."""
        if isinstance(lost := dropped.exc_value, _Signalled):
            signal.signal(lost.number, leave)
            threading.Timer(0.01, os.kill, [os.getpid(), lost.number]).start()
        else:
            report(dropped)

    in_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in _ENDINGS if in_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, leave)
    report = sys.unraisablehook
    sys.unraisablehook = repeat_if_lost
    try:
        yield
    finally:
        sys.unraisablehook = report
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def mending_compile_cache() -> Iterator[None]:
    """Deletes the cache entries that JAX warns about, and shows every other warning.

    JAX writes an entry in place and never replaces one, so a kill or a full disk leaves a stub
    that would warn and recompile for ever. Once the stub is gone, the same call stores it anew.
    """
    show = warnings.showwarning

    def mend_or_show(message: Warning | str, *details: Any, **named: Any) -> None:
        if fault := _CACHE_FAULT.match(str(message)):
            import jax

            for entry in Path(jax.config.values["jax_compilation_cache_dir"]).glob(f"{fault[1]}-*"):
                with contextlib.suppress(OSError):
                    entry.unlink()
        else:
            show(message, *details, **named)

    warnings.showwarning = mend_or_show
    try:
        yield
    finally:
        warnings.showwarning = show


@contextlib.contextmanager
def collecting_garbage_seldom() -> Iterator[None]:
    """For reading large files, whose many small objects Python would keep searching for cycles.

    It is not for computing, where a cycle can hold on to a large array.
    """
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextlib.contextmanager
def keeping_what_exists() -> Iterator[None]:
    """Leaves the imported libraries' objects out of garbage collections, also of that at exit."""
    atexit.register(gc.freeze)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextlib.contextmanager
def without_orbax_tracebacks() -> Iterator[None]:
    """Orbax logs the traceback of each error that it goes on to raise, which `main` reports."""

    def is_kept(record: logging.LogRecord) -> bool:
        return "orbax" not in record.pathname or record.levelno < logging.WARNING

    logger = absl.logging.get_absl_logger()
    logger.addFilter(is_kept)
    try:
        yield
    finally:
        logger.removeFilter(is_kept)
