"""The one loop: fits a model on a group of devices, from wherever it last stopped."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from gograph import metrics
from gograph.core.arrays import Tree
from gograph.core.errors import GographError
from gograph.core.progress import progress, say
from gograph.ops.mesh import AXIS, data_mesh, replicated
from gograph.training import distributed
from gograph.training.checkpoints import Checkpoints
from gograph.training.context import Line
from gograph.training.job import Fitted, Job, Optimizer
from gograph.training.objective import Objective, Variables
from gograph.training.step import DeviceLabels, TrainState, train_steps

# Seconds that one call of the compiled steps should last. The loss, signals and the clock are
# checked only between calls, and on a CPU each call starts with cold caches.
SHORTEST_CALL, LONGEST_CALL = 0.1, 4.0
PROFILED_STEPS = 10
# Checkpoints are this far apart by default, which keeps their cost to a few per cent.
CHECKPOINT_SECONDS, CHECKPOINT_SECONDS_A_BYTE = 5.0, 1e-7


class Halted(Exception):
    """The loop was asked to stop, and has saved its progress."""


@dataclass
class Position:
    """All that a checkpoint holds besides arrays."""

    step: int = 0
    loss: float = 0.0  # summed over this epoch so far, as are the two times
    train_seconds: float = 0.0
    compile_seconds: float = 0.0
    enlargements: int = 0
    best_epoch: int = 0
    history: list[Line] = field(default_factory=list)


@partial(jax.jit, static_argnums=0)
def _initial(objective: Objective, optimizer: Optimizer, key: jax.Array, data: Tree) -> TrainState:
    return TrainState.of(objective.init(key, data), optimizer)


def _put(tree: Tree, sharding: NamedSharding) -> Tree:
    """Unlike `jax.device_put`, it does not send host arrays round to check that they agree."""

    def put(leaf: Any) -> jax.Array:
        array = np.asarray(leaf)
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    return jax.tree.map(put, tree)


def _local(tree: Tree) -> Tree:
    """This process's first copy of replicated arrays."""
    return jax.tree.map(lambda array: array.addressable_data(0), tree)


class Loop:
    """If the devices span several processes, each runs the loop and the first keeps the files."""

    def __init__(self, job: Job, devices: Sequence[jax.Device], halt: threading.Event) -> None:
        self.job, self.context, self.halt = job, job.context, halt
        self.mesh = data_mesh(devices)
        self.spans_hosts = len({device.process_index for device in devices}) > 1
        folder = self.context.folder if distributed.is_first() or not self.spans_hosts else None
        self.checkpoints = Checkpoints(folder) if folder else None
        self.objective = job.problem.objective(job.order.share(len(devices)))
        self.at = Position()
        self.steps_per_call = 1  # steps in the next call; set from the speed of the last one

    def run(self) -> Fitted:
        if fitted := self._read(Checkpoints.fitted):
            return self._recall(fitted)
        try:
            self._start()
            total = self.job.epochs * self.job.order.steps
            with progress(f"training {self.context.name}".strip(), total) as advance:
                advance(self.at.step)
                while not self._is_done():
                    self._epoch(advance)
        except BaseException:
            if self.checkpoints:
                self.checkpoints.wait()
            raise
        fitted = Fitted(self._to_host(self.best), self.at.history)
        with self._together():
            if self.checkpoints:
                self.checkpoints.finish(fitted)
        return fitted

    def _together(self) -> contextlib.AbstractContextManager[None]:
        return distributed.together() if self.spans_hosts else contextlib.nullcontext()

    def _gather(self, value: Any) -> list[Any]:
        return distributed.gather(value) if self.spans_hosts else [value]

    def _read(self, read: Callable[[Checkpoints], Any]) -> Any:
        """Saved arrays and notes, or None; the same on every process."""
        with self._together():
            found = read(self.checkpoints) if self.checkpoints else None
        return distributed.share(found) if self.spans_hosts else found

    def _recall(self, fitted: Any) -> Fitted:
        variables, history = fitted
        for line in history:
            self.context.replay(self.context.tags | line)
        return Fitted(variables, history)

    def _start(self) -> None:
        problem, everywhere = self.job.problem, replicated(self.mesh)
        labels = problem.task.train.matrix[:, problem.terms]
        self.data, self.targets = _put((problem.data, DeviceLabels.of(labels)), everywhere)
        with self._timing("compile_seconds"):
            init_key, self.key = jax.random.split(jax.random.key(self.job.order.seed))
            state = _initial(self.objective, self.job.optimizer, init_key, self.data)
            self.state = jax.block_until_ready(jax.device_put(state, everywhere))
        self.best: Variables = {}
        if saved := self._read(Checkpoints.latest):
            arrays, position = saved
            self.at = Position(**position)
            leaves = list(arrays["state"].values())
            self.state = _put(jax.tree.unflatten(jax.tree.structure(state), leaves), everywhere)
            self.best = self._recall((arrays["best"], self.at.history)).variables
            for _ in range(self.at.enlargements):
                self.objective = self.objective.enlarged()
            say(self._named(f"resuming from step {self.at.step:,}"))
        size = sum(leaf.nbytes for leaf in jax.tree.leaves((self.state, self.state.variables)))
        self.interval = CHECKPOINT_SECONDS + size * CHECKPOINT_SECONDS_A_BYTE
        if self.context.checkpoint_seconds is not None:
            self.interval = self.context.checkpoint_seconds
        self.compiled, self.trace = False, self.context.profile
        self.saved_step, self.saved_time = self.at.step, time.monotonic()

    def _is_done(self) -> bool:
        epochs = len(self.at.history)
        return epochs == self.job.epochs or 0 < self.job.patience <= epochs - self.at.best_epoch

    def _epoch(self, advance: Callable[[float], None]) -> None:
        epoch, order = len(self.at.history), self.job.order
        with self._timing("train_seconds"):
            by_example = NamedSharding(self.mesh, P(None, AXIS))
            batches = _put(order.batches(epoch, self.mesh.size), by_example)
        end = (epoch + 1) * order.steps
        while (before := self.at.step) < end:
            self._checkpoint_if_due()
            self._train(batches, min(before + self.steps_per_call, end))
            advance(self.at.step - before)
        self._validate()

    def _train(self, batches: jax.Array, stop: int) -> None:
        if not self.compiled:
            with self._timing("compile_seconds"):
                self._steps(batches, self.at.step)
            self.compiled, self.saved_time = True, time.monotonic()
        with contextlib.ExitStack() as stack:
            if self.trace and self.at.step:  # the very first step still pays for fresh memory
                stack.enter_context(jax.profiler.trace(self.trace, create_perfetto_trace=True))
                stop, self.trace = min(stop, self.at.step + PROFILED_STEPS), None
            before, began = self.at.step, time.perf_counter()
            self._steps(batches, stop)
            seconds = time.perf_counter() - began
        self.at.train_seconds += seconds
        if not math.isfinite(self.at.loss):
            raise self._diverged("the loss")
        if self.at.step < stop:
            self.objective, self.compiled = self.objective.enlarged(), False
            self.at.enlargements += 1
        else:
            wanted = min(max(self.interval, SHORTEST_CALL), LONGEST_CALL)
            self.steps_per_call = math.ceil((stop - before) * wanted / seconds)

    def _steps(self, batches: jax.Array, stop: int) -> None:
        fixed = (self.objective, self.job.optimizer, self.mesh)
        inputs = (self.data, self.targets, batches, np.int32(stop), self.key)
        self.state, loss = train_steps(*fixed, self.state, *inputs, np.float32(self.at.loss))
        self.at.step, self.at.loss = int(self.state.step), float(loss)

    def _checkpoint_if_due(self) -> None:
        """Save if it is time to, or if asked to stop. Processes decide as one."""
        due = time.monotonic() - self.saved_time >= self.interval
        halted = self.halt.is_set() or self.context.halt.is_set()
        halts, dues, steps_per_call = zip(
            *self._gather([halted, due, self.steps_per_call]), strict=True
        )
        self.steps_per_call = min(steps_per_call)
        if (any(halts) or any(dues)) and self.at.step > self.saved_step:
            with self._together():
                self._save()
        if any(halts):
            raise Halted

    def _save(self) -> None:
        if self.checkpoints:
            leaves = jax.tree.leaves(_local(self.state))
            state = {f"{index:04d}": leaf for index, leaf in enumerate(leaves)}
            arrays = self._to_host({"state": state, "best": self.best})
            self.checkpoints.save(self.at.step, arrays, asdict(self.at))
        self.saved_step, self.saved_time = self.at.step, time.monotonic()

    def _to_host(self, tree: Tree) -> Tree:
        """Copies, as the next step overwrites the buffers, and only of weights worth keeping."""
        arrays = jax.tree.map(np.array, tree)
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(arrays)):
            raise self._diverged("a weight")
        return arrays

    def _validate(self) -> None:
        at, problem, began = self.at, self.job.problem, time.perf_counter()
        variables, epoch, fmax = _local(self.state.variables), len(at.history) + 1, None
        if len(problem.task.valid):
            scores = problem.validate(variables, _local(self.data))
            fmax = self._gather(float(metrics.fmax(scores, problem.task.valid)))[0]
        if fmax is None or epoch == 1 or fmax > at.history[at.best_epoch - 1]["valid_fmax"]:
            self.best, at.best_epoch = jax.device_put(variables, may_alias=False), epoch
        line = {
            "epoch": epoch,
            "steps": self.job.order.steps,
            "devices": self.mesh.size,
            "loss": at.loss / self.job.order.steps,
            "valid_fmax": fmax,
            "train_seconds": at.train_seconds,
            "compile_seconds": at.compile_seconds,
            "valid_seconds": time.perf_counter() - began,
        }
        at.history.append(line)
        at.loss = at.train_seconds = at.compile_seconds = 0.0
        self.context.record(**line)
        score = "" if fmax is None else f", validation Fmax {fmax:.3f}"
        summary = f"loss {line['loss']:.4g}{score}, {line['train_seconds']:.1f} s"
        say(self._named(f"epoch {epoch}/{self.job.epochs}: {summary}"))

    @contextlib.contextmanager
    def _timing(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        setattr(self.at, name, getattr(self.at, name) + time.perf_counter() - began)

    def _named(self, message: str) -> str:
        return f"{self.context.name}, {message}".lstrip(", ")

    def _diverged(self, what: str) -> GographError:
        return GographError(
            self._named(f"{what} is not finite at step {self.at.step:,}; any earlier checkpoint ")
            + "is kept. Train with a lower learning_rate"
        )
