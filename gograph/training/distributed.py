"""Several processes that run the same command. With one process, nothing here communicates."""

import ipaddress
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from gograph.core.errors import GographError, unknown
from gograph.core.progress import console

T = TypeVar("T")

CLUSTERS = {"slurm": "slurm", "tpu": None}  # None: JAX finds out which kind of TPU host this is
_alone = ContextVar("alone", default=False)


def join(
    coordinator: str | None, processes: int | None, process_id: int | None, cluster: str | None
) -> None:
    """Connect to the other processes, if any are named. Only the first one prints from here on."""
    given = [value is not None for value in (coordinator, processes, process_id)]
    if jax.distributed.is_initialized() or not (cluster or any(given)):
        return
    if cluster and cluster not in CLUSTERS:
        raise unknown("cluster", cluster, CLUSTERS)
    if cluster == "slurm" and "SLURM_STEP_NODELIST" not in os.environ:
        raise GographError("--cluster slurm found no job step; start the command with `srun`")
    if not cluster and not all(given):
        raise GographError("give --coordinator, --processes and --process_id, or else --cluster")
    host, _, port = (coordinator or "").rpartition(":")
    if coordinator and not (host and port.isdigit()):
        raise GographError(f"--coordinator is {coordinator!r}; give it as HOST:PORT")
    # JAX's service would swallow SIGTERM, which the training loop handles itself.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            cluster_detection_method=CLUSTERS[cluster] if cluster else "deactivate",
            coordinator_bind_address=coordinator if _is_loopback(host) else None,
        )
    except (ValueError, RuntimeError) as error:
        remedy = f"is this a {cluster} job?" if cluster else "check the three flags on every host"
        raise GographError(f"cannot join the other processes ({error}); {remedy}") from None
    console.quiet = not is_first()


@contextmanager
def sharing_if_asked(
    coordinator: str | None, processes: int | None, process_id: int | None, cluster: str | None
) -> Iterator[None]:
    """Joins the processes that are named. If none are, this process does the block's work alone,
    even if it has joined others before, as for training."""
    join(coordinator, processes, process_id, cluster)
    token = _alone.set(not (cluster or coordinator))
    try:
        yield
    finally:
        _alone.reset(token)


def process_count() -> int:
    """Of those that share the present work."""
    return 1 if _alone.get() else jax.process_count()


def _process_index() -> int:
    return 0 if _alone.get() else jax.process_index()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def is_first() -> bool:
    """Whether this is the process that writes logs and results."""
    return _process_index() == 0


@contextmanager
def _communicating() -> Iterator[None]:
    """Gloo reports a closed connection as either of these errors."""
    try:
        yield
    except (ValueError, jax.errors.JaxRuntimeError) as error:
        raise GographError(
            f"lost contact with another process ({error}); run the same command on every host "
            "again, and it resumes"
        ) from None


def gather(value: Any) -> list[Any]:
    """Every process's JSON value, in the order of their ids."""
    if process_count() == 1:
        return [value]
    text = json.dumps(value).encode()
    with _communicating():
        longest = int(multihost_utils.process_allgather(np.int32(len(text))).max())
        texts = multihost_utils.process_allgather(_padded(text, longest))
    return [json.loads(row.tobytes()) for row in texts]


def _padded(data: bytes, longest: int) -> np.ndarray:
    """Filled with spaces to a power of two, since every size that is sent is compiled anew."""
    return np.frombuffer(data.ljust(max(256, 1 << longest.bit_length())), np.uint8)


def share(held: tuple[Any, Any] | None) -> tuple[Any, Any] | None:
    """The nested dicts of arrays, and their JSON notes, that one process holds, on all of them."""
    outline = held and (
        jax.tree.map(lambda a: json.dumps([a.shape, a.dtype.name]), held[0]),
        held[1],
    )
    outlines = [(process, found) for process, found in enumerate(gather(outline)) if found]
    if not outlines or jax.process_count() == 1:
        return held
    source, (kinds, notes) = outlines[0]
    arrays = held[0] if held else jax.tree.map(lambda kind: np.zeros(*json.loads(kind)), kinds)
    arrays = multihost_utils.broadcast_one_to_all(arrays, is_source=jax.process_index() == source)
    return jax.tree.map(np.asarray, arrays), notes


@contextmanager
def together() -> Iterator[None]:
    """A block that fails on every process if it fails on one, so that none is left waiting."""
    try:
        yield
    except (GographError, OSError) as error:
        gather(str(error))
        raise
    for process, failure in enumerate(gather(None)):
        if failure is not None:
            raise GographError(f"process {process}: {failure}")


def require_same(**parts: Any) -> None:
    """Raise on every process unless all were given the same JSON values."""
    first, *others = gather(parts)
    for process, other in enumerate(others, 1):
        if differing := [name for name in first if other[name] != first[name]]:
            raise GographError(
                f"processes 0 and {process} have different {' and '.join(differing)}; run the same "
                "command, with the same files and programs, on every host"
            )


def on_first(action: Callable[[], T]) -> T:
    """Run `action` on the first process alone. All get its JSON result, or its error."""
    with together():
        result = action() if is_first() else None
    shared: T = gather(result)[0]
    return shared


def share_work(
    items: Iterable[T],
    work: Callable[[list[T]], bytes],
    collect: Callable[[bytes], object],
    at_once: int,
) -> None:
    """Divide a stream of items among the processes, and give the first the results in order.

    Only results are sent, so the hosts need no shared disk, and memory does not grow with the
    stream. The same items and number of processes always give the same division, so after a kill
    each process finds its own finished work in its cache.

    Args:
        items: The same on every process.
        work: Computes the result of some consecutive items.
        collect: Takes each result, on the first process alone.
        at_once: The most items that one call of `work` gets.
    """
    stream, count, own = iter(items), process_count(), _process_index()
    while True:
        with together():
            block = list(islice(stream, at_once * count))
            cuts = [len(block) * process // count for process in range(count + 1)]
            part = block[cuts[own] : cuts[own + 1]]
            result = work(part) if part else b""
        if not block:
            return
        for source in range(count):
            if cuts[source] < cuts[source + 1]:
                received = _sent_by(source, result)
                with together():
                    if is_first():
                        collect(received)


def _sent_by(source: int, data: bytes) -> bytes:
    """Process `source`'s data, on the first process."""
    if source == 0:
        return data
    size = gather(len(data))[source]
    is_source = jax.process_index() == source
    padded = _padded(data if is_source else b"", size)
    with _communicating():
        sent = np.asarray(multihost_utils.broadcast_one_to_all(padded, is_source), np.uint8)
    return sent[:size].tobytes()
