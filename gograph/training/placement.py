"""Which devices train which model: one batch split over many, or one model on each.

Splitting a batch divides only the work that grows with the batch. Every device still updates
every weight, and the gradient crosses links that are far slower than memory. A step's cost is
therefore counted in bytes, and the plan that ends soonest by that count is taken.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from gograph.device.mesh import AXIS
from gograph.training.job import Job, Schedule
from gograph.training.objective import Tree, Variables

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
    def of(cls, schedule: Schedule) -> "Traffic":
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
    widths = [width for width in range(1, hosts.min() + 1) if not (hosts % width).any()]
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
