"""What the child processes of the tests do."""

import itertools
import os
import resource
import signal
import sys
import threading
import time
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import gograph
from gograph.cli.main import main
from gograph.core.arrays import strings
from gograph.core.errors import GographError
from gograph.core.evidence import Signatures
from gograph.ops.mesh import AXIS, data_mesh
from gograph.runs.history import History
from gograph.training.job import Optimizer
from gograph.training.step import DeviceLabels, TrainState, presample, train_steps
from tests.toy import toy_dataset
from tests.training.support import assert_trees, tiny


def train(*calls):
    for arguments in calls:
        gograph.train(**arguments)


def refused_under_slurm(message, arguments):
    rank, size = str(arguments.pop("process_id")), str(arguments.pop("processes"))
    os.environ.update(SLURM_JOB_ID="1", SLURM_STEP_NODELIST="localhost", SLURM_NTASKS=size)
    os.environ.update(SLURM_PROCID=rank, SLURM_LOCALID=rank)
    with pytest.raises(GographError, match=message):
        gograph.train(**arguments, cluster="slurm")
    assert (jax.process_count(), jax.process_index()) == (2, int(rank))


def train_until_terminated(epoch, arguments):
    """SIGTERM arrives as a model's epoch ends; at none, for 0."""
    record = History.record

    def signalling(self, line):
        record(self, line)
        if line["epoch"] == epoch:
            os.kill(os.getpid(), signal.SIGTERM)

    History.record = signalling
    gograph.train(**arguments)


def sweep_until_interrupted(arguments):
    """Ctrl-C arrives once two runs, side by side, have each ended an epoch."""
    record, both = History.record, threading.Barrier(2, timeout=60)

    def signalling(self, line):
        record(self, line)
        if both.wait() == 0:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.5)

    History.record = signalling
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    with pytest.raises(KeyboardInterrupt):
        gograph.sweep(**arguments)


def train_until_killed(operations, where, arguments):
    """SIGKILL arrives just before that many operations on files whose path holds `where`."""
    count = itertools.count(1)

    def watch(event, details):
        on_a_file = event in ("open", "os.rename", "os.mkdir", "os.remove", "os.rmdir")
        if on_a_file and where in str(details[0]) and next(count) == operations:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    gograph.train(**arguments)


def command_on_a_full_disk(argv, log):
    """No file can grow past 4 kB, which is less than a checkpoint takes."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 2)
    main(argv)


def one_step_agrees(name):
    """On one device, on four, and under `jax.pmap`; and nearly so in bfloat16.

    The devices' shares hold 4, 4, 1 and 0 examples.
    """
    toy = toy_dataset()
    # With so many more signatures, one CPU device updates their table by rows.
    carried = toy.proteins.signatures.matrix.copy()
    carried.resize(len(toy.proteins), 2000)
    signatures = Signatures(strings(map(str, range(2000))), carried)
    toy = replace(toy, proteins=replace(toy.proteins, signatures=signatures))
    problem = tiny(name).problem(toy.tasks["mf"], toy.proteins)
    labels = problem.task.train.matrix[:, problem.terms]
    examples = np.int32([*range(10, 100, 10), *[-1] * 7])
    optimizer, key = Optimizer(0.01, 1), jax.random.key(1)
    objective = problem.objective(4)
    variables = jax.device_get(jax.jit(objective.init)(key, problem.data))

    def stepped(problem, devices):
        fixed = problem.objective(16 // devices), optimizer, data_mesh(jax.devices()[:devices])
        inputs = problem.data, DeviceLabels.of(labels), examples[None], np.int32(1), key
        state, loss = train_steps(*fixed, TrainState.of(variables, optimizer), *inputs)
        assert state.step == 1
        # Adam's update hides a gradient's scale, but its first moment is a tenth of the gradient.
        gradient = jax.tree.map(lambda pair: 10 * np.real(pair), state.optimizer[0].pairs)
        return loss, gradient, state.variables.get("batch_stats", {})

    def reference(examples, targets, data, params):
        sample_key, model_key = jax.random.split(jax.random.fold_in(key, 0))
        batch, _ = objective.sample(data, examples, sample_key)

        def summed(params):
            logits, new = objective.logits(variables | {"params": params}, data, batch, model_key)
            losses = jnp.logaddexp(0, logits) - targets * logits
            return losses.mean(1) @ (examples >= 0) / 9, new.get("batch_stats", {})

        (loss, statistics), gradient = jax.value_and_grad(summed, has_aux=True)(params)
        return *lax.psum((loss, gradient), AXIS), statistics

    targets = labels.toarray()[examples].reshape(4, 4, -1)
    mapped = jax.pmap(reference, AXIS, in_axes=(0, 0, None, None))(
        examples.reshape(4, 4), targets, problem.data, variables["params"]
    )
    expected = jax.tree.map(lambda copies: copies[0], jax.device_get(mapped))
    assert all(np.abs(leaf).max() > 0 for leaf in jax.tree.leaves(expected))
    assert bool(expected[2]) == (name == "deepgoa")
    for devices in (1, 4):
        assert_trees(stepped(problem, devices), expected, 1e-5)

    if name == "deepgraphgo":  # two steps on one device leave decay deferred; four must apply it

        def continued(state, devices, stop, shared=False):
            objective, mesh = problem.objective(16 // devices), data_mesh(jax.devices()[:devices])
            first, source = np.int32(state.step), None
            if shared:
                source = presample(objective, mesh, 2, problem.data, examples[None], first, key)
            inputs = problem.data, DeviceLabels.of(labels), examples[None], np.int32(stop), key
            state = train_steps(objective, optimizer, mesh, state, *inputs, source=source)[0]
            return jax.device_get(state)

        begun = continued(jax.device_get(TrainState.of(variables, optimizer)), 1, 2)
        alone, split = continued(begun, 1, 4), continued(begun, 4, 4, shared=True)
        assert (begun.deferred, alone.deferred, split.deferred) == (1, 3, 0)
        assert_trees(split.variables, alone.variables, 1e-4)

    coarse = stepped(tiny(name, precision="bfloat16").problem(toy.tasks["mf"], toy.proteins), 4)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(coarse)} == {"float32"}
    assert coarse[0] != expected[0]
    assert_trees(coarse, expected, 0.1)
