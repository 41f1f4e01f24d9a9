"""Each declared layout gives the right values, and says what it took and what it left."""

import pytest

from gograph import GographError
from gograph.formats.ids import read_ids
from tests.formats.readers import (
    A,
    B,
    C,
    aliases,
    edges,
    hits,
    labels,
    scores,
    signatures,
    taxa,
    vectors,
)
from tests.inputs import gaf, hit, table, write


def tabs(text):
    """Bars stand for tabs, and slashes between spaces for line ends."""
    return text.replace(" / ", "\n").replace(" | ", "\t") + "\n"


def mitab(first, second, confidence="-", others=("-", "-"), negative="false"):
    return [first, second, *others, *["-"] * 10, confidence, *["-"] * 20, negative]


def tblout(target, query, evalue, included):
    return f"{target}  {query}  {evalue} 9.0 0.0 {evalue} 9.0 0.0 1.0 1 0 0 1 1 1 {included} a, b\n"


def domtblout(target, query, evalue):
    return f"{target} 90 {query} 90 1e-9 50.0 0.0 1 2 {evalue} {evalue} 9.0 0.0 1 9 1 9 1 9 0.9 -\n"


TWO_TERMS = [("P1", A), ("P1", B)]
TWO_SCORES = [("g1", A, 0.5), ("g1", B, 0.25)]
GENE2GO = "#tax_id | GeneID | GO_ID | Evidence | Qualifier | GO_term | PubMed | Category"
READ = {
    "UniProt's three GO columns": (
        labels,
        tabs(
            "Entry | Gene Ontology (biological process) | Gene Ontology (molecular function) / "
            f"P1 | a [{A}] | b [{B}] / "
            "P2 |  | "
        ),
        TWO_TERMS,
    ),
    "gene2go": (
        labels,
        tabs(
            "A title / "
            f"{GENE2GO} / "
            f"9606 | 1 | {A} | IDA | enables | a | - | Function / "
            f"9606 | 2 | {A} | IEA | enables | a | - | Function / "
            f"9606 | 3 | {A} | IDA | NOT enables | a | - | Function"
        ),
        [("1", A)],
    ),
    "eggNOG-mapper": (
        labels,
        tabs(
            "## emapper / "
            "#query | seed_ortholog | GOs | PFAMs / "
            f"P1 | 1.x | {A},{B} | - / "
            "P2 | 1.y | - | - / "
            "## 2 queries"
        ),
        TWO_TERMS,
    ),
    "BioMart, whose definitions mention terms": (
        labels,
        tabs(
            "Gene stable ID | Protein stable ID | GO term accession | GO term definition / "
            f"G1 | P1 | {A} | see {C} / "
            f"G1 | P1 | {B} | x / "
            f"G2 |  | {C} | x"
        ),
        TWO_TERMS,
    ),
    "terms past the header": (labels, tabs(f"gene | GO / P1 | {A} | {B}"), TWO_TERMS),
    "a first protein without terms": (labels, tabs(f"P0 | - / P1 | {A}(InterPro)|{B}"), TWO_TERMS),
    "write.csv": (labels, f'"","locus name","go_id"\n"1","P1","{A}"\n"2","P1","{B}"\n', TWO_TERMS),
    "write.table, filtered": (
        labels,
        f'"protein" "term"\n"7" "P1" "{A}"\n"3" "P1" "{B}"\n',
        TWO_TERMS,
    ),
    "pandas, without names": (labels, f",0,1\n0,P1,{A}\n1,P1,{B}\n", TWO_TERMS),
    "pandas, proteins as index": (labels, f",term\nP1,{A}\nP1,{B}\n", TWO_TERMS),
    "numbers as proteins": (labels, tabs(f"gene | GO / 1 | {A} | {B}"), [("1", A), ("1", B)]),
    "a GAF's RNAs": (labels, gaf("P1", A) + gaf("U1", A).replace("protein", "snRNA"), [("P1", A)]),
    "genes named like columns": (
        edges,
        tabs("ID1 | ID2 / IDS | ACC1 / source | target"),
        [("ID1", "ID2", 1), ("IDS", "ACC1", 1), ("source", "target", 1)],
    ),
    "ids with spaces": (edges, tabs("my gene | b / b | c"), [("b", "c", 1), ("my gene", "b", 1)]),
    "numbered nodes": (
        edges,
        "0 1 2\n1 2 3\n2 3 4\n",
        [("0", "1", 2), ("1", "2", 3), ("2", "3", 4)],
    ),
    "edges from write.table": (edges, "from to\n1 a b\n2 b NA\n", [("a", "b", 1)]),
    "edges with R's default names": (edges, "V1,V2,V3\na,b,0.5\n", [("a", "b", 0.5)]),
    "IntAct": (
        edges,
        table(
            mitab("uniprotkb:P10000-2", "intact:EBI-1", "author score:9|intact-miscore:0.5"),
            mitab("uniprotkb:P10000", 'chebi:"CHEBI:15422"', "intact-miscore:0.5"),
            mitab("uniprotkb:P10000", "uniprotkb:P10002", "intact-miscore:0.5", negative="true"),
        ),
        [("P10000", "EBI-1", 0.5)],
    ),
    "BioGRID": (
        edges,
        table(
            mitab(
                "entrez gene/locuslink:1",
                "entrez gene/locuslink:2",
                others=("biogrid:5|uniprot/swiss-prot:P10000", "biogrid:6"),
            )[:15]
        ),
        [("P10000", "2", 1)],
    ),
    "ids with a colon": (edges, tabs("MGI:1 | MGI:2"), [("MGI:1", "MGI:2", 1)]),
    "idmapping.dat": (
        aliases,
        tabs("P10000 | GeneID | 7 / P10000 | STRING | 9.node"),
        [("9.node", "P10000"), ("P10000", "7")],
    ),
    "a map with NA": (aliases, "symbol,uniprot\na,P10000\nb,NA\n", [("a", "P10000")]),
    "proteins named like PRINTS": (
        signatures,
        tabs("protein | hit / PR000001 | PF00001 / PR000002 | PF00002"),
        [("PR000001", "PF00001"), ("PR000002", "PF00002")],
    ),
    "the same without a header": (
        signatures,
        tabs("PR000001 | PF00001"),
        [("PR000001", "PF00001")],
    ),
    "funannotate": (
        signatures,
        tabs(
            "GeneID | PFAM | InterPro / "
            "g1 | PF00001 | IPR000001 Like PF00009, type A;IPR000002 Fold"
        ),
        [("g1", "IPR000001"), ("g1", "IPR000002"), ("g1", "PF00001")],
    ),
    "CATH, both ways": (
        signatures,
        tabs("protein | Pfam | Gene3D / a | PF00001 | 1.10.8.10; / b |  | G3DSA:1.10.8.10"),
        [("a", "G3DSA:1.10.8.10"), ("a", "PF00001"), ("b", "G3DSA:1.10.8.10")],
    ),
    "signatures with positions and names": (
        signatures,
        "a PF00001 1 90 7tm_1\n",
        [("a", "PF00001")],
    ),
    "features of the user's own": (
        signatures,
        "protein,feature\na,secreted\n",
        [("a", "secreted")],
    ),
    "hmmsearch": (
        signatures,
        tblout("g1 -", "Fam PF00001.1", 1e-9, 1) + tblout("g1 -", "Odd PF00002.1", 8.5, 0),
        [("g1", "PF00001")],
    ),
    "hmmscan": (signatures, tblout("Fam PF00001.1", "g1 -", 1e-9, 1), [("g1", "PF00001")]),
    "profiles without accessions": (
        signatures,
        tblout("g1 -", "K00001 -", 0, 1),
        [("g1", "K00001")],
    ),
    "domtblout": (
        signatures,
        domtblout("Fam PF00001.1", "g1 -", 1e-9) + domtblout("Odd PF00002.1", "g1 -", 0.5),
        [("g1", "PF00001")],
    ),
    "pfam_scan": (
        signatures,
        "g1 1 90 1 90 PF00001.1 Fam Domain 1 90 90 50.0 1e-9 1 CL0001\n",
        [("g1", "PF00001")],
    ),
    "standard hits and more": (
        hits,
        tabs("a | b | 50 | 95 | 0 | 0 | 1 | 90 | 11 | 105 | 1e-9 | 70 | 99"),
        [("a", "b", 70, 50, -9, 90, 95)],
    ),
    "hits under a header": (
        hits,
        "target;query;tend;tstart;qend;qstart;bits;evalue;fident\nb;a;95;1;90;1;70,5;1,0E-09;0,5\n",
        [("a", "b", 70.5, 50, -9, 90, 95)],
    ),
    "BLAST's own list of fields": (
        hits,
        tabs(
            "# Fields: query acc.ver, subject acc.ver, evalue, bit score, % identity / "
            "a | b | 1e-9 | 70 | 50"
        ),
        [("a", "b", 70, 50, -9, 0, 0)],
    ),
    "DeepGOPlus, wide": (scores, tabs(f"g0 / g1 | {A}|0.5 | {B}|0.25"), TWO_SCORES),
    "DeepGOPlus, long": (
        scores,
        table(
            ["g1", A, "molecular_function", "a", 0.1, 0.5],
            ["g1", B, "molecular_function", "b", 2, 0.25],
        ),
        TWO_SCORES,
    ),
    "DeepFRI": (
        scores,
        "### Predictions made by DeepFRI.\nProtein,GO_term/EC_number,Score,GO_term/EC_number name\n"
        f'g1,{A},0.5,"a, b"\ng1,1.1.1.-,0.9,1.1.1.-\ng1,{B},0.25,c\n',
        TWO_SCORES,
    ),
    "PANNZER": (
        scores,
        tabs(
            "qpid | ontology | goid | desc | ARGOT_score | ARGOT_PPV / "
            "g1 | MF | 0000001 | a | 0.9 | 0.5 / "
            "g1 | MF | 2 | b | 9 | 0.25"
        ),
        TWO_SCORES,
    ),
    "PANNZER's summary": (
        scores,
        tabs(
            "qpid | type | score | PPV | id | desc / "
            "g1 | qseq | n.d. | n.d. | n.d. | MKV / "
            "g1 | MF_ARGOT | 9 | 0.5 | 0000001 | a"
        ),
        TWO_SCORES[:1],
    ),
    "gograph's own": (
        scores,
        tabs(f"gene | term | score | probability | aspect | name / g1 | {A} | 0.5 | 0.9 | MF | a"),
        TWO_SCORES[:1],
    ),
    "ids named like columns": (read_ids, "ID1\nIDS\nACC1\n", ["ID1", "IDS", "ACC1"]),
    "ids from write.csv": (read_ids, '"","x"\n"1","P10000"\n"2","P10001"\n', ["P10000", "P10001"]),
    "vectors from write.table": (vectors, "V1 V2\na 0.5 1\nb 2 3\n", [("a", 0.5, 1), ("b", 2, 3)]),
}


@pytest.mark.parametrize("case", READ)
def test_what_a_file_holds(tmp_path, case):
    reader, text, expected = READ[case]
    assert reader(write(tmp_path / "file", text)) == expected


REFUSED = {
    "GPAD": (labels, tabs(f"!gpa-version: 1.1 / DB | P1 | enables | {A}"), "is GPAD.*give the GAF"),
    "InterProScan's GFF3": (
        signatures,
        tabs("##gff-version 3 / P1 | Pfam | protein_match | 5 | 25 | 1e-5 | + | . | Name=PF00001"),
        "InterProScan's GFF3.*TSV",
    ),
    "a GAF as a network": (edges, "!gaf-version: 2.2\n" + gaf("P1", A), "is a GAF"),
    "a workbook": (labels, b"PK\x03\x04\0\0", "Excel workbook"),
    "two protein columns": (
        labels,
        f"protein,accession,term\na,b,{A}\n",
        "'protein' .* and 'accession'",
    ),
    "a second GO column": (labels, f"protein,term,parent\na,{A},{B}\n", "'term' and 'parent'"),
    "a NOT without a header": (labels, f"a,{A},NOT\n", "names column 3 `qualifier`"),
    "data above a header": (
        labels,
        f"a,{A}\nprotein,term\nb,{B}\n",
        "line 2 has column names, but line 1",
    ),
    "a damaged first row": (labels, f"g1,kinase\ng2,{A}\n", "line 1: expected a GO id"),
    "row numbers alone": (labels, f",term\n0,{A}\n1,{B}\n", "row numbers in column 1"),
    "two weights": (edges, "from,to,weight,score\na,b,1,2\n", "'weight' .* and 'score'"),
    "a row wider than the header": (edges, "from,to\na,b,c\n", "line 2: expected 2 columns"),
    "two scores": (
        scores,
        f"protein,term,score,confidence\na,{A},1,1\n",
        "'score' .* and 'confidence'",
    ),
    "two scores without names": (scores, tabs(f"a | {A} | 0.5 | 0.7"), "columns 3 and 4"),
    "p-values": (scores, f"protein,term,pvalue\na,{A},0.1\n", "'pvalue', may not be a score"),
    "a wide score past 1": (scores, tabs(f"a | {A}|0.5 / b | {A}|1.5"), "line 2: .*from 0 to 1"),
    "lengths as taxa": (taxa, tabs("Entry | Length / P1 | 393"), "'Length', may not be an NCBI"),
    "names as signatures": (signatures, tabs("a | protein kinase"), "expected a signature"),
    "an edge list as signatures": (signatures, tabs("P10000 | P10001"), "expected a signature"),
    "hits in other columns": (
        hits,
        table(["a", "b", 100, 393, 0, 0, 1, 393, 393, 1, 393, 393, 1e-290, 780]),
        "column 11 holds no E-values",
    ),
    "a line break in a cell": (
        aliases,
        'protein\talias\nP1\tQ1\nP2\t"Q2\nP3"\nP4\tQ4\n',
        "line 3: a quoted cell holds a line break",
    ),
    "a line break in a note": (
        taxa,
        'protein,taxon,note\nP1,9606,"like\nP2,562"\n',
        "line 2: a quoted cell holds a line break",
    ),
    "E-values and bits swapped": (hits, hit("a", "b", 1e-9, evalue=70), "column 12 no bit scores"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_stops_a_reader(tmp_path, case):
    reader, text, message = REFUSED[case]
    with pytest.raises(GographError, match=message):
        reader(write(tmp_path / "file", text))


def test_the_layout_header_and_title_are_told(tmp_path, capsys):
    labels(write(tmp_path / "file", f"Our labels\n\nprotein\tterm\nP1\t{A}\nP2\t-\n"))
    assert capsys.readouterr().err.endswith(
        "protein, term table, header on line 3, title on line 1; 1 of 2 rows read; dropped 1 rows "
        "with no term (the first on line 5)\n"
    )


def test_a_gafs_first_rows_are_malformed_rather_than_a_title(tmp_path, capsys):
    text = "Our GAF\n!gaf-version: 2.2\nnot a row\n" + gaf("P1", A) + gaf("P1", B)
    assert labels(write(tmp_path / "file", text)) == TWO_TERMS
    assert "dropped 1 malformed rows (the first on line 3)" in capsys.readouterr().err
