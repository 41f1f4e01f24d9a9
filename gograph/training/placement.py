"""Sharing the devices among several models, and fitting those side by side."""

import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from gograph.core.progress import say
from gograph.training import distributed
from gograph.training.job import BatchOrder, Fitted, Job
from gograph.training.loop import Halted, Loop
from gograph.training.objective import Variables
from gograph.training.stream import BatchStream

PARALLEL = ("auto", "data", "models")


class DeviceGroup(NamedTuple):
    """Devices that train some jobs together, one job after another."""

    devices: tuple[jax.Device, ...]
    jobs: list[int]


def plan(steps: Sequence[int], devices: Sequence[jax.Device], parallel: str) -> list[DeviceGroup]:
    """Places jobs of so many steps: one on each device, or each in turn on all the devices.

    Splitting a batch divides only the work that grows with the batch, while every device still
    updates every weight. So "auto" gives each device its own model if there are enough models.
    """
    devices = sorted(devices, key=lambda device: device.process_index)
    if (
        parallel == "data"
        or len(devices) == 1
        or (parallel == "auto" and len(steps) < len(devices))
    ):
        return [DeviceGroup(tuple(devices), list(range(len(steps))))]
    groups, busy = [DeviceGroup((device,), []) for device in devices], np.zeros(len(devices))
    for job in sorted(range(len(steps)), key=lambda job: -steps[job]):
        groups[busy.argmin()].jobs.append(job)
        busy[busy.argmin()] += steps[job]
    return [group for group in groups if group.jobs]


def fit_jobs(jobs: Sequence[Job], parallel: str) -> list[Variables]:
    """Each job's variables at its best epoch, on the host of every process."""
    devices = jax.devices() if jax.process_count() > 1 else jobs[0].context.devices
    groups = plan([job.epochs * job.order.steps for job in jobs], devices, parallel)
    if len(devices) > 1:
        width = len(groups[0].devices)
        say(f"training {len(groups)} at a time, each model on {width} of {len(devices)} devices")
    spread = len(groups[0].devices) < len(devices)
    # A process can hold one profiler trace at a time.
    jobs = [jobs[0], *(replace(j, context=replace(j.context, profile=None)) for j in jobs[1:])]
    fitted: dict[int, Fitted] = {}

    def run(group: DeviceGroup) -> None:
        local = [device for device in group.devices if device.process_index == jax.process_index()]
        try:
            if local:
                # JAX traces everything again under a default device, so one alone is not named.
                several = jax.local_device_count() > 1
                with jax.default_device(local[0]) if several else nullcontext():
                    own = {index: jobs[index] for index in group.jobs}
                    fitted.update(_fit_in_turn(own, group.devices, halt))
        except Halted:
            halt.set()
        except BaseException:
            halt.set()  # so that the other groups save and stop
            raise

    with _halting() as halt, distributed.together(), ThreadPoolExecutor(len(groups)) as threads:
        others = threads.map(run, groups[1:])
        run(groups[0])
        list(others)
    # Where processes trained different models, each now sends its own to the others.
    if spread and jax.process_count() > 1:
        for index, job in enumerate(jobs):
            theirs = index not in fitted
            fitted[index] = Fitted(*distributed.share(fitted.get(index)) or ())
            for line in fitted[index].history if theirs else []:
                job.context.record(**line)
    return [fitted[index].variables for index in range(len(jobs))]


def _fit_in_turn(
    jobs: dict[int, Job], devices: Sequence[jax.Device], halt: threading.Event
) -> dict[int, Fitted]:
    """Fits jobs on one group of devices, compiling the later ones while the earlier ones train."""
    by_order: dict[BatchOrder, list[int]] = {}
    for index, job in jobs.items():
        by_order.setdefault(job.order, []).append(index)
    fitted: dict[int, Fitted] = {}
    waiting, compiler = [], ThreadPoolExecutor(1)
    try:
        for order, indices in by_order.items():
            stream = BatchStream(order.steps) if len(indices) > 1 else None
            waiting.append({i: Loop(jobs[i], devices, halt, stream) for i in indices})
            for loop in waiting[-1].values():
                loop.compile_ahead(compiler)
        while waiting:
            loops = waiting.pop(0)  # dropping a finished loop frees its state on the device
            _run_in_step(list(loops.values()))
            fitted |= {index: loop.fitted for index, loop in loops.items()}
    finally:
        compiler.shutdown(cancel_futures=True)
    return fitted


def _run_in_step(loops: Sequence[Loop]) -> None:
    """Always advances the loop that is furthest behind, so that all need the same batches."""
    halted = False
    with ExitStack() as stack:
        running = {loop: stack.enter_context(closing(loop.run())) for loop in loops}
        while running:
            loop = min(running, key=lambda loop: loop.at.step)
            try:
                next(running[loop])
            except (StopIteration, Halted) as ending:
                halted |= isinstance(ending, Halted)  # the others still have to save
                del running[loop]
    if halted:
        raise Halted


@contextmanager
def _halting() -> Iterator[threading.Event]:
    """An event that SIGTERM or Ctrl-C sets. The signal takes effect once the block has ended."""
    halt = threading.Event()
    received: list[int] = []

    def handle(number: int, frame: Any) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)
        halt.set()

    in_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGTERM, signal.SIGINT] if in_main else []
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield halt
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if any(distributed.gather(halt.is_set())):
        say("stopped; run the same command to resume")
        raise KeyboardInterrupt if signal.SIGINT in received else SystemExit(128 + signal.SIGTERM)
