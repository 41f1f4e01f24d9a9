"""The benchmark suite, on whatever accelerator is present, in under 8 minutes.

python -m benchmarks [--out results]

It leaves out what takes long or needs other programs or data; each of those has its own script.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import ROOT

SUITE = {
    "epoch": ["--k", "5", "30"],
    "ensemble": [],
    "inference": [],
    "sequence": ["--work", "training"],
    "evaluate": ["--in_memory"],
    "embed": [],
    "scaling": [],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results"))
    out, began = parser.parse_args().out.resolve(), time.perf_counter()
    for name, arguments in SUITE.items():
        command = ["-m", f"benchmarks.{name}", *arguments, "--out", out / f"{name}.json"]
        subprocess.run([sys.executable, *command], cwd=ROOT, check=True)
        print(f"{name} done at {time.perf_counter() - began:.0f} s", flush=True)


main()
