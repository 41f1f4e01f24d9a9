from collections import namedtuple

import numpy as np
import pytest

from gograph.training.job import BatchOrder
from gograph.training.placement import Traffic, deal
from tests.training.linear import Linear

Device = namedtuple("Device", "process_index id")
MEGABYTE = 10**6
WEIGHTY = Traffic(weights=128 * MEGABYTE, activations=100 * MEGABYTE)
BUSY = Traffic(weights=MEGABYTE, activations=1000 * MEGABYTE)


def devices(hosts, each):
    return [Device(host, host * each + i) for host in range(hosts) for i in range(each)]


@pytest.mark.parametrize(
    ("traffic", "models", "hosts", "parallel", "width"),
    [
        (WEIGHTY, 3, 1, "auto", 1),
        (BUSY, 3, 1, "auto", 4),
        (BUSY, 2, 1, "auto", 2),
        (BUSY, 4, 1, "auto", 1),
        (BUSY, 3, 1, "models", 1),
        (BUSY, 2, 2, "auto", 4),
        (BUSY, 3, 2, "auto", 8),
    ],
)
def test_batches_are_split_only_where_that_ends_sooner(traffic, models, hosts, parallel, width):
    lanes = deal([(100, traffic)] * models, devices(hosts, 4), parallel)
    assert {len(lane.devices) for lane in lanes} == {width}


def test_short_jobs_share_a_device_beside_a_long_one():
    lanes = deal([(10, WEIGHTY), (30, WEIGHTY), (10, WEIGHTY)], devices(1, 2), "auto")
    assert [lane.jobs for lane in lanes] == [[1], [0, 2]]


def test_every_job_is_placed_once_and_no_device_twice():
    rng = np.random.default_rng(0)
    for _ in range(100):
        work = [
            (rng.integers(1, 99), Traffic(*rng.integers(1, 10 ** rng.integers(1, 9, 2))))
            for _ in range(rng.integers(1, 10))
        ]
        visible = devices(*rng.integers(1, 7, 2))
        lanes = deal(work, visible, "auto")
        assert sorted(job for lane in lanes for job in lane.jobs) == list(range(len(work)))
        used = [device for lane in lanes for device in lane.devices]
        assert len(set(used)) == len(used)
        spanning = any(len({d.process_index for d in lane.devices}) > 1 for lane in lanes)
        assert not spanning or [list(lane.devices) for lane in lanes] == [visible]


def test_traffic_counts_the_weights_and_what_the_backward_pass_keeps(toy):
    problem = Linear().problem(toy.tasks["mf"], toy.proteins)
    inputs, terms = 12, len(problem.terms)
    assert Traffic.of(BatchOrder(problem, 10, 0)) == Traffic(
        4 * inputs * terms, 4 * 10 * (inputs + terms)
    )
