"""Sharing the devices among several models, and fitting those side by side."""

import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np

from gograph.core.arrays import Tree
from gograph.core.progress import say
from gograph.ops.mesh import AXIS
from gograph.training import distributed
from gograph.training.job import BatchOrder, Fitted, Job
from gograph.training.loop import Halted, Loop
from gograph.training.objective import Variables

PARALLEL = ("auto", "data", "models")

UPDATE_PASSES = 8  # the gradient is written; AdamW reads four arrays and writes three
ACTIVATION_PASSES = 4  # written and read going forward; a gradient written and read going back
# How many times slower than device memory a link is: an H100's 3,350 GB/s against NVLink's
# 450 GB/s, and against 50 GB/s of InfiniBand.
LINK_SLOWNESS, NETWORK_SLOWNESS = 7.5, 67.0


@dataclass(frozen=True)
class Traffic:
    """Bytes in one training step."""

    weights: int
    activations: int  # that the backward pass keeps, for the whole batch
    gathered: int = 0  # read by the model's own loops, for the whole batch

    @classmethod
    def of(cls, schedule: BatchOrder) -> "Traffic":
        """Counted by tracing the step; nothing is compiled or run."""
        data, size = schedule.problem.data, schedule.share(1)
        objective, key = schedule.problem.objective(size), jax.random.key(0)
        variables = jax.eval_shape(objective.init, key, data)

        def backward(variables: Variables, data: Tree, examples: jax.Array) -> Tree:
            batch, _ = objective.sample(data, examples, key)

            def logits(params: Tree) -> jax.Array:
                return objective.logits(variables | {"params": params}, data, batch, key)[0]

            return jax.vjp(logits, variables["params"])

        trace = jax.make_jaxpr(backward, axis_env=[(AXIS, 1)])
        program = trace(variables, data, np.zeros(size, np.int32)).jaxpr
        kept = {id(var): var.aval for var in program.outvars}
        for var in program.invars:
            kept.pop(id(var), None)
        gathered = objective.gathered_bytes(data, size)
        return cls(_bytes(variables["params"]), _bytes(list(kept.values())), gathered)

    def exchanged(self, devices: int) -> float:
        """What each device sends in a ring all-reduce of the gradient."""
        return 2 * (devices - 1) / devices * self.weights

    def cost(self, devices: int, slowness: float = LINK_SLOWNESS) -> float:
        """A step's time on each of `devices`, as the bytes that memory would move meanwhile."""
        divided = (ACTIVATION_PASSES * self.activations + self.gathered) / devices
        return UPDATE_PASSES * self.weights + divided + slowness * self.exchanged(devices)


def _bytes(shapes: Tree) -> int:
    return sum(shape.size * shape.dtype.itemsize for shape in jax.tree.leaves(shapes))


class Lane(NamedTuple):
    """Devices that train some jobs together, one job after another."""

    devices: tuple[jax.Device, ...]
    jobs: list[int]


def plan(jobs: Sequence[Job], devices: Sequence[jax.Device], parallel: str) -> list[Lane]:
    """One lane of all the devices, or lanes of equal width that each stay within one host."""
    devices = sorted(devices, key=lambda device: device.process_index)
    if len(devices) == 1 or parallel == "data" or (parallel == "auto" and len(jobs) == 1):
        return [Lane(tuple(devices), list(range(len(jobs))))]
    schedules = {job.problem: job.schedule for job in jobs}
    traffic = {problem: Traffic.of(schedule) for problem, schedule in schedules.items()}
    work = [(job.epochs * job.schedule.steps, traffic[job.problem]) for job in jobs]
    return deal(work, devices, parallel)


def deal(work: list[tuple[int, Traffic]], devices: list[jax.Device], parallel: str) -> list[Lane]:
    """The quickest lanes for jobs of so many steps. Each job joins the lane that is free first."""
    hosts = np.unique([device.process_index for device in devices], return_counts=True)[1]
    widths = [width for width in range(1, distributed.min() + 1) if not (hosts % width).any()]
    plans = []
    for width in [1] if parallel == "models" else {*widths, len(devices)}:
        slowness = LINK_SLOWNESS if width in widths else NETWORK_SLOWNESS
        costs = [steps * traffic.cost(width, slowness) for steps, traffic in work]
        lanes = [Lane(tuple(devices[i : i + width]), []) for i in range(0, len(devices), width)]
        ends = np.zeros(len(lanes))
        for job in sorted(range(len(work)), key=lambda job: -costs[job]):
            lanes[ends.argmin()].jobs.append(job)
            ends[ends.argmin()] += costs[job]
        plans.append((ends.max(), width, [lane for lane in lanes if lane.jobs]))
    return min(plans)[-1]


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

    with _halting() as halt, distributed.together(), ThreadPoolExecutor(len(lanes)) as threads:
        others = threads.map(run, lanes[1:])
        run(lanes[0])
        list(others)
    if spread and jax.process_count() > 1:
        for index, job in enumerate(jobs):
            theirs = index not in fitted
            fitted[index] = Fitted(*distributed.share(fitted.get(index)) or ())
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
    if any(distributed.gather(halt.is_set())):
        say("stopped; run the same command to resume")
        raise KeyboardInterrupt if signal.SIGINT in received else SystemExit(128 + signal.SIGTERM)
