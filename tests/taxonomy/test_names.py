import pytest

from gograph import GographError
from gograph.taxonomy import (
    SPECIES_WORDS,
    common_ancestor,
    find_taxon,
    lineage,
    taxon_name,
    taxon_rank,
)


def test_a_lineage_runs_from_the_root_down():
    assert lineage(9606)[:3] == (1, 131567, 2759)
    assert lineage(9606)[-2:] == (9605, 9606)
    assert lineage(1) == (1,)
    assert lineage(0) == lineage(-5) == lineage(2**31 - 1) == ()
    assert (taxon_name(4577), taxon_rank(4577)) == ("Zea mays", "species")
    assert (taxon_name(10**9), taxon_rank(10**9)) == ("taxon 1000000000", "")
    assert common_ancestor([9606, 10090, 0]) == 314146  # Euarchontoglires
    assert common_ancestor([0]) == 0


def test_a_merged_id_is_the_taxon_that_replaced_it():
    assert lineage(12) == lineage(74109) != ()
    assert find_taxon(12) == 74109


@pytest.mark.parametrize(
    ("given", "taxon"),
    [
        (" zea_MAYS ", 4577),
        ("NCBITaxon:4577", 4577),
        ("Arabidopsis", 3702),
        ("DANRE", 7955),
        ("tomato", 4081),
        ("Candida glabrata", 5478),  # its former name
        ("Synechocystis sp. PCC 6803", 1148),
        ("Streptomyces sp. our isolate 7", 1883),
        ("Z. mays", 4577),
        ("Vibrio cholerae our isolate 7", 666),
    ],
)
def test_names(given, taxon):
    assert find_taxon(given) == taxon


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("Morus", "several taxa.*3497.*Streptophyta.*37577"),
        ("Zea mais", "no taxon is named.*4575"),
        ("", "no taxon is named"),
        (99999999, "no taxon id"),
    ],
)
def test_unknown_and_ambiguous_names_are_refused(given, message):
    with pytest.raises(GographError, match=message):
        find_taxon(given)


def test_every_species_word_is_a_current_taxon():
    assert all(lineage(taxon)[-1] == taxon for taxon, _ in SPECIES_WORDS.values())
