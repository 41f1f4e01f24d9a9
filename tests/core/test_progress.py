from types import SimpleNamespace

from gograph.core import progress as module


def test_the_time_left_leaves_out_the_slow_start(monkeypatch, capsys):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    with module.progress("Working", 100) as advance:
        for seconds in (600, 20):
            clock.now += seconds
            advance(10)
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["Working: 10%", "Working: 20%, about 0:02:40 left"]
