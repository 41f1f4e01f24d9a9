"""Does taking away the evidence that `explain` ranks first lower a score more than any other?

`explain` scores copies of a protein. Here the evidence is deleted from the protein itself, and
an edge from both its ends, so nothing that the copies approximate is assumed.

    python -m benchmarks.explain --run RUN...
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from benchmarks import harness
from gograph.annotation.scoring import propagated
from gograph.core.ontology import ASPECTS
from gograph.core.proteins import Proteins
from gograph.explanation.result import Clue
from gograph.ops import runtime
from gograph.runs.bundle import Bundle
from gograph.runs.evidence import complete_evidence
from gograph.runs.run import open_run
from gograph.workflows.explain import explain_row


def without(proteins: Proteins, row: int, clue: Clue) -> Proteins:
    """The proteins with one clue of `row` deleted, found by its name and not by its position."""
    evidence = getattr(proteins, clue.kind)
    if clue.kind == "signatures":
        matrix = evidence.matrix.copy()
        matrix[row, list(evidence.names).index(clue.name)] = False
        matrix.eliminate_zeros()
        evidence = replace(evidence, matrix=matrix)
    elif clue.kind == "network":
        ends = evidence.owners, evidence.neighbours
        evidence = evidence.where(~np.isin(ends, [row, proteins.index[clue.name]]).all(axis=0))
    elif clue.kind == "hits":
        other = evidence.targets == proteins.index[clue.name]
        evidence = evidence.where(~other | (evidence.owners != row))
    elif clue.kind == "embeddings":
        keep = np.arange(len(proteins)) != row
        vectors, present = evidence.vectors * keep[:, None], evidence.present & keep
        evidence = replace(evidence, vectors=vectors, present=present)
    else:
        first, last = map(int, clue.name.split("-"))
        start = evidence.offsets[row]
        letters = np.delete(evidence.letters, slice(start + first - 1, start + last))
        offsets = evidence.offsets - (last - first + 1) * (np.arange(len(proteins) + 1) > row)
        evidence = replace(evidence, offsets=offsets, letters=letters)
    return replace(proteins, **{clue.kind: evidence})


def falls(bundle: Bundle, aspect: str, cases: Iterable[tuple[int, Iterable[int]]]) -> np.ndarray:
    """For rows and their terms: the first clue's stated and real effects, and a random clue's."""
    proteins, rng = bundle.proteins, np.random.default_rng(0)
    bundle = replace(bundle, models={aspect: bundle.models[aspect]})

    def fall(row: int, term: int, score: float, clue: Clue) -> float:
        held = complete_evidence(bundle.method, proteins, np.array([row]))
        scores = propagated(bundle, aspect, without(held, row, clue), np.array([row]))
        return score - scores.dense()[0, np.searchsorted(scores.terms, term)]

    found = []
    for row, terms in cases:
        for why in explain_row(bundle, proteins, row, terms):
            if len(why.reasons) > 1:
                first, drawn = why.reasons[0], why.reasons[rng.integers(len(why.reasons))]
                real = (fall(row, why.term, why.score, each.clue) for each in (first, drawn))
                found.append([first.effect, *real])
    return np.array(found)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", nargs="+", required=True)
    parser.add_argument("--aspect", choices=ASPECTS, default="mf")
    parser.add_argument("--proteins", type=int, default=100, help="test proteins, drawn at random")
    parser.add_argument("--out", default="results/explain.json")
    arguments = parser.parse_args(argv)
    runtime.start()
    table = []
    for run in map(open_run, arguments.run):
        rows = np.random.default_rng(0).permutation(run.dataset().test[arguments.aspect].rows)
        cases = ((row, ()) for row in rows[: arguments.proteins])
        stated, first, drawn = falls(run.bundle, arguments.aspect, cases).T
        table.append(
            {
                "run": run.folder.name,
                "proteins": len(first),
                "stated_effect": float(stated.mean()),
                "fall_without_first": float(first.mean()),
                "fall_without_random": float(drawn.mean()),
                "first_no_less": float((first >= drawn - 1e-6).mean()),
            }
        )
    harness.show("Mean fall in the score of the best specific term", table)
    harness.save(arguments.out, {"runs": table})


if __name__ == "__main__":
    main()
