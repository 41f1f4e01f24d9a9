"""A sweep of eight learning rates, against eight `gograph train` commands.

    python -m benchmarks.sweep --config deepgraphgo-fast --aspect mf

Every argument goes to both commands. Each side begins with an empty compile cache, which the
`train` commands then share. Homology hits come from the user's cache, if they are there.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RATES = ("0.002", "0.004", "0.007", "0.01", "0.015", "0.02", "0.03", "0.05")


def timed(arguments: list[str], cache: Path) -> tuple[float, int]:
    """The command's seconds, and how many times it compiled or loaded the training step."""
    environment = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_LOG_COMPILES": "1",
    }
    began, command = time.perf_counter(), [sys.executable, "-m", "gograph", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr.splitlines()[-1])
    steps = done.stderr.count("Finished XLA compilation of jit(train_steps)")
    return time.perf_counter() - began, steps


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        flags = ["--vary", f"learning_rate={','.join(RATES)}", "--out", str(folder / "sweep")]
        together, compiled = timed(["sweep", *arguments, *flags], folder / "cache-of-sweep")
        print(f"sweep: {together:.1f} s; compilations of the step: {compiled}", flush=True)
        apart = []
        for rate in RATES:
            flags = ["--set", f"learning_rate={rate}", "--out", str(folder / rate)]
            apart.append(timed(["train", *arguments, *flags], folder / "cache-of-train")[0])
        print(f"eight train commands: {sum(apart):.1f} s, of which the first {apart[0]:.1f} s")
        print(f"the sweep takes {together / sum(apart):.2f} of their time")


if __name__ == "__main__":
    main(sys.argv[1:])
