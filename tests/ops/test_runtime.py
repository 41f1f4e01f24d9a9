import os
import subprocess
import sys

import jax
import pytest

from gograph.core.errors import GographError
from gograph.core.progress import console
from gograph.ops import runtime
from gograph.training import distributed

PROGRAM = """
import jax, numpy
from gograph.ops import runtime
runtime.start()
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
for _ in range(2):
    jax.clear_caches()
    hits.clear()
    print(jax.jit(lambda x: x * 2)(numpy.int32(2)), sum(hits))
"""


def test_compiled_programs_are_kept(tmp_path):
    environment = os.environ | {"GOGRAPH_CACHE": str(tmp_path), "JAX_PLATFORMS": "cpu"}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )
    assert (done.stdout.splitlines(), done.stderr) == (["4 0", "4 1"], "")
    runtime.trim_cache(tmp_path / "compiled", 0)
    assert not list((tmp_path / "compiled").iterdir())


def test_the_cache_keeps_the_programs_used_last_and_files_that_are_not_its_own(tmp_path):
    for name, read, written in (
        ("a-cache", 9, 1),
        ("b-cache", 2, 2),
        ("c-cache", 3, 3),
        ("d", 0, 0),
    ):
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (read, written))
    runtime.trim_cache(tmp_path, 250)
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["a-cache", "c-cache", "d"]


@pytest.mark.parametrize(
    ("flags", "detection", "bound"),
    [
        (("127.0.0.1:9", 2, 1, None), "deactivate", "127.0.0.1:9"),
        (("node1:9", 2, 1, None), "deactivate", None),
        ((None, None, None, "slurm"), "slurm", None),
        ((None, None, None, "tpu"), None, None),
    ],
)
def test_clusters_are_looked_for_only_when_asked(monkeypatch, flags, detection, bound):
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **named: calls.append(named))
    monkeypatch.setenv("SLURM_STEP_NODELIST", "localhost")
    monkeypatch.setattr(console, "quiet", False)
    distributed.join(None, None, None, None)
    distributed.join(*flags)
    assert calls == [{"cluster_detection_method": detection, "coordinator_bind_address": bound}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("127.0.0.1:9", None, None, None), "--processes"),
        (("127.0.0.1", 2, 0, None), "HOST:PORT"),
        ((None, None, None, "slrum"), "did you mean 'slurm'"),
    ],
)
def test_incomplete_flags_are_refused(flags, message):
    with pytest.raises(GographError, match=message):
        distributed.join(*flags)
