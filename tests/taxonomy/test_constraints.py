import numpy as np
import pytest
from scipy import sparse

from gograph.core.task import Labels
from gograph.formats.obo import read_obo
from gograph.taxonomy.constraints import NEVER, ONLY, Restriction, TaxonConstraints
from tests import kingdoms as k

NEW, CHILD = "GO:9000001", "GO:9000002"


@pytest.fixture
def ontology(tmp_path):
    terms = k.TERMS | {NEW: ("a new process", k.BP), CHILD: ("a new child", k.NERVES)}
    (tmp_path / "go.obo").write_text(k.obo_text(terms))
    return read_obo(tmp_path / "go.obo")


def labelled(ontology, groups):
    """Labels and taxa, from each group's taxon, term and size."""
    taxa, terms, sizes = zip(*groups, strict=True)
    columns = np.repeat(ontology.find(terms), sizes)
    entries = np.ones(len(columns), bool), (np.arange(len(columns)), columns)
    matrix = ontology.propagate(sparse.csr_array(entries, (len(columns), len(ontology))))
    return Labels.of(matrix), np.repeat(taxa, sizes)


def test_unions_and_whole_clades():
    prokaryotes, vertebrates = Restriction(ONLY, (2, 2157)), Restriction(ONLY, (7742,))
    assert [prokaryotes.applies(taxon) for taxon in (562, 2190, 9606)] == [False, False, True]
    assert not vertebrates.applies(33208) and vertebrates.applies(7227)
    assert not Restriction(NEVER, (4896,)).applies(4751)


def test_constraints_reach_terms_that_are_newer_than_the_tables(ontology):
    impossible = TaxonConstraints(ontology).impossible
    assert set(ontology.ids[impossible(3702)]) == {k.NERVES, CHILD}
    assert not impossible(0).any() and not impossible(11676).any()  # unknown, and HIV


def test_a_models_labels_fill_the_gap_for_the_clade_that_they_sample(ontology):
    groups = [(9606, NEW, 100), (9606, k.TRANSLATION, 2000), (4932, k.TRANSLATION, 2000)]
    labels, taxa = labelled(ontology, groups)
    impossible = TaxonConstraints(ontology, [labels], taxa).impossible
    found = [impossible(taxon)[ontology.index[NEW]] for taxon in (4932, 559292, 5061, 9606)]
    assert found == [True, True, False, False]


def test_lost_labels_are_counted(ontology):
    labels, taxa = labelled(ontology, [(9606, k.NERVES, 2), (3702, k.NERVES, 1)])
    lost = TaxonConstraints(ontology).ruled_out(labels.matrix, taxa)
    assert np.argwhere(lost.toarray()).tolist() == [[2, ontology.index[k.NERVES]]]


def test_no_animal_terms_outside_animals_and_no_organelles_in_bacteria(real_data):
    go = read_obo(real_data / "yeast-as-downloaded/go-basic.obo.gz")
    constraints = TaxonConstraints(go)

    def ruled_out(taxon, names):
        return [constraints.impossible(taxon)[go.names == name].item() for name in names]

    animal = ["animal organ development", "synapse", "heart contraction", "T cell activation"]
    for taxon in (3702, 3055, 4932, 562):
        assert all(ruled_out(taxon, animal))
    assert all(ruled_out(1423, ["nucleus", "mitochondrion", "plastid", "Golgi apparatus"]))
    assert not any(ruled_out(1423, ["ribosome", "endospore formation", "photosynthesis"]))
    assert not any(ruled_out(3055, ["cilium", "centriole"]) + ruled_out(9606, ["syntaxin binding"]))
