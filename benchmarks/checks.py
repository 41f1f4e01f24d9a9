"""What checking a model's files adds to `gograph predict`.

    python -m benchmarks.checks RUN --proteins IDS

The arguments after the run go to `gograph predict`. The checks are timed by loading the model with
and without them, and the best of three is taken of everything.
"""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from unittest import mock

from gograph.runs.bundle import load_bundle


def best_seconds(action: Callable[[], object]) -> float:
    return min(timeit.repeat(action, number=1, repeat=3))


def main(run: str, arguments: list[str]) -> None:
    checked = best_seconds(lambda: load_bundle(run))
    with (
        mock.patch("gograph.data.store.verify_checksums"),
        mock.patch("gograph.data.parts.PartReader.check"),
        mock.patch("gograph.formats.tensors._checksum", return_value=mock.ANY),
    ):
        checks = checked - best_seconds(lambda: load_bundle(run))
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "gograph", "predict", "--run", run, *arguments]
        command += ["--out", f"{scratch}/terms.tsv"]
        whole = best_seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"checks {checks:.3f} s of predict's {whole:.2f} s: {checks / (whole - checks):.1%} more")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
