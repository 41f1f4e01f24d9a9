import shlex
from typing import TYPE_CHECKING, Any

from absl import flags

from gograph.cli.command import Command

if TYPE_CHECKING:
    from gograph.workflows.sweep import SweepResult

COMMAND = Command("sweep")
COMMAND.flag("out", "The sweep's folder. The same command resumes a stopped one", required=True)
COMMAND.flag("data", "A dataset from `gograph prepare`. Default: the bundled human data")
COMMAND.flag("config", "A preset's name or a TOML file. Default: deepgraphgo")
COMMAND.flag("vary", "key=a,b,c: values to try. Repeat it for a grid", flags.DEFINE_multi_string)
COMMAND.flag("seeds", "How many times to train each combination. Default: 1", flags.DEFINE_integer)
COMMAND.flag("aspect", "Some of mf,bp,cc. Default: every aspect that has labels")
COMMAND.flag("set", "key=value, to change a setting in every run", flags.DEFINE_multi_string)
COMMAND.flag("species", "Learn only from these names or taxon ids, as in human,10090")
COMMAND.flag("exclude_species", "Learn from all but these")
COMMAND.flag("overwrite", "Replace runs whose other settings or data differ", flags.DEFINE_boolean)
COMMAND.flag("tensorboard", "Also log every run for TensorBoard", flags.DEFINE_boolean)


@COMMAND.shows
def show(result: "SweepResult", given: dict[str, Any]) -> None:
    from gograph.report.results import figure, print_table
    from gograph.report.sweep import varied_in
    from gograph.workflows.sweep import PLOT, TABLE

    varied, rows = varied_in(result.table), result.table.to_pylist()
    aspects = list(dict.fromkeys(row["aspect"] for row in rows))
    counts = {row["aspect"]: row["proteins"] for row in rows if row["proteins"]}
    whom = "validation proteins" + (" in the network" if result.subset == "network" else "")
    sizes = ", ".join(f"{aspect.upper()} {count:,}" for aspect, count in counts.items())
    print(f"Fmax on all {whom} ({sizes}), mean ± sd over seeds")
    lines = []
    for start in range(0, len(rows), len(aspects)):
        group = rows[start : start + len(aspects)]
        spreads = ("" if row["fmax_sd"] is None else f" ± {row['fmax_sd']:.3f}" for row in group)
        cells = [figure(row["fmax"]) + sd for row, sd in zip(group, spreads, strict=True)]
        lines.append([*(group[0][key] for key in varied), *cells, str(group[0]["seeds"])])
    headings = [aspect.upper() if aspect in counts else "Mean" for aspect in aspects]
    print_table([*varied, *headings, "Seeds"], lines, labels=len(varied))
    for name, reason in result.failures.items():
        print(f"Failed: {name}: {reason}")
    print(f"Wrote {result.folder / TABLE} and {result.folder / PLOT}")
    print(f"Best: gograph evaluate --run {shlex.quote(str(result.best))}")
