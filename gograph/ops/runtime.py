"""Setting JAX up for a command."""

import contextlib
from pathlib import Path

import jax

from gograph.core.files import cache_folder

CACHE_BYTES = 1 << 30  # of compiled programs; a training run adds a few megabytes


def start() -> None:
    """Keep compiled programs between commands, in JAX's own cache folder if the user set one."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        with contextlib.suppress(OSError):  # a read-only home only costs compile time
            folder = cache_folder("compiled")
            jax.config.update("jax_compilation_cache_dir", str(folder))
            trim_cache(folder, CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def trim_cache(folder: Path, limit: int) -> None:
    """Deletes the programs that were used longest ago, until the rest take at most `limit` bytes.

    JAX's own `jax_compilation_cache_max_size` is no substitute: it rereads the whole folder for
    every new program, and stores nothing more once a kill has left an entry without its timestamp.
    """
    entries = [(entry.stat(), entry) for entry in folder.glob("*-cache")]
    entries.sort(key=lambda pair: max(pair[0].st_atime, pair[0].st_mtime), reverse=True)
    for status, entry in entries:
        limit -= status.st_size
        if limit < 0:
            entry.unlink(missing_ok=True)
