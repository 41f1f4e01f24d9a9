"""Each reader, as a function from a file to its sorted rows."""

from gograph.formats.aliases import alias_blocks
from gograph.formats.embeddings import read_embeddings
from gograph.formats.hits import hit_blocks
from gograph.formats.labels import label_blocks, label_table
from gograph.formats.network import EdgeFile
from gograph.formats.scores import read_scores
from gograph.formats.signatures import signature_blocks
from gograph.formats.taxa import taxon_blocks

A, B, C = "GO:0000001", "GO:0000002", "GO:0000003"


def tuples(blocks, width=2):
    columns = ([column.tolist() for column in block[:width]] for block in blocks)
    return sorted(row for block in columns for row in zip(*block, strict=True))


def labels(path):
    return tuples(label_blocks(label_table(path), ["IDA"]))


def edges(path):
    return tuples(EdgeFile(path), 3)


def signatures(path):
    return tuples(signature_blocks(path))


def aliases(path):
    return tuples(alias_blocks(path))


def hits(path):
    return tuples(hit_blocks(path), 7)


def taxa(path):
    return tuples(taxon_blocks(path))


def scores(path):
    rows = read_scores(path)
    columns = zip(rows.protein, rows.term, rows.score.tolist(), strict=True)
    return sorted((rows.protein_ids[p], rows.term_ids[t], score) for p, t, score in columns)


def vectors(path):
    ids, values, _ = read_embeddings(path)
    return [(name, *vector) for name, vector in zip(ids, values.tolist(), strict=True)]
