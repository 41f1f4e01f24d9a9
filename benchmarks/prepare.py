"""`gograph prepare` on a generated STRING file: rows a second, and peak memory.

The network is synthetic. As in STRING, each species has about 20,000 proteins, rows are grouped
by their first protein, and every edge is listed in both directions.
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import Figures, apart, machine, save, show

PROTEINS, DEGREE = 20_000, 500  # of one species, which then has ten million rows
CHANNELS = "neighborhood fusion cooccurence coexpression experimental database textmining".split()  # noqa: SIM905
NAME = "{taxon}.ENSP{protein:011d}"


def letters(texts: list[str]) -> np.ndarray:
    """[texts, letters], for texts of one length."""
    return np.frombuffer("".join(texts).encode(), np.uint8).reshape(len(texts), -1)


def write_links(path: Path, rows: int, detailed: bool) -> int:
    """Whole species, until there are at least `rows` rows. Returns how many there are."""
    rng, written = np.random.default_rng(0), 0
    size = min(PROTEINS, max(rows // DEGREE, 2 * DEGREE))
    scores = letters([f" {score}" for score in range(150, 1000)])
    with pa.output_stream(str(path)) as file:
        header = ["protein1", "protein2", *CHANNELS * detailed, "combined_score"]
        file.write(" ".join(header).encode() + b"\n")
        while written < rows:
            taxon = 9000 + written // (size * DEGREE)
            names = [NAME.format(taxon=taxon, protein=protein) for protein in range(size)]
            firsts, seconds = letters(names), letters([f" {name}" for name in names])
            steps = 1 + rng.choice(size // 2 - 1, DEGREE // 2, replace=False)
            shuffled = rng.permutation(size)
            for block in np.array_split(np.arange(size), size // 500):
                a = np.repeat(block, DEGREE)
                b = (a + np.tile(np.concatenate([steps, -steps]), len(block))) % size
                a, b = shuffled[a], shuffled[b]
                values = [scores[(a * b + i) % len(scores)] for i in range(len(header) - 2)]
                ends = np.full((len(a), 1), ord("\n"), np.uint8)
                file.write(np.hstack([firsts[a], seconds[b], *values, ends]))
                written += len(a)
    return written


def write_labels(folder: Path) -> None:
    stanza = "[Term]\nid: GO:000000{}\nname: term\nnamespace: molecular_function\n{}\n"
    (folder / "go.obo").write_text(stanza.format(1, "") + stanza.format(2, "is_a: GO:0000001\n"))
    names = (NAME.format(taxon=9000, protein=protein) for protein in range(DEGREE))
    (folder / "labels.tsv").write_text("".join(f"{name}\tGO:0000002\n" for name in names))


def prepared(links: str) -> Figures:
    began, cpu = time.perf_counter(), time.process_time()
    import gograph

    folder = Path(links).parent
    with contextlib.redirect_stdout(io.StringIO()):
        dataset = gograph.prepare(
            ontology=folder / "go.obo",
            annotations=folder / "labels.tsv",
            network=links,
            out=folder / "dataset",
        )
    return {
        "edges": dataset.manifest["counts"]["network_edges"],
        "seconds": time.perf_counter() - began,
        "cpu_seconds": time.process_time() - cpu,
    }


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--detailed", action="store_true", help="with STRING's seven channels")
    parser.add_argument("--gzip", action="store_true")
    parser.add_argument("--out", default="results/prepare.json")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        links = Path(scratch) / ("links.txt" + ".gz" * options.gzip)
        rows = write_links(links, options.rows, options.detailed)
        write_labels(Path(scratch))
        figures = {"rows": rows} | apart(f"{__spec__.name}:prepared", links=str(links))
    if 2 * figures["edges"] != rows:
        raise SystemExit(f"{rows:,} rows gave {figures['edges']:,} edges")
    figures["rows_a_second"] = rows / figures["seconds"]
    show("prepare on synthetic STRING rows", [figures])
    save(options.out, {"machine": machine(), "detailed": options.detailed} | figures)


if __name__ == "__main__":
    main()
