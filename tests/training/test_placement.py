from collections import namedtuple

import numpy as np
import pytest

from gograph.training.placement import plan

Device = namedtuple("Device", "process_index id")


def devices(hosts, each):
    return [Device(host, host * each + i) for host in range(hosts) for i in range(each)]


@pytest.mark.parametrize(
    ("models", "parallel", "width"),
    [(3, "auto", 4), (4, "auto", 1), (9, "auto", 1), (3, "models", 1), (9, "data", 4)],
)
def test_batches_are_split_unless_every_device_can_have_a_model(models, parallel, width):
    groups = plan([100] * models, devices(2, 2), parallel)
    assert {len(group.devices) for group in groups} == {width}


def test_short_jobs_share_a_device_beside_a_long_one():
    assert [group.jobs for group in plan([10, 30, 10], devices(1, 2), "auto")] == [[1], [0, 2]]


def test_every_job_is_placed_once_and_no_device_twice():
    rng = np.random.default_rng(0)
    for _ in range(100):
        steps = rng.integers(1, 99, rng.integers(1, 10))
        groups = plan(steps, devices(*rng.integers(1, 4, 2)), "auto")
        assert sorted(job for group in groups for job in group.jobs) == list(range(len(steps)))
        used = [device for group in groups for device in group.devices]
        assert len(set(used)) == len(used)
