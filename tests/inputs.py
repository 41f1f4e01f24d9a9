"""Small raw input files, made up for the tests of readers and of `prepare`."""

import gzip

import numpy as np

import gograph
from gograph.core.evidence import AMINO_ACIDS

MF, BP, CC = "GO:0003674", "GO:0008150", "GO:0005575"
BINDING, PROTEIN_BINDING, CATALYSIS, KINASE = "GO:0005488", "GO:0005515", "GO:0003824", "GO:0016301"
METABOLISM, REGULATION, NUCLEUS = "GO:0008152", "GO:0019222", "GO:0005634"
KINASE_ALT, REPLACED, RETIRED = "GO:0000901", "GO:0000902", "GO:0000903"


def stanza(term, name, namespace, *tags):
    lines = ["[Term]", f"id: {term}", f"name: {name}", f"namespace: {namespace}", *tags]
    return "\n".join(lines) + "\n\n"


F, P, C = "molecular_function", "biological_process", "cellular_component"
OBO = "format-version: 1.2\ndata-version: releases/2020-02-02\n\n" + "".join(
    [
        stanza(MF, F, F),
        stanza(BP, P, P),
        stanza(CC, C, C),
        stanza(REPLACED, "old", F, "is_obsolete: true", f"replaced_by: {KINASE_ALT}"),
        stanza(RETIRED, "older", F, "is_obsolete: true", f"consider: {KINASE}"),
        stanza(BINDING, "binding", F, f"is_a: {MF} ! root", "subset: goslim_generic"),
        stanza(PROTEIN_BINDING, "protein binding", F, f"is_a: {BINDING}"),
        stanza(CATALYSIS, "catalytic activity", F, f"is_a: {MF}"),
        stanza(METABOLISM, "metabolic process", P, f"is_a: {BP}"),
        stanza(REGULATION, "control", P, f"is_a: {BP}", f"relationship: regulates {METABOLISM}"),
        stanza(NUCLEUS, "nucleus", C, f"relationship: part_of {CC} ! root"),
        stanza(
            KINASE,
            "kinase activity",
            F,
            f"alt_id: {KINASE_ALT}",
            f"is_a: {CATALYSIS} ! catalytic activity",
            f"relationship: part_of {METABOLISM} ! metabolic process",
        ),
        "[Typedef]\nid: part_of\nname: part of\nis_a: overlaps\n",
    ]
)
BACKGROUND = [f"Q{number:05d}" for number in range(20)]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = text if isinstance(text, bytes) else text.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def table(*rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def gaf(protein, term, date=20100101, evidence="IDA", qualifier="", taxon=9606, db="UniProtKB"):
    cells = [db, protein, "sym", qualifier, term, "PMID:1", evidence, "", "F", "a \"5' name", ""]
    return table([*cells, "protein", f"taxon:{taxon}", date, "Curators", "", ""])


def background():
    """Enough annotated proteins for any split: 16 early ones, two in 2016 and two in 2017."""
    dates = [20100101] * 16 + [20160601] * 2 + [20170601] * 2
    return "".join(gaf(name, BINDING, date) for name, date in zip(BACKGROUND, dates, strict=True))


def prepare(folder, annotations="", **options):
    """Prepares from texts: a `str` for a flag that takes files is a file's content."""
    flags = (
        "ontology",
        "annotations",
        "network",
        "aliases",
        "features",
        "sequences",
        "hits",
        "taxa",
    )
    if isinstance(annotations, str):
        annotations = "!gaf-version: 2.2\n" + annotations + background()
    options = {"ontology": OBO, "annotations": annotations, "overwrite": True} | options
    if options.keys() & {"sequences", "hits"} and not options.keys() & {
        "valid_from",
        "deepgraphgo",
    }:
        options.setdefault("split", "random")  # clustering would start DIAMOND
    for flag in flags:
        if isinstance(given := options.get(flag), str | list):
            texts = [given] if isinstance(given, str) else given
            options[flag] = [write(folder / f"{flag}{i}.txt", text) for i, text in enumerate(texts)]
    return gograph.prepare(**{"out": folder / "data"} | options)


def labels_of(dataset, name):
    """{part: terms} for a protein, over all aspects."""
    row, found = dataset.proteins.index.get(name, -1), {}
    for aspect, task in dataset.tasks.items():
        parts = {"train": task.train, "valid": task.valid, "test": dataset.test.get(aspect)}
        for part, labels in parts.items():
            if labels and row in labels.rows:
                terms = labels.matrix[np.flatnonzero(labels.rows == row)].indices
                found.setdefault(part, set()).update(dataset.ontology.ids[terms])
    return found


def terms_of(dataset, name):
    return set().union(*labels_of(dataset, name).values())


def edges_of(proteins, name):
    """A protein's neighbours and weights, in stored order."""
    network, row = proteins.network, proteins.index[name]
    own = slice(network.offsets[row], network.offsets[row + 1])
    weights = network.weights[own].astype(float).round(4).tolist()
    return list(zip(proteins.ids[network.neighbours[own]], weights, strict=True))


def signatures_of(proteins, name):
    signatures = proteins.signatures
    return set(signatures.names[signatures.matrix[[proteins.index[name]]].indices])


def random_protein(rng, length=80):
    return "".join(rng.choice(list(AMINO_ACIDS), length))


def hit(query, target, bits, evalue=1e-20, identity=50.0):
    return table([query, target, identity, 100, 5, 0, 1, 100, 1, 100, evalue, bits])
