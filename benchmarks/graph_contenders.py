"""DeepGraphGO's training step and whole-network inference, timed in gograph and in PyTorch."""

import math
import time
from typing import Any

import jax
import numpy as np

from benchmarks.harness import Figures
from gograph.core.arrays import Ints
from gograph.data.store import load_dataset
from gograph.methods.deepgraphgo.batches import trials
from gograph.methods.deepgraphgo.method import DeepGraphGO
from gograph.ops.mesh import data_mesh, replicated
from gograph.training.job import Optimizer
from gograph.training.step import DeviceLabels, TrainState, train_steps

WARM_UP = 5  # steps


class Setup:
    """What both contenders start from: one method, one problem, one order of batches."""

    def __init__(self, data: str, aspect: str, settings: dict[str, Any]) -> None:
        dataset = load_dataset(data)
        self.method, self.proteins = DeepGraphGO(**settings), dataset.proteins
        self.problem = self.method.problem(dataset.tasks[aspect], self.proteins)
        self.train = self.problem.task.train
        self.labels = self.train.matrix[:, self.problem.terms]
        self.epoch_steps = math.ceil(len(self.train) / self.method.batch_size)
        self.nodes = np.flatnonzero(self.proteins.network.present)

    def batches(self, steps: int) -> Ints:
        rng, size = np.random.default_rng(0), self.method.batch_size
        return np.int32([rng.choice(len(self.train), size, replace=False) for _ in range(steps)])

    def torch_trainer(self, compiled: bool = False) -> Any:
        from benchmarks.torch_deepgraphgo import TorchTrainer

        graph = self.method.graph(self.proteins)
        trainer = TorchTrainer(self.method, graph, self.train.rows, self.labels)
        if compiled:
            trainer.model.compile(dynamic=True)
        return trainer

    def times(self, seconds: float, steps: int) -> Figures:
        step = seconds / steps
        return {"step_ms": step * 1e3, "epoch_seconds": step * self.epoch_steps}


def floor_bytes(parameters: int, width: int, nodes: float, entries: float) -> float:
    """The memory traffic of a float32 step with no cache to help.

    Plain AdamW reads four arrays and writes three, and the gradient is written once before it. Each
    entry of a sparse product reads a row, forwards and again backwards. The outermost nodes'
    vectors are written and read once in each direction.
    """
    return 4 * (8 * parameters + width * (2 * entries + 4 * nodes))


def gograph_step(data: str, aspect: str, settings: dict[str, Any], steps: int) -> Figures:
    setup = Setup(data, aspect, settings)
    method, mesh, key = setup.method, data_mesh(jax.devices()[:1]), jax.random.key(0)
    objective = setup.problem.objective(method.batch_size)
    optimizer = Optimizer(method.learning_rate, steps, method.weight_decay)
    inputs = (setup.problem.data, DeviceLabels.of(setup.labels), setup.batches(WARM_UP + steps))
    inputs = jax.device_put(inputs, replicated(mesh))

    began = time.perf_counter()
    state = jax.jit(lambda data: TrainState.of(objective.init(key, data), optimizer))(inputs[0])
    run = train_steps.lower(objective, optimizer, mesh, state, *inputs, 0, key).compile()
    compile_seconds = time.perf_counter() - began
    state, _ = jax.block_until_ready(run(optimizer, state, *inputs, WARM_UP, key))
    began = time.perf_counter()
    state, loss = jax.block_until_ready(run(optimizer, state, *inputs, WARM_UP + steps, key))
    seconds = time.perf_counter() - began
    if state.step != WARM_UP + steps or not np.isfinite(loss):
        raise RuntimeError(f"stopped at step {state.step} with loss {loss}")

    graph, hops = method.graph(setup.proteins), method.layers
    tried = trials(graph, setup.train.rows, method.batch_size, hops)
    sizes = np.mean([trial.sizes for trial in tried], axis=0)
    parameters = sum(leaf.size for leaf in jax.tree.leaves(state.variables))
    memory = mesh.devices[0].memory_stats()
    return setup.times(seconds, steps) | {
        "compile_seconds": compile_seconds,
        "nodes": sizes[:hops].tolist(),
        "padding_waste": 1 - sizes[hops - 1] / objective.budget.nodes[-1],
        "floor_bytes": floor_bytes(parameters, method.width, sizes[hops - 1], sizes[hops:].sum()),
        "device_peak_gb": memory and memory["peak_bytes_in_use"] / 1e9,
    }


def torch_step(
    data: str, aspect: str, settings: dict[str, Any], steps: int, compiled: bool = False
) -> Figures:
    import torch

    setup = Setup(data, aspect, settings)
    trainer = setup.torch_trainer(compiled)
    batches = torch.tensor(setup.batches(WARM_UP + steps), device=trainer.device).long()
    trainer.train(batches[:WARM_UP])
    began = time.perf_counter()
    trainer.train(batches[WARM_UP:])
    return setup.times(time.perf_counter() - began, steps)


def gograph_inference(data: str, aspect: str, settings: dict[str, Any]) -> Figures:
    """Every node's scores from one model, through `Method.predict`; the second time is warm."""
    setup = Setup(data, aspect, settings)
    problem = setup.problem
    objective = problem.objective(setup.method.batch_size)
    variables = jax.jit(objective.init)(jax.random.key(0), problem.data)
    state = jax.block_until_ready({"terms": problem.terms, "models": {"0": variables}})
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        scores = setup.method.predict(state, problem.task, setup.proteins, setup.nodes)
        for _, block in scores.chunks():
            block.block_until_ready()
        seconds.append(time.perf_counter() - began)
        del scores
    return {"first_seconds": seconds[0], "seconds": seconds[1], "terms": len(problem.terms)}


def torch_inference(data: str, aspect: str, settings: dict[str, Any], steps: int) -> Figures:
    """Batch by batch in row order, as the authors do; extrapolated from evenly spaced batches."""
    setup = Setup(data, aspect, settings)
    trainer, size = setup.torch_trainer(), setup.method.batch_size
    starts = np.linspace(0, len(setup.nodes) - size, WARM_UP + steps).astype(int)
    for start in starts[:WARM_UP]:
        trainer.scores(setup.nodes[start : start + size])[0, 0].item()
    began = time.perf_counter()
    for start in starts[WARM_UP:]:
        scores = trainer.scores(setup.nodes[start : start + size])
    scores[0, 0].item()
    return {"seconds": (time.perf_counter() - began) / steps * len(setup.nodes) / size}
