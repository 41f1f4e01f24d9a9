"""gograph, its PyTorch baseline and a plain padded implementation are the same models."""

from functools import partial

import jax
import numpy as np
import pytest
import torch
from jax.sharding import PartitionSpec as P
from torch.nn import functional

from benchmarks.torch_sequence import baseline
from gograph.methods.sequence.batches import derive
from gograph.methods.sequence.deepgoa import DeepGOA
from gograph.methods.sequence.deepgocnn import DeepGOCNN
from gograph.ops.mesh import data_mesh
from gograph.ops.packing import PAD
from gograph.training.step import DeviceLabels, gradients

SMALL = {"widths": (3, 10), "filters": 6, "min_proteins": 5, "max_length": 100}
METHODS = [DeepGOA(**SMALL, hidden=12, dimension=8, gcn_width=10, dropout=0), DeepGOCNN(**SMALL)]
EXAMPLES = np.array([5, 0, 17, 30, 8, -1, -1], np.int32)


@partial(jax.jit, static_argnums=0)
def step(objective, variables, data, targets):
    def on_shard(variables, data, targets):
        key = jax.random.key(0)
        batch, _ = objective.sample(data, EXAMPLES, key)
        logits, _ = objective.logits(variables, data, batch, key)
        return logits, *gradients(objective, variables, data, batch, targets, EXAMPLES, key)[1:]

    mesh = data_mesh(jax.devices()[:1])
    sharded = jax.shard_map(on_shard, mesh=mesh, in_specs=P(), out_specs=P(), check_vma=False)
    return sharded(variables, data, targets)


def plain_encoder(self, letters):
    """In the paper's order: convolve, normalise the real residues' responses, then pool."""
    real = letters != PAD
    one_hot = functional.one_hot(letters.long(), PAD + 1)[..., :PAD].float().transpose(1, 2)
    maps = [
        functional.conv1d(functional.pad(one_hot, (0, k.shape[2] - 1)), k) for k in self.kernels
    ]
    residues = torch.cat(maps, 1).transpose(1, 2)[real]
    if self.scale is None:
        residues = residues + self.bias
    else:
        statistics = self.mean, self.variance
        residues = functional.batch_norm(
            residues, *statistics, self.scale, self.bias, self.training
        )
    return torch.stack([own.amax(0) for own in residues.split(real.sum(1).tolist())])


def assert_close(found, expected, tolerance=2e-5):
    found, expected = (np.asarray(torch.as_tensor(x).detach()) for x in (found, expected))
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("plain", [False, True], ids=["baseline", "plain"])
@pytest.mark.parametrize("method", METHODS, ids=["deepgoa", "deepgocnn"])
def test_same_logits_gradients_and_statistics(toy, method, plain, monkeypatch):
    if plain:
        monkeypatch.setattr("benchmarks.torch_sequence.Encoder.forward", plain_encoder)
    problem = method.problem(toy.tasks["mf"], toy.proteins)
    objective, labels = problem.objective(7), problem.task.train.matrix[:, problem.terms]
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(objective.init, jax.random.key(0), problem.data)
    # Normal weights give the batch normalisation scales of both signs.
    variables = jax.tree.map(lambda x: rng.normal(size=x.shape).astype(np.float32) / 3, shapes)
    if "batch_stats" in variables:
        variables["batch_stats"]["cnn"]["variance"] **= 2
    logits, gradient, statistics = jax.tree.map(
        np.array, step(objective, variables, problem.data, DeviceLabels.of(labels))
    )

    real = EXAMPLES[EXAMPLES >= 0]
    letters = torch.tensor(problem.data.letters[real])
    model = baseline(method, problem, variables, "cpu")
    theirs = model(letters)
    assert_close(logits[: len(real)], theirs)

    targets = torch.tensor(labels[real].toarray(), dtype=torch.float32)
    functional.binary_cross_entropy_with_logits(theirs, targets).backward()
    ours = baseline(method, problem, {"params": gradient} | statistics, "cpu")
    for found, expected in zip(ours.parameters(), model.parameters(), strict=True):
        assert_close(found, expected.grad)
    for found, expected in zip(ours.buffers(), model.buffers(), strict=True):
        assert_close(found, expected, 2e-3)  # PyTorch's running variance is the unbiased one

    variables |= derive(objective.model, variables, problem.data.graph)
    inference = jax.jit(objective.model.apply)(variables, letters.numpy(), None)
    assert_close(np.array(inference), baseline(method, problem, variables, "cpu").eval()(letters))
