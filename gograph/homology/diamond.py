"""Running DIAMOND. Sequences go in by number, so no user's id ever reaches it."""

import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from gograph.core.alignments import Alignments, log_evalues
from gograph.core.errors import GographError
from gograph.core.evidence import Hits
from gograph.formats.hits import MAX_EVALUE

MAX_TARGETS = 200
SETTINGS = (
    *("--more-sensitive", "--max-target-seqs", str(MAX_TARGETS), "--evalue", str(MAX_EVALUE)),
    *("--algo", "0"),  # left to choose, DIAMOND would seed a query by the size of its batch
    *("--index-chunks", "1"),  # halves the time of a small search
)
INSTALL = "`apt install diamond-aligner`, `brew install diamond` or Bioconda's `diamond`"

_COLUMNS = ("qseqid", "sseqid", "bitscore", "pident", "evalue", "qstart", "qend", "sstart", "send")
_SHAPE = re.compile(r"shape (\d+)/(\d+)")


def is_installed() -> bool:
    return shutil.which("diamond") is not None


def require_diamond() -> None:
    if not is_installed():
        raise GographError(
            f"this needs a homology search, and DIAMOND is not installed; install it ({INSTALL}), "
            "or give your own search's output as --hits"
        )


def version() -> str:
    require_diamond()
    return subprocess.run(["diamond", "version"], capture_output=True, text=True).stdout.strip()


def _write(path: Path, sequences: Sequence[bytes]) -> Path:
    with path.open("wb") as file:
        file.writelines(b">%d\n%s\n" % entry for entry in enumerate(sequences))
    return path


def _run(*arguments: str | Path, work: int, advance: Callable[[float], None]) -> None:
    require_diamond()
    # Unwarned, DIAMOND would refuse a protein made only of A, C, G, T and N.
    command = ["diamond", *arguments, "--ignore-warnings", "--threads", str(pa.cpu_count())]
    done, last = 0.0, ""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, errors="replace", **pipes) as process:  # type: ignore[call-overload]
        try:
            for line in process.stdout:
                last = line.strip() or last
                if shape := _SHAPE.search(line):  # seeding is about half of the work
                    reached = max(done, int(shape[1]) / int(shape[2]) / 2 * work)
                    advance(reached - done)
                    done = reached
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise GographError(
            f"DIAMOND stopped with status {process.returncode} ({last}); check the free memory "
            "and disk, and that it is version 2.1 or later, then run the command again"
        )
    advance(work - done)


def search(
    queries: Sequence[bytes],
    targets: Sequence[bytes],
    letters: int,
    folder: Path,
    advance: Callable[[float], None],
    settings: Sequence[str] = SETTINGS,
) -> Alignments:
    """Searches in a scratch `folder`. E-values are those of a database of so many `letters`."""
    database, output = folder / "targets.fasta", folder / "hits.tsv"
    if not database.exists():
        _write(database, targets)
    _run(
        *("blastp", "--query", _write(folder / "queries.fasta", queries), "--db", database),
        *settings,
        *("--dbsize", str(letters), "--tmpdir", folder, "--out", output),
        *("--outfmt", "6", *_COLUMNS),
        work=len(queries),
        advance=advance,
    )
    if not output.stat().st_size:
        return Alignments.of(Hits.unsearched(0))
    types = dict.fromkeys(_COLUMNS, pa.int32()) | {"evalue": pa.float64()}
    types |= dict.fromkeys(("bitscore", "pident"), pa.float32())
    table = csv.read_csv(
        output,
        csv.ReadOptions(column_names=_COLUMNS),
        csv.ParseOptions(delimiter="\t"),
        csv.ConvertOptions(column_types=types),
    )
    query, target, bits, identity, evalue, *ends = (column.to_numpy() for column in table.columns)
    spans = ends[1] - ends[0] + 1, ends[3] - ends[2] + 1
    return Alignments(query, target, bits, identity, log_evalues(evalue), *spans)
