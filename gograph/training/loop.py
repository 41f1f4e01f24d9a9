"""The training loop: fits a model on a group of devices, from wherever it last stopped."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from gograph.core.arrays import Tree
from gograph.core.errors import GographError
from gograph.core.progress import progress, say
from gograph.ops.mesh import AXIS, data_mesh, replicated
from gograph.training import distributed
from gograph.training.adamw import from_optax_layout, in_optax_layout
from gograph.training.checkpoints import Checkpoints
from gograph.training.context import Line
from gograph.training.job import Fitted, Job, Optimizer
from gograph.training.objective import Objective, Variables
from gograph.training.step import DeviceLabels, TrainState, train_steps
from gograph.training.stream import BatchStream
from gograph.training.validation import FMAX, Validator

# Seconds that one call of the compiled steps should last. The loss, signals and the clock are
# checked only between calls, and on a CPU each call starts with cold caches.
SHORTEST_CALL, LONGEST_CALL = 0.1, 4.0
PROFILED_STEPS = 10
# By default checkpoints are a few seconds apart, and more for a larger state, which takes longer
# to write. That keeps their cost to a few per cent.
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


@jax.jit
def _keys(seed: jax.Array) -> tuple[jax.Array, jax.Array]:
    """One key for the initial weights, and one for the steps."""
    first, second = jax.random.split(seed)
    return first, second


def _memory(device: jax.Device) -> int:
    """Bytes. A CPU device reports none, and has the machine's."""
    limit = (device.memory_stats() or {}).get("bytes_limit")
    return int(limit or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))


def _put(tree: Tree, sharding: NamedSharding) -> Tree:
    """`jax.device_put` of arrays that every process has, without its check that they agree."""

    def put(leaf: Any) -> jax.Array:
        array = np.asarray(leaf)
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    return jax.tree.map(put, tree)


def _local(tree: Tree) -> Tree:
    """This process's first copy of replicated arrays."""
    return jax.tree.map(lambda array: array.addressable_data(0), tree)


def _as_stored(state: TrainState) -> TrainState:
    return state._replace(optimizer=in_optax_layout(state.optimizer))


class Loop:
    """Fits one job. If its devices span several processes, each runs it and the first saves it.

    Args:
        halt: Once it is set, the loop saves a checkpoint and raises `Halted`.
        stream: Where to take batches from, if other loops train on the same ones.
    """

    def __init__(
        self,
        job: Job,
        devices: Sequence[jax.Device],
        halt: threading.Event,
        stream: BatchStream | None = None,
    ) -> None:
        self.job, self.context, self.halt, self.stream = job, job.context, halt, stream
        self.mesh = data_mesh(devices)
        self.spans_hosts = len({device.process_index for device in devices}) > 1
        folder = self.context.folder if distributed.is_first() or not self.spans_hosts else None
        self.checkpoints = Checkpoints(folder) if folder else None
        self.objective = job.problem.objective(job.order.share(len(devices)))
        seed = job.order.seed if job.seed is None else job.seed
        self.init_key, self.key = _keys(jax.random.key(seed))
        self.sample_key = _keys(jax.random.key(job.order.seed))[1]
        self.shapes = _initial.eval_shape(
            self.objective, job.optimizer, self.init_key, job.problem.data
        )
        self.at = Position()
        self.steps_per_call = 1  # steps in the next call; set from the speed of the last one
        self.step_seconds = math.inf
        self.compiling: Future[None] | None = None

    def compile_ahead(self, compiler: Executor) -> None:
        """Have `compiler`'s thread compile the step while this one does other work."""
        if not self.spans_hosts:  # hosts have to compile their shared programs in one order
            self.compiling = compiler.submit(self._compile, jax.default_device.value)

    def run(self) -> Generator[None]:
        """Trains, pausing after each call of the compiled steps, and then sets `fitted`."""
        if fitted := self._read(Checkpoints.fitted):
            self.fitted = self._recall(fitted)
            return
        try:
            self._start()
            total = self.job.epochs * self.job.order.steps
            with progress(f"training {self.context.name}".strip(), total) as advance:
                advance(self.at.step)
                while not self._is_done():
                    yield from self._epoch(advance)
        except BaseException:
            if self.checkpoints:
                self.checkpoints.wait()
            raise
        self.fitted = Fitted(self._to_host(self.best), self.at.history)
        with self._together():
            if self.checkpoints:
                self.checkpoints.finish(self.fitted)

    def _inputs(self) -> tuple[Tree, DeviceLabels]:
        problem = self.job.problem
        return problem.data, DeviceLabels.of(problem.task.train.matrix[:, problem.terms])

    def _compile(self, default_device: jax.Device) -> None:
        """Leaves the step in JAX's cache, for arguments like those that `_steps` will pass."""

        def placed(tree: Tree, sharding: NamedSharding) -> Tree:
            shapes = jax.eval_shape(lambda tree: tree, tree)
            return jax.tree.map(lambda shape: shape.update(sharding=sharding), shapes)

        order, everywhere = self.job.order, replicated(self.mesh)
        with jax.default_device(default_device):
            state, data, targets = placed((self.shapes, *self._inputs()), everywhere)
            batches = placed(order.batches(0, self.mesh.size), self._by_example)
            source: Tree = self.sample_key
            if self.stream:
                source = self.stream.shapes(self.objective, self.mesh, data, batches, source)
            fixed = (self.objective, self.job.optimizer, self.mesh)
            inputs = (data, targets, batches, np.int32(0), self.key, np.float32(0), source)
            train_steps.lower(*fixed, state, *inputs).compile()

    @property
    def _by_example(self) -> NamedSharding:
        return NamedSharding(self.mesh, P(None, AXIS))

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
        everywhere, shapes = replicated(self.mesh), self.shapes
        # The state, and a second copy of the weights: those of the best epoch.
        size = sum(a.size * a.dtype.itemsize for a in jax.tree.leaves((shapes, shapes.variables)))
        if size > (memory := _memory(self.mesh.local_devices[0])):
            raise GographError(
                self._named(f"the weights and their optimiser need {size / 1e9:,.0f} GB, and ")
                + f"the device has {memory / 1e9:,.0f}; train a smaller model"
            )
        self.interval = CHECKPOINT_SECONDS + size * CHECKPOINT_SECONDS_A_BYTE
        if self.context.checkpoint_seconds is not None:
            self.interval = self.context.checkpoint_seconds
        self.data, self.targets = _put(self._inputs(), everywhere)
        self.validator = Validator(self.job.problem, self.job.weighted)
        self.best: Variables = {}
        if saved := self._read(Checkpoints.latest):
            self._resume(*saved)
        else:
            with self._timing("compile_seconds"):
                # The host's arrays reuse the trace behind `shapes`, but give a state on one host.
                data = self.data if self.spans_hosts else self.job.problem.data
                state = _initial(self.objective, self.job.optimizer, self.init_key, data)
                self.state = jax.block_until_ready(jax.device_put(state, everywhere))
        self.compiled, self.trace = False, self.context.profile
        self.saved_step, self.saved_time = self.at.step, time.monotonic()

    def _resume(self, arrays: Tree, position: dict[str, Any]) -> None:
        self.at = Position(**position)
        leaves, stored = list(arrays["state"].values()), jax.eval_shape(_as_stored, self.shapes)
        if len(leaves) < len(jax.tree.leaves(stored)):  # version 0.1 stored no `deferred`
            leaves.append(np.int32(0))
        state = jax.tree.unflatten(jax.tree.structure(stored), leaves)
        state = state._replace(optimizer=from_optax_layout(state.optimizer))
        self.state = _put(state, replicated(self.mesh))
        self.best = self._recall((arrays["best"], self.at.history)).variables
        for _ in range(self.at.enlargements):
            self.objective = self.objective.enlarged()
        say(self._named(f"resuming from step {self.at.step:,}"))

    def _is_done(self) -> bool:
        epochs = len(self.at.history)
        return epochs == self.job.epochs or 0 < self.job.patience <= epochs - self.at.best_epoch

    def _epoch(self, advance: Callable[[float], None]) -> Iterator[None]:
        epoch, order = len(self.at.history), self.job.order
        with self._timing("train_seconds"):
            batches = _put(order.batches(epoch, self.mesh.size), self._by_example)
        end = (epoch + 1) * order.steps
        while (before := self.at.step) < end:
            yield
            self._checkpoint_if_due()
            self._train(batches, min(before + self.steps_per_call, end))
            advance(self.at.step - before)
        self._validate()

    def _train(self, batches: jax.Array, stop: int) -> None:
        """One call of the compiled steps, which ends at `stop` or before."""
        with self._timing("train_seconds" if self.compiled else "compile_seconds"):
            if self.compiling and not self.compiling.done():
                self.validator.warm_up(_local(self.state.variables), _local(self.data))
                self.compiling.result()
            source: Tree = self.sample_key
            if self.stream:
                sampling = (self.objective, self.mesh, self.data, batches, self.sample_key)
                source, end = self.stream.window(*sampling, self.at.step)
                stop = min(stop, end)
            if not self.compiled:
                self._steps(batches, self.at.step, source)  # no steps, so that it only compiles
                self.compiled, self.saved_time = True, time.monotonic()
        with contextlib.ExitStack() as stack:
            if self.trace and self.at.step:  # the very first step still pays for fresh memory
                stack.enter_context(jax.profiler.trace(self.trace, create_perfetto_trace=True))
                stop, self.trace = min(stop, self.at.step + PROFILED_STEPS), None
            before, began = self.at.step, time.perf_counter()
            self._steps(batches, stop, source)
            seconds = time.perf_counter() - began
        self.at.train_seconds += seconds
        if not math.isfinite(self.at.loss):
            raise self._diverged("the loss")
        if self.at.step < stop:  # a batch did not fit
            self.objective, self.compiled = self.objective.enlarged(), False
            self.at.enlargements += 1
        else:
            wanted = min(max(self.interval, SHORTEST_CALL), LONGEST_CALL)
            self.step_seconds = seconds / (stop - before)
            self.steps_per_call = math.ceil(wanted / self.step_seconds)

    def _steps(self, batches: jax.Array, stop: int, source: Tree) -> None:
        fixed = (self.objective, self.job.optimizer, self.mesh)
        inputs = (self.data, self.targets, batches, np.int32(stop), self.key)
        self.state, loss = train_steps(
            *fixed, self.state, *inputs, np.float32(self.at.loss), source
        )
        self.at.step, self.at.loss = int(self.state.step), float(loss)

    def _checkpoint_if_due(self) -> None:
        """Save if it is time to, or if asked to stop. All processes take the same decision."""
        due = time.monotonic() - self.saved_time >= self.interval
        if self.context.checkpoint_seconds is None:  # not worth it just before the end
            steps_left = self.job.epochs * self.job.order.steps - self.at.step
            due &= steps_left * self.step_seconds >= self.interval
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
            leaves = jax.tree.leaves(_as_stored(jax.device_get(_local(self.state))))
            state = {f"{index:04d}": leaf for index, leaf in enumerate(leaves)}
            arrays = self._to_host({"state": state, "best": self.best})
            self.checkpoints.save(self.at.step, arrays, asdict(self.at))
        self.saved_step, self.saved_time = self.at.step, time.monotonic()

    def _to_host(self, tree: Tree) -> Tree:
        """Copies, since the next step overwrites the buffers. It refuses arrays that diverged."""
        arrays = jax.tree.map(np.array, tree)
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(arrays)):
            raise self._diverged("a weight")
        return arrays

    def _validate(self) -> None:
        at, began, criterion = self.at, time.perf_counter(), self.validator.criterion
        variables, epoch = _local(self.state.variables), len(at.history) + 1
        figures = self._gather(self.validator.figures(variables, _local(self.data)))[0]
        value = figures[criterion]
        if value is not None and math.isnan(value):
            raise self._diverged("a validation score")
        if value is None or epoch == 1 or value > at.history[at.best_epoch - 1][criterion]:
            self.best, at.best_epoch = jax.device_put(variables, may_alias=False), epoch
        line = {
            "epoch": epoch,
            "steps": self.job.order.steps,
            "devices": self.mesh.size,
            "loss": at.loss / self.job.order.steps,
            **figures,
            "train_seconds": at.train_seconds,
            "compile_seconds": at.compile_seconds,
            "valid_seconds": time.perf_counter() - began,
        }
        at.history.append(line)
        at.loss = at.train_seconds = at.compile_seconds = 0.0
        self.context.record(**line)
        score = "" if value is None else f", validation Fmax {figures[FMAX]:.3f}"
        score += "" if value is None or criterion == FMAX else f", weighted {value:.3f}"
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
