"""Explanations, for the terminal and as a page."""

from math import isnan

from rich.console import Console
from rich.table import Column, Table

from gograph.core.files import PathLike
from gograph.core.ontology import ASPECTS
from gograph.explanation.result import Explanation
from gograph.report import term_graph
from gograph.report.page import write_page

NO_EVIDENCE = "Nothing known about this protein moves the score."
SEEN = {
    True: "This is a training protein that has the term, so the score is no independent support.",
    False: "This is a training protein, and its labels do not include the term.",
    None: "",
}


def print_explanations(explanations: list[Explanation]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    protein, ontology = explanations[0].protein, explanations[0].ontology
    for notice in explanations[0].notices:
        console.print(f"{notice}\n", soft_wrap=True)
    for each in explanations:
        aspect = ASPECTS[ontology.aspects[each.term]].upper()
        title = f"{protein}  {ontology.ids[each.term]}  {ontology.names[each.term]} ({aspect})"
        console.print(title, style="bold", soft_wrap=True)
        chance = "" if isnan(each.probability) else f", probability {each.probability:.2f}"
        console.print(
            f"Score {each.score:.3f} (cut {each.threshold:g}){chance}. "
            f"Route: {_route(each)}. {_remarks(each)}".rstrip(),
            soft_wrap=True,
        )
        table = Table(Column("effect", justify="right"), "kind", "evidence", "", box=None)
        for column in table.columns:
            column.overflow = "fold"
        for reason in each.strongest(8, 2):
            table.add_row(f"{reason.effect:+.3f}", reason.kind, reason.clue.name, reason.detail)
        console.print(table if each.reasons else NO_EVIDENCE)
        if each.totals:
            totals = (f"{total.clue.name} {total.effect:+.3f}" for total in each.totals)
            console.print(f"Together: {', '.join(totals)}.", soft_wrap=True)
        console.print()
    console.print("An effect is how far the score falls when that evidence is taken away.")


def write_explanations(path: PathLike, explanations: list[Explanation], method: str) -> None:
    protein, ontology = explanations[0].protein, explanations[0].ontology
    sections = [
        {
            "why": each,
            "has_probability": not isnan(each.probability),
            "id": ontology.ids[each.term],
            "name": ontology.names[each.term],
            "aspect": ASPECTS[ontology.aspects[each.term]].upper(),
            "route": _route(each),
            "remarks": _remarks(each),
            "windows": sorted(
                (reason for reason in each.reasons if reason.clue.kind == "sequences"),
                key=lambda reason: reason.clue.start,
            ),
            "scale": max([abs(reason.effect) for reason in each.reasons] + [0.001]),
            "graph": term_graph.term_graph(ontology, each.term, each.scores),
        }
        for each in explanations
    ]
    write_page(
        path,
        "explanation.html",
        protein=protein,
        notices=explanations[0].notices,
        method=method,
        release=ontology.release,
        sections=sections,
        box={"width": term_graph.WIDTH, "height": term_graph.HEIGHT},
        no_evidence=NO_EVIDENCE,
    )


def _remarks(explanation: Explanation) -> str:
    remarks = [SEEN[explanation.has_term]]
    if explanation.route == "best hit":
        remarks.append(f"It takes the scores of {explanation.via}: explain that protein too.")
    return " ".join(filter(None, remarks))


def _route(explanation: Explanation) -> str:
    return explanation.route + (f", via {explanation.via}" if explanation.via else "")
