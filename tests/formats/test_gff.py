import pytest
from Bio.Seq import Seq

from gograph import GographError
from gograph.formats.codons import translate
from gograph.formats.gff import read_gene_models

# A file's features, and the genes of the ids that its protein FASTA would have.
LAYOUTS = {
    "NCBI": (
        """gene ID=gene-LOC1;Name=LOC1
        mRNA ID=rna-XM_1.1;Parent=gene-LOC1
        CDS ID=cds-XP_1.1;Parent=rna-XM_1.1;Name=XP_1.1;protein_id=XP_1.1
        gene ID=gene-B_05;Name=tnp;locus_tag=B_05
        CDS ID=cds-WP_7.1;Parent=gene-B_05;protein_id=WP_7.1
        gene ID=gene-B_09;Name=tnp;locus_tag=B_09
        CDS ID=cds-WP_7.1-2;Parent=gene-B_09;protein_id=WP_7.1""",
        {"XP_1.1": ["LOC1"], "WP_7.1": ["B_05", "B_09"], "lcl|NC_1.1_cds_XP_1.1_4": ["LOC1"]},
    ),
    "Ensembl": (
        """gene ID=gene:ENSG01;Name=ABC;gene_id=ENSG01
        mRNA ID=transcript:ENST01;Parent=gene:ENSG01;transcript_id=ENST01
        CDS ID=CDS:ENSP01;Parent=transcript:ENST01;protein_id=ENSP01""",
        {"ENSP01.4": ["ENSG01"], "ENSP01": ["ENSG01"], "ENST01.2": ["ENSG01"], "ENSP02": []},
    ),
    "Phytozome": (
        """gene ID=Sobic.001G1.v3.2;Name=Sobic.001G1
        mRNA ID=Sobic.001G1.2.v3.2;Name=Sobic.001G1.2;pacid=3;Parent=Sobic.001G1.v3.2
        CDS ID=Sobic.001G1.2.v3.2.CDS.1;Parent=Sobic.001G1.2.v3.2;pacid=3""",
        {"Sobic.001G1.2.p": ["Sobic.001G1"], "Sobic.001G1.2": ["Sobic.001G1"]},
    ),
    "BRAKER": ("gene ID=g1;\nmRNA ID=g1.t2;Parent=g1;", {"g1.t2": ["g1"], "g2.t1": []}),
    "BRAKER's GTF": (
        'gene g1\ntranscript g1.t1\nCDS transcript_id "g1.t1"; gene_id "g1";',
        {"g1.t1": ["g1"]},
    ),
    "Prokka": (
        "CDS ID=P_01;Name=dnaA;locus_tag=P_01;protein_id=gnl|X|P_01",
        {"P_01": ["P_01"], "gnl|X|P_01": ["P_01"]},
    ),
    "Bakta": (
        """region ID=contig_1;Name=contig_1
        gene ID=B_05_gene;locus_tag=B_05
        CDS ID=B_05;Name=hypothetical%2C protein;locus_tag=B_05;Parent=B_05_gene""",
        {"B_05": ["B_05"]},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_proteins_find_their_genes(tmp_path, layout):
    text, expected = LAYOUTS[layout]
    features = (line.split(maxsplit=1) for line in text.splitlines())
    lines = (f"c\t.\t{kind}\t1\t9\t.\t+\t0\t{attributes}\n" for kind, attributes in features)
    (path := tmp_path / "genes").write_text("".join(lines) + "##FASTA\n>c\nACGT\n")
    models = read_gene_models(path)
    assert {name: models.genes_of(name) for name in expected} == expected
    assert models.is_gtf == ("GTF" in layout)


def test_another_kind_of_file_is_refused(tmp_path):
    (path := tmp_path / "genes").write_text("protein\tgene\n")
    with pytest.raises(GographError, match=r"line 1.*--genes"):
        read_gene_models(path)


def test_translation_agrees_with_biopython():
    coding = "ATG" + "".join(a + b + c for a in "ACGT" for b in "ACGT" for c in "ACGT")
    assert translate("f", "q", coding.encode() + b"TAAG").decode() == Seq(coding).translate()
    assert translate("f", "q", b"GUGANGGUG") == b"MXV"
    with pytest.raises(GographError, match="leave out --translate"):
        translate("f", "q", b"MKLE")
