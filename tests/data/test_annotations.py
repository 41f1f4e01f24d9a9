"""What the filters do to each kind of annotation file, and how its ids are joined."""

import pytest

from gograph import GographError
from gograph.data.annotations import AnnotationReader
from gograph.data.coverage import CoverageReport
from gograph.data.names import Names
from gograph.formats.obo import read_obo
from tests import inputs as go
from tests.inputs import edges_of, prepare, table, write

ROWS = [("1", go.KINASE, "IDA"), ("2", go.KINASE, "IEA"), ("3", go.PROTEIN_BINDING, "IPI")]
GENE2GO = table(["#tax_id", "GeneID", "GO_ID", "Evidence"], *([9606, *row] for row in ROWS))
CODED = table(["protein", "term", "evidence"], *ROWS)
PLAIN = table(*(row[:2] for row in ROWS))


@pytest.fixture
def read(tmp_path):
    ontology = read_obo(write(tmp_path / "go.obo", go.OBO))

    def labels(text, **options):
        reader = AnnotationReader(ontology, names := Names(), CoverageReport("labelled"), **options)
        reader.require_some(found := reader.read(write(tmp_path / "labels", text)))
        spelled = list(names.codes)
        return {
            spelled[p]: ontology.ids[t] for p, t in zip(found.proteins, found.terms, strict=True)
        }

    return labels


@pytest.mark.parametrize(
    ("text", "options", "proteins"),
    [
        (GENE2GO, {}, "1"),
        (GENE2GO, {"evidence": ["IEA", "IPI"], "keep_protein_binding": True}, "23"),
        (CODED, {}, "123"),
        (CODED, {"evidence": ["IDA"]}, "1"),
        (PLAIN, {}, "123"),
    ],
    ids=range(5),
)
def test_a_databases_file_is_filtered_and_a_table_only_on_request(read, text, options, proteins):
    assert list(read(text, **options)) == list(proteins)


@pytest.mark.parametrize("options", [{"evidence": ["IDA"]}, {"keep_protein_binding": True}])
def test_a_filter_that_cannot_apply_is_an_error(read, options):
    with pytest.raises(GographError, match=f"--{next(iter(options))} does not apply"):
        read(PLAIN, **options)


def test_truth_is_read_as_given(read):
    rows = {"a": go.MF, "b": go.PROTEIN_BINDING, "c": go.REPLACED, "d": go.KINASE_ALT}
    text = "".join(go.gaf(*row) for row in rows.items())
    assert read(text, as_given=True) == {"a": go.MF, "b": go.PROTEIN_BINDING, "d": go.KINASE}
    assert read(text) == {"c": go.KINASE, "d": go.KINASE}


def test_idmapping_joins_gene_ids_to_string_nodes(tmp_path):
    genes = table(
        ["#tax_id", "GeneID", "GO_ID", "Evidence"], *([9, i, go.KINASE, "IDA"] for i in range(20))
    )
    mapping = "".join(
        table(
            [f"P1000{i}", "GeneID", i],
            [f"P1000{i}", "GI", i + 2],
            [f"P1000{i}", "STRING", f"9.n{i}"],
        )
        for i in range(2)
    )
    proteins = prepare(tmp_path, [genes], aliases=mapping, network="9.n0 9.n1\n").proteins
    assert edges_of(proteins, "0") == [("1", 1)]
    assert (len(proteins), proteins.index["P10001"]) == (20, proteins.index["1"])


def test_sorted_proteins_of_which_every_other_is_labelled(tmp_path):
    """These names, in the order in which they are met, crash NumPy's sort of StringDType."""
    ids = [f"X{number:06d}" for number in range(1000)]
    labels = table(*([name, go.KINASE] for name in ids[::2]))
    fasta = "".join(f">{name}\nMKV\n" for name in ids)
    assert prepare(tmp_path, [labels], sequences=fasta, split="random").proteins.ids.tolist() == ids
