"""The timed work of `benchmarks.sequence`: training steps and prediction, by each contender."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from benchmarks.harness import Figures
from gograph.core.arrays import Ints
from gograph.data.store import load_dataset
from gograph.methods.config import load_config
from gograph.methods.sequence.batches import derive
from gograph.ops import runtime
from gograph.ops.mesh import data_mesh
from gograph.ops.packing import PAD, encode
from gograph.training.job import Optimizer
from gograph.training.step import DeviceLabels, TrainState, train_steps
from gograph.workflows.demo import demo_dataset

BUCKET = 32  # the bucketed baseline pads a batch to the next multiple of this


class Workload:
    """A preset with fresh weights, on a dataset's training proteins."""

    def __init__(self, data: str | None, preset: str, aspect: str) -> None:
        runtime.start()
        dataset = load_dataset(data or demo_dataset())
        self.method: Any = load_config(preset)
        self.proteins = dataset.proteins
        self.problem = self.method.problem(dataset.tasks[aspect], dataset.proteins)
        self.labels = self.problem.task.train.matrix[:, self.problem.terms]
        self.lengths = (self.problem.data.letters != PAD).sum(1)
        self.objective = self.problem.objective(self.method.batch_size)
        initial = jax.jit(self.objective.init)(jax.random.key(0), self.problem.data)
        self.variables = jax.device_get(initial)

    def shuffled(self, count: int) -> Ints:
        """[count, batch] examples, drawn at random."""
        return np.random.default_rng(0).choice(len(self.lengths), (count, self.method.batch_size))

    def bucketed(self, count: int) -> Ints:
        """[count, batch] evenly spaced batches of a whole epoch that is sorted by length."""
        size = self.method.batch_size
        starts = ((np.arange(count) + 0.5) / count * (len(self.lengths) - size)).astype(int)
        return np.argsort(self.lengths)[starts[:, None] + np.arange(size)]

    def time(self, run: Callable[[], object], batches: Ints, warm: Callable[[], object]) -> Figures:
        began = time.perf_counter()
        warm()
        warmed = time.perf_counter()
        run()
        return {
            "batch_ms": (time.perf_counter() - warmed) / len(batches) * 1e3,
            "warm_up_seconds": warmed - began,
            "batches": len(batches),
            "mean_length": float(self.lengths[batches].mean()),
            "terms": len(self.problem.terms),
        }


def gograph_training(count: int, **job: Any) -> Figures:
    work = Workload(**job)
    mesh, optimizer = data_mesh(jax.devices()[:1]), Optimizer(work.method.learning_rate, count)
    batches, key = work.shuffled(count).astype(np.int32), jax.random.key(0)
    state, *inputs = jax.device_put(
        (TrainState.of(work.variables, optimizer), work.problem.data, DeviceLabels.of(work.labels)),
        jax.NamedSharding(mesh, jax.P()),
    )

    def train(stop: int) -> float:
        nonlocal state
        state, loss = train_steps(
            work.objective, optimizer, mesh, state, *inputs, batches, stop, key
        )
        return float(loss)

    return work.time(partial(train, 1 + count), batches, partial(train, 1))


def gograph_prediction(count: int, **job: Any) -> Figures:
    work = Workload(**job)
    ready = work.variables | derive(work.objective.model, work.variables, work.problem.data.graph)
    state = {"terms": work.problem.terms, "models": {"0": jax.device_get(ready)}}
    task, size = work.problem.task, work.method.batch_size
    count = min(count, len(task.train) // size)  # a protein given twice is scored once
    examples = np.random.default_rng(0).permutation(len(task.train))[: count * size]

    def predict(examples: Ints) -> object:
        return work.method.predict(state, task, work.proteins, task.train.rows[examples]).dense()

    batches = examples.reshape(count, size)
    return work.time(partial(predict, examples), batches, partial(predict, examples[:1]))


def pytorch(count: int, training: bool, bucketed: bool, compiled: bool, **job: Any) -> Figures:
    """Training keeps its data on the device. Prediction goes from text to scores on the host."""
    import torch

    from benchmarks.torch_sequence import baseline

    work = Workload(**job)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cuda.matmul.allow_tf32 = True  # as JAX does
    model = baseline(work.method, work.problem, work.variables, device).train(training)
    optimizer = torch.optim.Adam(model.parameters(), work.method.learning_rate, fused=True)
    forward = torch.compile(model, dynamic=bucketed) if compiled else model
    batches = work.bucketed(count) if bucketed else work.shuffled(count)
    lengths = np.full(count, work.method.max_length)
    if bucketed:
        lengths = np.minimum(-(-work.lengths[batches].max(1) // BUCKET) * BUCKET, lengths)
    letters = torch.tensor(work.problem.data.letters, device=device)
    labels = torch.tensor(work.labels.toarray(), device=device)
    examples = torch.tensor(batches, device=device)

    def train(step: int) -> torch.Tensor:
        logits = forward(letters[examples[step], : lengths[step]])
        targets = labels[examples[step]].float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    @torch.no_grad()
    def predict(step: int) -> torch.Tensor:
        rows = work.problem.task.train.rows[batches[step]]
        batch = encode(work.proteins.sequences, rows, lengths[step])
        return forward(torch.tensor(batch, device=device)).sigmoid_()

    def run(steps: Ints) -> object:
        return torch.stack([(train if training else predict)(step) for step in steps]).cpu()

    # Each shape is met once beforehand, the longest first so that memory is allocated only once.
    shapes = np.unique(lengths, return_index=True)[1][::-1]
    return work.time(partial(run, np.arange(count)), batches, partial(run, shapes))
