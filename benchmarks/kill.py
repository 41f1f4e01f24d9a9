"""Does `gograph train`, killed at random moments, end with the unbroken run's weights?

    python -m benchmarks.kill --config demo --aspect mf --set epochs=20

Every argument goes to `gograph train`. Half of the kills come at a random time after the command
starts; the others wait on from there until a checkpoint is being written.
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

from gograph.runs.run import open_run

KILLS = 20
SAVING = "*orbax-checkpoint-tmp*"


def start(out: Path, arguments: list[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "gograph", "train", "--out", str(out), *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def drafts(out: Path) -> set[tuple[Path, int]]:
    """Checkpoints that were begun but not committed."""
    try:
        return {(path, path.stat().st_mtime_ns) for path in out.rglob(SAVING)}
    except FileNotFoundError:
        return drafts(out)


def main(arguments: list[str]) -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        unbroken, killed = Path(scratch, "unbroken"), Path(scratch, "killed")
        if start(unbroken, arguments).wait():
            sys.exit("`gograph train` fails with these arguments; run it alone to see why")
        history = open_run(unbroken).history
        share = sum(line["train_seconds"] for line in history) / KILLS
        arguments = [*arguments, f"--checkpoint_seconds={share / 4}"]
        kills, while_saving, first_save = 0, 0, None
        while kills < KILLS:
            old, process, began = drafts(killed), start(killed, arguments), time.monotonic()
            if first_save:
                time.sleep(rng.uniform(0, first_save + share))
            while kills % 2 == 0 and process.poll() is None and not drafts(killed) - old:
                time.sleep(0.002)
            first_save = first_save or time.monotonic() - began
            process.kill()
            if process.wait() != -signal.SIGKILL:
                sys.exit(f"the run ended after {kills} kills, with status {process.returncode}")
            kills, while_saving = kills + 1, while_saving + bool(drafts(killed) - old)
        done = len((killed / "history.jsonl").read_text().splitlines())
        if start(killed, arguments).wait():
            sys.exit("the killed run did not resume")
        runs = open_run(unbroken), open_run(killed)
        weights = [jax.tree.leaves([m.state for m in run.bundle.models.values()]) for run in runs]
        gap = max(np.abs(one - other).max() for one, other in zip(*weights, strict=True))
        print(f"{kills} kills, {while_saving} during a save, over the first {done} epochs")
        print(f"history lines: {len(runs[1].history)} against {len(history)} unbroken")
        print(f"largest difference in a weight: {gap:g}")


if __name__ == "__main__":
    main(sys.argv[1:])
