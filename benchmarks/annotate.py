"""How long `gograph predict --fasta` takes on a proteome, and how much memory it needs.

The proteome is synthetic: each sequence is one of the model's own with a tenth of its residues
changed, and has that protein's signatures, its vector, and hits that start with it. Hits and
vectors are given as files, so the time is all that lies outside DIAMOND and embedding, start-up
and the reading of those files included.

    python -m benchmarks.annotate --run RUN... --sequences 20000 200000
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import gograph
from benchmarks import harness
from gograph.core.arrays import Ints
from gograph.core.evidence import AMINO_ACIDS
from gograph.core.proteins import Proteins
from gograph.formats.embeddings import write_embeddings
from gograph.formats.lines import output, spelled, texts, write_rows
from gograph.runs.builtin import builtin_folder
from gograph.runs.bundle import Bundle, load_bundle

HITS = 60  # a query: about twice as many as five-species proteins have
QUERIES_AT_ONCE = 10_000


def write_proteome(bundle: Bundle, size: int, folder: Path) -> dict[str, str]:
    """The flags of `predict` for a seeded proteome, with only the files that the model reads."""
    proteins, rng = bundle.proteins, np.random.default_rng(0)
    sequenced = np.flatnonzero(proteins.sequences.present)
    templates, names = rng.choice(sequenced, size), [f"gene{i}" for i in range(size)]
    flags = {"fasta": folder / "proteome.fasta"}
    with flags["fasta"].open("wb") as file:
        alphabet = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)
        for name, row in zip(names, templates, strict=True):
            letters = np.frombuffer(proteins.sequences[row], np.uint8).copy()
            changed = rng.integers(len(letters), size=len(letters) // 10)
            letters[changed] = alphabet[rng.integers(len(alphabet), size=len(changed))]
            file.write(b">%s\n%s\n" % (name.encode(), letters.tobytes()))
    if proteins.signatures:
        flags["features"] = folder / "signatures.tsv"
        queries, columns = proteins.signatures.matrix[templates].nonzero()
        with output(flags["features"]) as stream:
            signatures = texts(proteins.signatures.names).take(columns)
            write_rows(stream, texts(names).take(queries), signatures)
    if proteins.embeddings:
        flags["embeddings"] = folder / "vectors.safetensors"
        vectors = proteins.embeddings.vectors[templates]
        lacking = ~proteins.embeddings.present[templates]  # as all are in the built-in model
        vectors[lacking] = rng.normal(0, 0.1, (lacking.sum(), vectors.shape[1]))
        write_embeddings(flags["embeddings"], names, vectors, proteins.embeddings.model)
    if bundle.method.needs & {"hits", "network"}:
        flags["hits"] = folder / "hits.tsv"
        targets = np.column_stack([templates, rng.choice(sequenced, (size, HITS - 1))])
        _write_hits(flags["hits"], names, targets, proteins)
    return {flag: str(path) for flag, path in flags.items()}


def _write_hits(path: Path, names: list[str], targets: Ints, proteins: Proteins) -> None:
    queries, ids = texts(names), texts(proteins.ids)
    with output(path) as stream:
        for start in range(0, len(names), QUERIES_AT_ONCE):
            part = targets[start : start + QUERIES_AT_ONCE]
            query, rank = np.divmod(np.arange(part.size), HITS)
            write_rows(
                stream,
                queries.take(start + query),
                ids.take(part.ravel()),
                "55.5\t300\t130\t2\t1\t300\t1\t300\t1e-20",
                spelled(40 + 900 // (1 + rank), str),
            )


def predict(**flags: Any) -> harness.Figures:
    result = gograph.predict(**flags)
    return {"scored": result.proteins - len(result.unscored), "rows": result.pairs}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", nargs="+", required=True, help="folders, or built-in")
    parser.add_argument("--sequences", nargs="+", type=int, default=[20_000, 200_000])
    parser.add_argument("--format", nargs="+", default=["table"])
    parser.add_argument("--out", default="results/annotate.json")
    arguments = parser.parse_args(argv)
    table = []
    for name in arguments.run:
        run = builtin_folder() if name == "built-in" else Path(name).resolve()
        for size in arguments.sequences:
            with tempfile.TemporaryDirectory() as folder:
                flags = write_proteome(load_bundle(run), size, Path(folder))
                flags |= {"run": str(run), "out": f"{folder}/out"}
                for format in arguments.format:
                    began = time.perf_counter()
                    figures = harness.apart(f"{__spec__.name}:predict", format=format, **flags)
                    case = {"run": Path(name).name, "sequences": size, "format": format}
                    table.append(case | {"seconds": time.perf_counter() - began} | figures)
    harness.show("gograph predict --fasta, whole", table)
    harness.save(arguments.out, {"cases": table})


if __name__ == "__main__":
    main()
