import numpy as np
import pytest

from gograph import GographError
from gograph.formats.obo import read_obo
from tests import inputs as go
from tests.inputs import OBO, write


def parents(ontology, term):
    return set(ontology.ids[ontology.parents[ontology.find([term])].indices])


@pytest.mark.parametrize(
    "saved", [OBO, "\ufeff" + OBO.replace("\n", " \r\n"), OBO[OBO.index("[Term]") :]], ids=len
)
def test_only_is_a_and_part_of_within_a_namespace_are_followed(tmp_path, saved):
    ontology = read_obo(write(tmp_path / "go.obo.gz", saved))
    assert parents(ontology, go.KINASE) == {go.CATALYSIS}
    assert parents(ontology, go.REGULATION) == {go.BP}
    assert parents(ontology, go.NUCLEUS) == {go.CC}
    assert set(ontology.ids[ontology.roots]) == {go.MF, go.BP, go.CC}
    assert ontology.names[ontology.slim].tolist() == ["binding"]


def test_secondary_and_obsolete_ids(tmp_path):
    ontology = read_obo(write(tmp_path / "go.obo", OBO))
    kinase = ontology.index[go.KINASE]
    assert ontology.find([go.KINASE_ALT, go.REPLACED, go.RETIRED]).tolist() == [kinase, kinase, -1]
    assert ontology.release == "2020-02-02"


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (OBO.replace(f"id: {go.CATALYSIS}", "id: GO:0000009"), f"parent {go.CATALYSIS}.*missing"),
        (OBO[: OBO.index(f"is_a: {go.CATALYSIS}")], f"{go.KINASE}, has no parent"),
        (OBO[: OBO.index(f"is_a: {go.CATALYSIS}") + 12], f"{go.KINASE} has the parent GO:000,"),
        (OBO[: OBO.index("kinase activity")], f"{go.KINASE} has no namespace"),
        (OBO[: OBO.index(f"id: {go.KINASE}")], f"after {go.NUCLEUS}"),
        (OBO.replace(f"is_a: {go.MF}\n", f"is_a: {go.KINASE}\n"), f"cycle through {go.CATALYSIS}"),
        ("<html>Not found</html>", "no GO terms"),
    ],
    ids=range(7),
)
def test_a_broken_ontology_stops_naming_the_term(tmp_path, saved, message):
    with pytest.raises(GographError, match=message):
        read_obo(write(tmp_path / "go.obo", saved))


def test_go_basic_against_a_line_by_line_reading(real_data):
    import gzip

    path = real_data / "yeast-as-downloaded/go-basic.obo.gz"
    expected, term = set(), ""
    with gzip.open(path, "rt") as lines:
        for words in map(str.split, lines):
            if words[:1] == ["id:"]:
                term = words[1]
            elif words[:1] == ["is_a:"] or words[:2] == ["relationship:", "part_of"]:
                expected.add((term, words[words.index("!") - 1]))
    ontology = read_obo(path)
    found = set(map(tuple, ontology.ids[np.transpose(ontology.parents.nonzero())]))
    assert found == {pair for pair in expected if pair[0].startswith("GO:")}


def test_subsets_and_ec_numbers(tmp_path):
    tags = 'subset: goslim_plant\nxref: EC:2.7.1.1 {source="x"}\nxref: RHEA:1\nxref: EC:2.7.-.-'
    text = go.OBO.replace("name: kinase activity", f"name: kinase activity\n{tags}")
    ontology = read_obo(go.write(tmp_path / "go.obo", text))
    assert ontology.subsets == {"goslim_generic": [go.BINDING], "goslim_plant": [go.KINASE]}
    assert ontology.ec_numbers == {go.KINASE: ["2.7.1.1", "2.7.-.-"]}
    assert ontology.ids[ontology.slim].tolist() == [go.BINDING]
