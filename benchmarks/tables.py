"""Trains and scores every method on one dataset, and prints the papers' tables in Markdown.

python -m benchmarks.tables --data DATASET [--table methods|species|networks] [--jobs 4]

Finished runs and their scores are kept, so the same command carries on where it stopped. Each
component is trained once, from the preset of its name, and the ensembles reuse its run.
"""

import argparse
import json
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gograph
from benchmarks import harness
from benchmarks.harness import Figures
from gograph.core.ontology import ASPECTS
from gograph.methods.config import load_config
from gograph.runs.run import RECORD, open_run

METHODS = (
    "naive,blast,blast-knn,net-knn,genemania,clusdca,deepnf,lr-interpro,lr-3mer,lr-biophysics,"
    "dnn-interpro,deepred,deepgo,deepgocnn,deepgoplus,deepgoa,deepgraphgo,golabeler,netgo,"
    "deepgraphgo-ltr"
)
NETWORK_METHODS = "genemania,clusdca,deepnf,deepgraphgo"  # Table 9
METRICS = {"fmax": "Fmax", "aupr": "AUPR", "m_aupr": "M-AUPR"}
PROTOCOL, RESAMPLES = "deepgraphgo", 1000

Plan = dict[str, dict[str, Any]]  # a run's name -> its flags for `gograph train`


def components(preset: str) -> list[str]:
    return list(getattr(load_config(preset), "components", ()))


def methods_plan(presets: list[str], out: Path) -> Plan:
    """The presets, after their components. Neural networks come first, as they take longest."""
    names = dict.fromkeys(name for preset in presets for name in (*components(preset), preset))
    order = sorted(
        names, key=lambda name: (len(components(name)), not hasattr(load_config(name), "epochs"))
    )
    plan: Plan = {}
    for config in order:
        reused = [f"runs.{part}={out / part}" for part in components(config)]
        plan[Path(config).stem] = {"config": config, "set": reused}
    return plan


def species_plan(preset: str, taxa: list[str]) -> Plan:
    """Table 6: training on every species, on only one, and on all but that one."""
    name = Path(preset).stem
    plan: Plan = {name: {"config": preset, "set": []}}  # all share this list of settings
    for taxon in taxa:
        plan[f"{name}-only-{taxon}"] = plan[name] | {"species": taxon}
        plan[f"{name}-without-{taxon}"] = plan[name] | {"exclude_species": taxon}
    return plan


def train_and_score(out: str, **flags: Any) -> Figures:
    seconds = sum(gograph.train(out=out, **flags).seconds.values())
    scored = Path(f"{out}.json")
    if not scored.exists() or scored.stat().st_mtime < (Path(out) / RECORD).stat().st_mtime:
        results = gograph.evaluate(out, protocol=PROTOCOL, breakdown=True, bootstrap=RESAMPLES)
        harness.save(scored, {"train_seconds": seconds, "aspects": results})
    return json.loads(scored.read_text())


def carry_out(plan: Plan, data: Path, out: Path, jobs: int) -> dict[str, Figures]:
    started: dict[str, Future[Figures]] = {}

    def run(name: str) -> Figures:
        for part in started.keys() & components(plan[name]["config"]):
            started[part].result()
        flags = plan[name] | {"data": str(data), "out": str(out / name)}
        # The jobs share a GPU, of which JAX would otherwise reserve three quarters for each.
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        return harness.apart(f"{__spec__.name}:train_and_score", env, **flags)

    with ThreadPoolExecutor(jobs) as pool:
        for name in plan:
            started[name] = pool.submit(run, name)
    return {name: future.result() for name, future in started.items()}


def markdown_table(title: str, header: list[str], rows: list[list[Any]]) -> str:
    cells = [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    lines = [header, ["---"] * len(header), *cells]
    return f"{title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def markdown(
    title: str,
    figures: dict[str, Figures],
    group: str | None = None,
    metrics: tuple[str, ...] = ("fmax", "aupr"),
) -> str:
    """Some metrics in each aspect, on all test proteins or on a group of the breakdown."""
    columns = [(metric, aspect) for metric in metrics for aspect in ASPECTS]
    rows = []
    for name, run in figures.items():
        found = run["aspects"]
        if group:
            found = {aspect: found[aspect]["groups"].get(group) or {} for aspect in found}
        cells = [found.get(aspect, {}).get(metric) for metric, aspect in columns]
        cells = ["" if cell is None else cell for cell in cells]
        rows.append([f"`{name}`", *cells, round(run["train_seconds"])])
    header = ["Run", *(f"{METRICS[metric]} {aspect.upper()}" for metric, aspect in columns)]
    return markdown_table(title, [*header, "Training, s"], rows)


def by_term(figures: dict[str, Figures], taxon: str, out: Path) -> str:
    """Table 9. A breakdown's groups lack M-AUPR, so each species is evaluated by itself."""
    scored = {
        name: run | {"aspects": gograph.evaluate(out / name, protocol=PROTOCOL, subset=taxon)}
        for name, run in figures.items()
    }
    return markdown(f"Test proteins of taxon {taxon}", scored, metrics=("m_aupr", "aupr"))


def against_best(name: str, parts: list[str], figures: dict[str, Figures], out: Path) -> Figures:
    """Each aspect's paired test against the component that has the best test Fmax there."""
    tests = {}
    for aspect in open_run(out / name).record["aspects"]:
        best = max(parts, key=lambda part: figures[part]["aspects"][aspect]["fmax"])
        result = gograph.evaluate(out / name, against=out / best, aspect=aspect, protocol=PROTOCOL)
        tests[aspect] = result[aspect] | {"component": best}
    return tests


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--table", choices=("methods", "species", "networks"), default="methods")
    parser.add_argument("--presets", help="presets or config files, with commas; one for Table 6")
    parser.add_argument("--taxa", default="9606,10090", help="the species of Tables 6 and 9")
    parser.add_argument("--set", action="append", default=[], metavar="PRESET.KEY=VALUE")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    parser.add_argument("--out", type=Path, default="results/tables")
    options = parser.parse_args(argv)
    out, taxa = options.out.resolve(), options.taxa.split(",")
    if options.table == "species":
        plan = species_plan(options.presets or "deepgraphgo", taxa)
    else:
        usual = NETWORK_METHODS if options.table == "networks" else METHODS
        presets = (options.presets or usual).split(",")
        plan = methods_plan(presets, out)
    for preset, setting in (change.split(".", 1) for change in options.set):
        if preset not in plan:
            parser.error(f"--set names {preset}, which is not among {', '.join(plan)}")
        plan[preset]["set"].append(setting)
    figures = carry_out(plan, options.data.resolve(), out, options.jobs)

    if options.table == "species":
        tables = [
            markdown(
                f"Test proteins of taxon {taxon}",
                {name: figures[name] for name in species_plan(next(iter(plan)), [taxon])},
                taxon,
            )
            for taxon in taxa
        ]
    elif options.table == "networks":
        tables = [by_term(figures, taxon, out) for taxon in taxa]
    else:
        shown = {Path(preset).stem: figures[Path(preset).stem] for preset in presets}
        tables = [
            markdown("All test proteins", shown),
            markdown("Test proteins in the network", shown, "network"),
        ]
        if parts := components(presets[-1]):
            last = Path(presets[-1]).stem
            figures[last]["against_best_component"] = against_best(last, parts, figures, out)
    harness.save(out / f"{options.table}.json", figures)
    (out / f"{options.table}.md").write_text("\n".join(tables))
    print("\n".join(tables))
    print(f"For a report: gograph compare --run {out}/*/ --out {out}/report.html")


if __name__ == "__main__":
    main()
