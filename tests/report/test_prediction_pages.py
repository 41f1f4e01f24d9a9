"""The pages of `predict --report` and `explain`, as a browser runs them."""

import html
import json
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

import gograph
from gograph.report.term_graph import CHILDREN, COLUMN, term_graph
from tests.annotating import folder, read_table, routes_beside, run

ODD = "</script><b>\"odd'<!--"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# Types each query, reads every page of the table, and leaves the rows in the document.
VISITOR = """<script>
const seen = {};
function read() {
  const rows = [];
  for (let more = true; more; ) {
    for (const row of element("rows").rows) rows.push([...row.cells].map((c) => c.textContent));
    if ((more = !element("next").disabled)) element("next").click();
  }
  return rows;
}
for (const [name, [search, aspect, least]] of Object.entries(%s)) {
  for (const [id, value] of Object.entries({search, aspect, least})) element(id).value = value;
  element("search").dispatchEvent(new Event("input"));
  seen[name] = read();
}
const bar = document.querySelector("button[data-search^='GO:']");
bar.click();
seen.bar = [bar.dataset.search, bar.lastChild.textContent, read()];
seen.bold = document.querySelectorAll("td b").length;
document.body.innerHTML = "<pre></pre>";
document.querySelector("pre").textContent = JSON.stringify(seen);
</script>"""


def visit(page, queries):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    visitor = VISITOR % json.dumps(queries).replace("<", "\\u003c")
    page.write_text(page.read_text().replace("</main>", f"</main>{visitor}"))
    command = [browser, *FLAGS.split(), f"--user-data-dir={page.parent / 'profile'}", page.as_uri()]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    document = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return json.loads(html.unescape(re.findall(r"<body><pre>(.*)</pre>", document)[0]))


def test_the_report_can_be_searched(toy, tmp_path):
    (ids := tmp_path / "ids").write_text("\n".join([*toy.proteins.ids[:60], ODD]))
    path, page = run("net-knn", "mf,bp,cc"), tmp_path / "page.html"
    gograph.predict(path, tmp_path / "all", ids)
    gograph.predict(path, tmp_path / "specific", ids, specific=True)
    gograph.predict(path, tmp_path / "submission", ids, format="cafa", report=page)
    assert not re.search(r"https?:|src=", page.read_text())
    table, specific = read_table(tmp_path / "all"), read_table(tmp_path / "specific")
    queries = {
        "all": ["", "", ""],
        "protein": [" p00003 ", "", ""],
        "narrowed": ["", "1", "0.9"],
        "odd": ["<b>", "", ""],
        "unscored": ["unscored", "0", ""],
        "nothing": ["no such thing", "", ""],
    }
    seen = visit(page, queries)

    def shown(rows):
        return [(row[0], row[1], float(row[4])) for row in rows if row[1]]

    def written(keep):
        return [(r["protein"], r["term"], float(r["score"])) for r in specific if keep(r)]

    assert shown(seen["all"]) == written(lambda row: True)
    assert {row[0] for row in seen["all"]} == {*toy.proteins.ids[:60], ODD}
    assert shown(seen["protein"]) == written(lambda row: row["protein"] == "P00003") != []
    assert shown(seen["narrowed"]) == written(
        lambda r: r["aspect"] == "BP" and float(r["score"]) >= 0.9
    )
    assert [row[:3] for row in seen["odd"]] == [[ODD, "", "could not be scored"]]
    routes = routes_beside(tmp_path / "all").values()
    unscored = [row["protein"] for row in routes if row["route"] == "unscored"]
    assert [row[0] for row in seen["unscored"]] == unscored
    assert seen["nothing"] == [] and seen["bold"] == 0
    term, count, rows = seen["bar"]
    holders = {row["protein"] for row in table if row["term"] == term}
    assert {row[0] for row in rows} == holders and int(count) == len(holders)


def test_the_explanation_page_escapes_ids_and_draws_windows_and_ancestors(toy, tmp_path):
    sequence = (folder() / "fasta").read_text().splitlines()[1]
    (fasta := tmp_path / "in").write_text(f">{ODD}\n{sequence}\n")
    (why,) = gograph.explain(run("deepgocnn"), ODD, fasta=fasta, out=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert ODD not in page and ODD in html.unescape(page)
    widths = re.findall(r"flex: (\d+); opacity", page)
    assert len(widths) == len(why.reasons) > 1 and sum(map(int, widths)) == len(sequence)
    above = toy.ontology.ids[toy.ontology.ancestors[[why.term]].indices]
    assert set(above) <= set(re.findall(r"<title>(GO:\d+)", page))


def test_a_term_graph_points_down_and_has_no_overlaps(toy):
    ontology = toy.ontology
    parents, scores = ontology.parents.toarray(), 1 / (1 + ontology.depth)
    for term in ontology.terms_of("bp"):
        graph = term_graph(ontology, term, scores)
        drawn = ontology.find(box.id for box in graph.boxes)
        children = min(parents[:, term].sum(), CHILDREN)
        assert len(drawn) == ontology.ancestors[[term]].nnz + children
        assert all(parent.y < child.y for parent, child in graph.edges)
        assert all(parents[tuple(ontology.find([c.id, p.id]))] for p, c in graph.edges)
        assert max(Counter((box.x, box.y) for box in graph.boxes).values()) == 1
        assert all(COLUMN / 2 <= box.x <= graph.width - COLUMN / 2 for box in graph.boxes)
