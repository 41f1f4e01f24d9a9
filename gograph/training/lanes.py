"""Fitting several models at once, a thread for each group of devices, and stopping them safely."""

import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import jax

from gograph.core.progress import say
from gograph.device import hosts
from gograph.training.job import Fitted, Job
from gograph.training.loop import Halted, Loop
from gograph.training.objective import Variables
from gograph.training.placement import Lane, plan


def fit_jobs(jobs: Sequence[Job], parallel: str) -> list[Variables]:
    """Each job's variables at its best epoch, on the host of every process."""
    devices = jax.devices() if jax.process_count() > 1 else jobs[0].context.devices
    lanes = plan(jobs, devices, parallel)
    if len(devices) > 1:
        width = len(lanes[0].devices)
        say(f"training {len(lanes)} at a time, each model on {width} of {len(devices)} devices")
    spread = len(lanes[0].devices) < len(devices)
    # A process can hold one profiler trace at a time.
    jobs = [jobs[0], *(replace(j, context=replace(j.context, profile=None)) for j in jobs[1:])]
    fitted: dict[int, Fitted] = {}

    def run(lane: Lane) -> None:
        local = [device for device in lane.devices if device.process_index == jax.process_index()]
        try:
            for index in lane.jobs if local else []:
                with jax.default_device(local[0]):
                    fitted[index] = Loop(jobs[index], lane.devices, halt).run()
        except Halted:
            halt.set()
        except BaseException:
            halt.set()  # so that the other lanes save and stop
            raise

    with _halting() as halt, hosts.together(), ThreadPoolExecutor(len(lanes)) as threads:
        others = threads.map(run, lanes[1:])
        run(lanes[0])
        list(others)
    if spread and jax.process_count() > 1:
        for index, job in enumerate(jobs):
            theirs = index not in fitted
            fitted[index] = Fitted(*hosts.share(fitted.get(index)) or ())
            for line in fitted[index].history if theirs else []:
                job.context.record(**line)
    return [fitted[index].variables for index in range(len(jobs))]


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
    if any(hosts.gather(halt.is_set())):
        say("stopped; run the same command to resume")
        raise KeyboardInterrupt if signal.SIGINT in received else SystemExit(128 + signal.SIGTERM)
