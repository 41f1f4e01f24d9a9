"""The joining rules, through `prepare`."""

import numpy as np

from tests import inputs as go
from tests.inputs import edges_of, gaf, labels_of, prepare, signatures_of, table, terms_of

HEADER = ["#string_protein_id", "alias", "source"]
HUB = ["9606.hub", "Q00000", "UniProt_AC"]


def links(*edges):
    return table(["protein1", "protein2", "combined_score"], *edges, separator=" ")


def test_three_kinds_of_id_become_one_protein_under_its_annotated_name(tmp_path):
    proteins = prepare(
        tmp_path,
        gaf("S000000001", go.KINASE, taxon=559292, db="SGD"),
        network=links(["4932.YAL001C", "4932.YAL002W", 700]),
        aliases=table(
            HEADER,
            ["4932.YAL001C", "S000000001", "SGD_ID"],
            ["4932.YAL001C", "P11111", "UniProt_AC"],
            ["4932.YAL001C", "ONE1", "SGD_NAME"],
        ),
        features="P11111\tPF00001\n",
        sequences=">sp|P11111|ONE1_YEAST\nMKV\n",
    ).proteins
    row = proteins.index["S000000001"]
    assert edges_of(proteins, "4932.YAL002W") == [("S000000001", 0.7)]
    assert signatures_of(proteins, "S000000001") == {"PF00001"}
    assert proteins.sequences[row] == b"MKV"
    assert proteins.aliases == {"4932.YAL001C": row, "P11111": row, "ONE1": row}
    assert proteins.taxa[proteins.find(["S000000001", "4932.YAL002W"])].tolist() == [559292] * 2


def test_spellings_of_an_accession_are_one_protein(tmp_path):
    files = {"network": "q00001 UniProtKB:Q00002\n", "features": "sp|q00002|A_HUMAN\tPF00001\n"}
    proteins = prepare(tmp_path, **files).proteins
    assert edges_of(proteins, "Q00002") == [("Q00001", 1)]
    assert signatures_of(proteins, "Q00002") == {"PF00001"}


def test_maps_chain_whichever_way_their_columns_stand(tmp_path):
    proteins = prepare(
        tmp_path,
        gaf("MGI:1", go.KINASE),
        network="10090.a 10090.b\n",
        aliases=["P11111\tMGI:1\n", "From\tEntry\n10090.a\tP11111\n"],
    ).proteins
    assert edges_of(proteins, "10090.b") == [("MGI:1", 1)]


def test_one_accession_for_many_nodes_labels_the_first_and_describes_all(tmp_path):
    dataset = prepare(
        tmp_path,
        gaf("P62805", go.KINASE),
        network=links(["9606.h2", "9606.hub", 500], ["9606.h1", "9606.hub", 400]),
        aliases=table(HEADER, HUB, *([f"9606.h{i}", "P62805", "UniProt_AC"] for i in (2, 0, 1))),
        features="P62805\tPF00001\n",
        sequences=">P62805\nMSGRG\n",
    )
    proteins = dataset.proteins
    assert edges_of(proteins, "Q00000") == [("9606.h2", 0.5), ("P62805", 0.4)]
    assert not labels_of(dataset, "9606.h2")
    assert signatures_of(proteins, "9606.h2") == {"PF00001"}
    assert proteins.sequences[proteins.index["9606.h2"]] == b"MSGRG"


def test_many_accessions_for_one_node_are_merged_before_the_split(tmp_path):
    dataset = prepare(
        tmp_path,
        gaf("P11111", go.CATALYSIS, 20100101) + gaf("P22222", go.KINASE, 20180101),
        network=[links(["9606.a", "9606.hub", 400]), "P22222 Q00000 0.9\nP11111 P22222 1\n"],
        aliases=table(
            HEADER, HUB, *(["9606.a", name, "UniProt_AC"] for name in ("P11111", "P22222"))
        ),
        sequences=">P11111\nMK\n>P22222\nMKV\n",
        valid_from="2016-01-01",
        test_from="2017-01-01",
    )
    assert labels_of(dataset, "P22222") == {"train": {go.CATALYSIS}}
    assert edges_of(dataset.proteins, "P22222") == [("Q00000", 0.9)]
    assert dataset.proteins.sequences[dataset.proteins.index["P22222"]] == b"MK"


def test_shared_gene_names_and_structures_fuse_nothing(tmp_path):
    dataset = prepare(
        tmp_path,
        gaf("P11111", go.KINASE) + "".join(gaf(n, go.BINDING) for n in ("ACT1", "1ABC", "OLD1")),
        network=links(["9606.a", "9606.b", 400]),
        aliases=table(
            HEADER,
            ["9606.a", "P11111", "UniProt_AC"],
            ["9606.a", "ACT1", "UniProt_GN_Name"],
            ["9606.b", "ACT1", "UniProt_GN_Name"],
            ["9606.a", "1ABC", "UniProt_DR_PDB"],
            ["9606.a", "OLD1", "UniProt_GN_Synonyms"],
            ["9606.a", "9606.b", "Ensembl_STRING"],
        ),
    )
    assert terms_of(dataset, "P11111") == {go.KINASE, go.CATALYSIS}
    assert edges_of(dataset.proteins, "P11111") == [("9606.b", 0.4)]
    assert not any(edges_of(dataset.proteins, name) for name in ("ACT1", "1ABC", "OLD1"))
    assert dataset.manifest["dropped"]["aliases that several proteins share"]["count"] == 2


def test_a_two_column_map_to_gene_names_fuses_nothing(tmp_path):
    aliases = "P11111\tACT1\nP22222\tACT1\nQ00000\tHUB1\n"
    annotations = gaf("P11111", go.KINASE) + gaf("P22222", go.BINDING)
    for network in "ACT1 HUB1\n", "P11111 P22222\n":
        dataset = prepare(tmp_path, annotations, network=network, aliases=aliases)
        assert terms_of(dataset, "P22222") == {go.BINDING}


def test_a_name_wins_over_a_synonym_and_a_number_needs_its_database(tmp_path):
    proteins = prepare(
        tmp_path,
        gaf("CDC2", go.KINASE) + gaf("2004", go.KINASE, db="RGD"),
        network=links(["10116.a", "10116.b", 400], ["10116.c", "10116.d", 400]),
        aliases=table(
            HEADER,
            ["10116.a", "CDC2", "UniProt_GN_Synonyms"],
            ["10116.b", "CDC2", "UniProt_GN_Name"],
            *[["10116.c", "2004", "Ensembl_EntrezGene"], ["10116.c", "2004", "KEGG_GENEID"]],
            ["10116.d", "2004", "UniProt_DR_RGD"],
        ),
    ).proteins
    assert proteins.ids[proteins.find(["10116.b", "10116.d"])].tolist() == ["CDC2", "2004"]


def test_nothing_depends_on_the_order_of_rows_or_files(tmp_path):
    rng = np.random.default_rng(0)
    nodes, names = [f"9606.n{i}" for i in range(30)], [f"P{i:05d}" for i in range(40)]
    sources = ["UniProt_AC", "UniProt_GN_Name", "UniProt_GN_Synonyms", "Ensembl_gene"]
    rows = {
        "annotations": [gaf(rng.choice(names), go.KINASE, taxon=rng.choice(3)) for _ in range(60)]
        + go.background().splitlines(keepends=True),
        "network": [table([*rng.choice(nodes, 2), rng.choice([0.4, 0.9])]) for _ in range(90)],
        "aliases": [table(map(rng.choice, (nodes, names, sources))) for _ in range(70)],
        "features": [table([rng.choice(names), f"PF0000{rng.choice(9)}"]) for _ in range(50)],
        "sequences": [f">{name}\n{go.random_protein(rng, 9)}\n" for name in names[::2] + nodes],
        "hits": [go.hit(*rng.choice(names, 2), rng.choice([50, 60])) for _ in range(200)],
    }
    fingerprints = set()
    for _ in range(3):
        files = {flag: ["".join(rng.permutation(lines))] for flag, lines in rows.items()}
        for flag in ("network", "aliases", "features"):
            files[flag] = list(map("".join, np.array_split(rng.permutation(rows[flag]), 2)))
        fingerprints.add(prepare(tmp_path, **files).manifest["fingerprint"])
    assert len(fingerprints) == 1
