"""Peak memory and time of the whole `predict --fasta` command as the file grows.

python -m benchmarks.sequence_memory [--data DATASET] [--sequences 20000 200000]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import Figures
from benchmarks.sequence import dataset_folder
from gograph.data.store import load_dataset


def write_fasta(path: Path, data: str, count: int) -> None:
    """The dataset's sequences, drawn at random and shuffled so that each is new."""
    sequences, rng = load_dataset(data).proteins.sequences, np.random.default_rng(0)
    with path.open("wb") as file:
        for number, row in enumerate(rng.choice(np.flatnonzero(sequences.present), count)):
            residues = rng.permutation(np.frombuffer(sequences[row], np.uint8))
            file.write(b">Q%d\n%s\n" % (number, residues.tobytes()))


def command(name: str, **arguments: object) -> Figures:
    began = time.perf_counter()
    import gograph

    getattr(gograph, name)(**arguments)
    return {"seconds": time.perf_counter() - began}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a dataset; by default the demo's human proteins")
    parser.add_argument("--sequences", nargs="+", type=int, default=[20_000, 200_000])
    parser.add_argument("--out", default="results/sequence_memory.json")
    options = parser.parse_args(argv)
    data, target, rows = dataset_folder(options.data), f"{__spec__.name}:command", []
    with tempfile.TemporaryDirectory() as folder:
        run, fasta, out = (f"{folder}/{name}" for name in ("run", "new.fasta", "new.tsv"))
        harness.apart(
            target, name="train", out=run, data=data, config="deepgoa", aspect="mf", set="epochs=1"
        )
        for count in options.sequences:
            write_fasta(Path(fasta), data, count)
            figures = harness.apart(target, name="predict", run=run, fasta=fasta, out=out)
            rows.append({"sequences": count} | figures)
    harness.show("gograph predict --fasta with deepgoa, MF", rows)
    harness.save(options.out, {"results": rows, "machine": harness.machine()})


if __name__ == "__main__":
    main()
