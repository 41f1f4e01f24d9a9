"""Setting JAX up for a command."""

import contextlib
import re
import warnings
from pathlib import Path
from typing import Any

import jax

from gograph.core.files import cache_folder

_CACHE = "jax_compilation_cache_dir"
_CACHE_FAULT = re.compile(r"Error \w+ persistent compilation cache entry for '([^']*)'")


def start() -> None:
    """Keep compiled programs between commands, in JAX's own cache folder if the user set one."""
    if jax.config.values[_CACHE] is None:
        with contextlib.suppress(OSError):  # a read-only home only costs compile time
            jax.config.update(_CACHE, str(cache_folder("compiled")))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if not isinstance(warnings.showwarning, _CacheMender):
        warnings.showwarning = _CacheMender()


class _CacheMender:
    """Deletes the cache entries that JAX warns about, and shows every other warning.

    JAX writes an entry in place and never replaces one, so a kill or a full disk leaves a stub
    that would warn and recompile for ever. Once the stub is gone, the same call stores it anew.
    """

    def __init__(self) -> None:
        self.show = warnings.showwarning

    def __call__(self, message: Warning | str, *details: Any, **named: Any) -> None:
        if fault := _CACHE_FAULT.match(str(message)):
            for entry in Path(jax.config.values[_CACHE]).glob(f"{fault[1]}-*"):
                with contextlib.suppress(OSError):
                    entry.unlink()
        else:
            self.show(message, *details, **named)
