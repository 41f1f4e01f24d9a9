import os
import signal
import time

import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

import gograph
from gograph.cli.main import main
from gograph.cli.process import mending_compile_cache
from gograph.core.files import replacing


def run_in_place_of_train(monkeypatch, action):
    monkeypatch.setattr(gograph, "train", lambda out: action(), raising=False)
    with pytest.raises(SystemExit) as stop:
        main(["train", "--out", "x"])
    return stop.value.code


def test_sigterm_leaves_no_scratch_files(monkeypatch, tmp_path):
    def write():
        with replacing(tmp_path / "new/out") as draft:
            draft.write_text("half")
            os.kill(os.getpid(), signal.SIGTERM)

    assert run_in_place_of_train(monkeypatch, write) == 143
    assert not list(tmp_path.iterdir())
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_sigterm_that_lands_in_a_finaliser_still_ends_the_command(monkeypatch):
    class Unlucky:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    def work():
        Unlucky()
        time.sleep(30)

    assert run_in_place_of_train(monkeypatch, work) == 143


@pytest.mark.parametrize("zeros", [np.zeros, jax.numpy.zeros])
def test_running_out_of_memory_is_one_line(monkeypatch, capsys, zeros):
    assert run_in_place_of_train(monkeypatch, lambda: np.asarray(zeros((2**30, 2**28)))) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("gograph: out of memory")


@pytest.fixture
def compile_cache(tmp_path):
    settings = {
        "jax_compilation_cache_dir": str(tmp_path),
        "jax_persistent_cache_min_compile_time_secs": 0,
    }
    before = {name: jax.config.values[name] for name in settings}
    for values in (settings, before):
        for name, value in values.items():
            jax.config.update(name, value)
        compilation_cache.reset_cache()
        if values is settings:
            yield tmp_path


@pytest.mark.filterwarnings("always")
def test_a_compiled_program_that_was_cut_short_is_replaced_quietly(compile_cache, recwarn):
    def double():
        return jax.jit(lambda x: x * 2)(np.int32(2))

    double()
    (entry,) = compile_cache.glob("*-cache")
    entry.write_bytes(entry.read_bytes()[:50])
    with mending_compile_cache():
        assert double() == 4
    assert entry.stat().st_size > 50 and not recwarn
