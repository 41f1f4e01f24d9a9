// The table holds every pair as columns and draws one page of them, so its size does not matter.
const PAGE = 50;
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const lowered = (texts) => texts.map((text) => text.toLowerCase());
const proteinTexts = lowered(data.proteins.map((id, p) => `${id}\n${data.notes[p]}`));
const termTexts = lowered(data.termIds.map((id, t) => `${id} ${data.termNames[t]}`));
let owners = [], pairs = [], matched = 0, first = 0;  // a pair of -1: the protein has no term to show

function search() {
  const query = element("search").value.trim().toLowerCase();
  const chosen = element("aspect").value, least = Number(element("least").value);
  const surest = Number(element("surest").value);
  const passes = (pair) => data.scores[pair] >= least && Math.max(data.probabilities[pair] ?? 0, 0) >= surest;
  const aspects = chosen === "" ? data.aspects.map((_, a) => a) : [Number(chosen)];
  const routeMatches = lowered(data.routeNames).map((name) => name === query);
  const termMatches = [];
  termTexts.forEach((text, t) => {
    termMatches[t] = text.includes(query) || data.termParents[t].some((up) => termMatches[up]);
  });
  owners = [], pairs = [], matched = 0, first = 0;
  let pair = 0;
  data.counts.forEach((count, p) => {
    const named = proteinTexts[p].includes(query), before = pairs.length;
    const wanted = (a) => named || routeMatches[data.routes[a][p]];
    for (const end = pair + count; pair < end; pair++) {
      const term = data.terms[pair], a = data.termAspects[term];
      if (aspects.includes(a) && passes(pair) && (termMatches[term] || wanted(a))) {
        pairs.push(pair);
      }
    }
    if (pairs.length === before && !least && !surest && aspects.some(wanted)) pairs.push(-1);
    if (pairs.length > before) matched++;
    while (owners.length < pairs.length) owners.push(p);
  });
  draw();
}

function cells(p, pair) {
  const route = (a) => data.routeNames[data.routes[a][p]];
  const noted = (text) => [text, data.notes[p]].filter(Boolean).join("; ");
  if (pair < 0) {
    const chosen = element("aspect").value;
    const routes = [...new Set(chosen === "" ? data.aspects.map((_, a) => route(a)) : [route(chosen)])];
    const unscored = routes.every((name) => name === UNSCORED);
    const why = unscored ? "could not be scored" : "no term above the cut";
    return [data.proteins[p], "", why, data.aspects[chosen] ?? "", "", "", noted(routes.join(", "))];
  }
  const term = data.terms[pair], a = data.termAspects[term], score = data.scores[pair];
  const probability = data.probabilities[pair] >= 0 ? data.probabilities[pair].toFixed(2) : "";
  return [data.proteins[p], data.termIds[term], data.termNames[term], data.aspects[a],
    score.toFixed(3), probability, noted(route(a))];
}

function draw() {
  const last = Math.min(first + PAGE, pairs.length), number = (n) => n.toLocaleString("en");
  element("rows").replaceChildren();
  for (let i = first; i < last; i++) {
    const row = element("rows").insertRow();
    cells(owners[i], pairs[i]).forEach((text, column) => {
      Object.assign(row.insertCell(), { textContent: text, className: [4, 5].includes(column) ? "number" : "" });
    });
  }
  element("found").textContent = pairs.length
    ? `Rows ${number(first + 1)} to ${number(last)} of ${number(pairs.length)}, for ${number(matched)} ${SUBJECT}${matched > 1 ? "s" : ""}`
    : "Nothing matches.";
  element("previous").disabled = first === 0;
  element("next").disabled = last === pairs.length;
}

for (const id of ["search", "aspect", "least", "surest"]) element(id).addEventListener("input", search);
element("previous").addEventListener("click", () => { first -= PAGE; draw(); });
element("next").addEventListener("click", () => { first += PAGE; draw(); });
for (const bar of document.querySelectorAll("button.bar")) {
  bar.addEventListener("click", () => {
    element("search").value = bar.dataset.search;
    element("aspect").value = bar.dataset.aspect;
    element("least").value = element("surest").value = "";
    search();
    element("predictions").scrollIntoView();
  });
}
search();
