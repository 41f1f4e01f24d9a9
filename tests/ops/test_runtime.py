import os
import subprocess
import sys

import jax
import pytest

from gograph.core.errors import GographError
from gograph.core.progress import console
from gograph.training import distributed

PROGRAM = """
import pathlib, jax, numpy
from gograph.ops import runtime
runtime.start()
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
for damaged in (False, False, True, False):
    for entry in pathlib.Path(jax.config.jax_compilation_cache_dir).iterdir() if damaged else ():
        entry.write_bytes(entry.read_bytes()[:50])
    jax.clear_caches()
    hits.clear()
    print(jax.jit(lambda x: x * 2)(numpy.int32(2)), sum(hits))
"""


def test_compiled_programs_are_kept_and_one_cut_short_is_replaced_quietly(tmp_path):
    environment = os.environ | {"GOGRAPH_CACHE": str(tmp_path), "JAX_PLATFORMS": "cpu"}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )
    assert (done.stdout.splitlines(), done.stderr) == (["4 0", "4 1", "4 0", "4 1"], "")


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
