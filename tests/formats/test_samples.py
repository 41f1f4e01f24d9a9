"""The readers on the first lines of files as their producers ship them."""

import re

import pytest

from gograph import GographError
from gograph.formats.aliases import alias_blocks
from gograph.formats.fasta import read_fasta
from gograph.formats.hits import hit_blocks
from gograph.formats.labels import is_gaf, label_blocks, label_table
from gograph.formats.network import EdgeFile
from gograph.formats.obo import read_obo
from gograph.formats.signatures import signature_blocks
from gograph.formats.taxa import taxon_blocks


@pytest.fixture
def sample(real_data):
    def find(pattern, separator="\t"):
        (path,) = (real_data / "formats").glob(pattern)
        lines = [line for line in path.read_text().splitlines() if line[:1] not in "!#"]
        return path, [line.split(separator) for line in lines]

    return find


def pairs(blocks):
    return [pair for b in blocks for pair in zip(b[0].tolist(), b[1].tolist(), strict=True)]


@pytest.mark.parametrize("name", ["goa_dicty*", "goa_human*", "mgi*", "sgd*"])
def test_gafs(sample, name):
    path, rows = sample(name)
    rows = [row for row in rows if "NOT" not in row[3] and "RNA" not in row[11]]
    (block,) = label_blocks(table := label_table(path))
    assert is_gaf(table)
    assert pairs([block]) == [(row[1], row[4]) for row in rows]
    assert block.dates.tolist() == [int(row[13]) for row in rows]
    assert block.taxa.tolist() == [int(re.findall(r"\d+", row[12])[0]) for row in rows]


@pytest.mark.parametrize("name", ["*links.detailed*", "*links.full*", "4932*links*"])
def test_string_links(sample, name):
    path, (_, *rows) = sample(name, " ")
    (block,) = EdgeFile(path)
    assert pairs([block]) == [(row[0], row[1]) for row in rows]
    assert block.weights.tolist() == [int(row[-1]) for row in rows]
    assert block.channels.tolist() == [list(map(int, row[2:-1])) for row in rows]


@pytest.mark.parametrize(
    ("name", "reader", "skip"),
    [("*aliases*", alias_blocks, 0), ("*idmapping*", alias_blocks, 1), ("diamond*", hit_blocks, 0)],
)
def test_pairs_of_names(sample, name, reader, skip):
    path, rows = sample(name)
    assert pairs(reader(path)) == [(row[0], row[1]) for row in rows[skip:]]


def test_kaggle_taxa(sample):
    path, rows = sample("*taxonomy*")
    assert pairs(taxon_blocks(path)) == [(name, int(taxon)) for name, taxon in rows]


@pytest.mark.parametrize(
    ("name", "columns", "skip"),
    [("interproscan*", (4, 11), 0), ("protein2ipr*", (1, 3), 0), ("*export_with*", (20, 21), 1)],
)
def test_signatures(sample, name, columns, skip):
    path, rows = sample(name)
    cells = [(row[0], row[i]) for row in rows[skip:] for i in columns if i < len(row)]
    expected = {(name, item) for name, cell in cells for item in cell.split(";")}
    assert set(pairs(signature_blocks(path))) == {p for p in expected if p[1] not in ("", "-")}


def test_sequences(sample):
    path, rows = sample("uniprot_headers*", "|")
    assert [r.id for r in read_fasta(path)] == [row[1] for row in rows if row[0][0] == ">"]
    path, (_, *rows) = sample("*export_with*")
    assert [(r.id, r.sequence.decode()) for r in read_fasta(path)] == [(r[1], r[10]) for r in rows]


@pytest.mark.parametrize("name", ["go.obo", "go-basic.obo"])
def test_the_start_of_an_ontology_is_refused(sample, name):
    with pytest.raises(GographError, match=r"GO:\d{7}.*cut short"):
        read_obo(sample(name)[0])
