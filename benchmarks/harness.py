"""Runs each contender in a process of its own, and reports what they measured."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from rich.console import Console
from rich.table import Table

ROOT = Path(__file__).parent.parent
# Keeps freed memory with the process. PyTorch's CPU steps are much faster for it.
TORCH_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000"}

Figures = dict[str, Any]


def apart(target: str, env: dict[str, str] | None = None, **arguments: Any) -> Figures:
    """Calls "module:function" in a fresh process. Returns its dict, with `peak_gb` added.

    No contender then inherits another's threads, allocator, compiled code or memory peak.
    """
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "result.json"
        command = [sys.executable, "-m", __spec__.name, target, json.dumps(arguments), result]
        subprocess.run(command, cwd=ROOT, env=os.environ | (env or {}), check=True)
        return json.loads(result.read_text())


def peak_gb() -> float:
    """This process's peak resident memory. `getrusage` would count its parent's too."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024e-9


def machine() -> Figures:
    """The device, the library versions, and the memory bandwidth measured on the device."""
    return apart(f"{__spec__.name}:_machine")


def _machine() -> Figures:
    import time

    import jax
    import jax.numpy as jnp

    passes, values = 40, jnp.ones(1 << 26)
    sweep = jax.jit(
        lambda values: jax.lax.fori_loop(0, passes, lambda _, v: v * 1.0001, values),
        donate_argnums=0,
    )
    seconds = []
    for _ in range(5):
        began = time.perf_counter()
        values = sweep(values).block_until_ready()
        seconds.append(time.perf_counter() - began)
    device = jax.devices()[0]
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[0] if model else platform.machine()
    return {
        "platform": device.platform,
        "device": cpu if device.platform == "cpu" else device.device_kind,
        "devices": jax.device_count(),
        "cores": len(os.sched_getaffinity(0)),
        "bytes_a_second": 2 * values.nbytes * passes / min(seconds),
        "versions": {name: version(name) for name in ("jax", "torch")},
    }


def described(machine: Figures) -> str:
    return f"{machine['cores']} CPU cores" if machine["platform"] == "cpu" else machine["device"]


def show(title: str, rows: Sequence[Figures]) -> None:
    table = Table(*(key.replace("_", " ") for key in rows[0]), title=title)
    for row in rows:
        table.add_row(*(f"{v:.3g}" if isinstance(v, float) else str(v) for v in row.values()))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


def save(path: str | Path, figures: Figures) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    function: Callable[..., Figures] = resolve_name(sys.argv[1])
    save(sys.argv[3], function(**json.loads(sys.argv[2])) | {"peak_gb": peak_gb()})
