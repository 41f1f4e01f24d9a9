"""Orbax's checkpoint manager, set up so that any process can save its own model.

Orbax's own handlers write NumPy arrays only from the first process, and JAX arrays only if they
span all processes. So the payload has a handler of its own, which writes one checksummed file.
The rest is Orbax: it saves in the background, commits the folder atomically, deletes the
checkpoint before it, and clears away what a kill left.
"""

import threading
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from gograph.formats.tensors import load_tensors, save_tensors

_FILE = "state.safetensors"
_numbering = threading.Lock()  # Orbax numbers its saves with one counter for all threads


class _Handler(ocp.AsyncCheckpointHandler):
    def __init__(self) -> None:
        self._writer = ThreadPoolExecutor(1)

    async def async_save(self, directory: Any, args: "_Save") -> list[Future[None]]:
        return [self._writer.submit(self.save, directory, args)]

    def save(self, directory: Any, args: "_Save") -> None:
        save_tensors(args.arrays, Path(directory) / _FILE, args.notes)

    def restore(self, directory: Any, args: "_Restore") -> tuple[dict[str, Any], Any]:
        return load_tensors(Path(directory) / _FILE)

    def close(self) -> None:
        self._writer.shutdown()


@ocp.args.register_with_handler(_Handler, for_save=True)
@dataclass
class _Save(ocp.args.CheckpointArgs):
    arrays: dict[str, Any]
    notes: Any


@ocp.args.register_with_handler(_Handler, for_restore=True)
@dataclass
class _Restore(ocp.args.CheckpointArgs):
    pass


class Manager:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        me = jax.process_index()
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1,
            create=False,
            cleanup_tmp_directories=True,
            async_options=ocp.options.AsyncOptions(create_directories_asynchronously=False),
            multiprocessing_options=ocp.options.MultiprocessingOptions(
                primary_host=me,
                active_processes={me},
                barrier_sync_key_prefix=str(zlib.crc32(bytes(folder))),
            ),
        )
        with _numbering:
            self._manager = ocp.CheckpointManager(folder, options=options)

    def latest(self) -> tuple[dict[str, Any], Any] | None:
        step = self._manager.latest_step()
        with _numbering:
            return None if step is None else self._manager.restore(step, args=_Restore())

    def save(self, step: int, arrays: dict[str, Any], notes: Any) -> None:
        self._manager.wait_until_finished()
        with _numbering:
            self._manager.save(step, args=_Save(arrays, notes), force=True)

    def close(self) -> None:
        self._manager.close()
