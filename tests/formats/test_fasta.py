import pytest

from gograph import GographError
from gograph.formats.fasta import Record, read_fasta
from tests.inputs import table, write


@pytest.fixture
def read(tmp_path):
    return lambda text: list(read_fasta(write(tmp_path / "proteins.fa", text)))


@pytest.mark.parametrize(
    ("given", "cleaned"),
    [
        ("mkvl\nAAG", "MKVLAAG"),
        ("MKV*", "MKV"),
        ("MUOBZJXK*V", "MXXXXXXKXV"),
        ("  1 MKV-LA..\n; a note\n\n 61 GG \n", "MKVLAGG"),
        ("MKV", "MKV"),
        ("A" * 30 + "G" * 30, "A" * 30 + "G" * 30),
        ("MKVLAAGIVE" * 3500, "MKVLAAGIVE" * 3500),
        ("", ""),
    ],
    ids=range(8),
)
def test_residues_are_cleaned(read, given, cleaned):
    assert read(f">a\n{given}\n>b\nMK")[0] == Record("a", cleaned.encode())


def test_headers(read):
    records = read(
        "\ufeff# exported\r\n\r\n>sp|P00750|TPA_HUMAN a > b OX=9606 GN=PLAT\r\nMK\r\n"
        "> gnl|lab|g1\tnote\r\nMV\r\n>=<b>\r\nML\r\n"
    )
    assert records == [("P00750", b"MK", 9606), ("gnl|lab|g1", b"MV", 0), ("=<b>", b"ML", 0)]


def test_records_that_straddle_blocks(read):
    text = "".join(f">p{i}\n" + "MKVLAAGIVE\n" * 40 for i in range(6000))
    assert read(text) == [(f"p{i}", b"MKVLAAGIVE" * 40, 0) for i in range(6000)]


def test_a_repeated_id_is_read_once_if_its_sequences_agree(read):
    assert [record.id for record in read(">a\nMKV\n>b\nMKV\n>a again\nmkv*\n")] == ["a", "b"]


def test_a_uniprot_export(read):
    export = table(
        ["Entry", "Organism (ID)", "Sequence"], ["P00750", 9606, "MKU"], ["Q1", "", "MV"]
    )
    assert read(export) == [("P00750", b"MKX", 9606), ("Q1", b"MV", 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nMKV\n>a\nMKL\n", "a is given twice with different sequences"),
        (">ok\nMKV\n>gene\natggccattgtaatgggccgctgaaagNNN\n", "gene is DNA"),
        (">rna\nAUGGCCAUUGUAAUGGGCCGC\n", "DNA or RNA"),
        (">chromosome\n" + "ACGTTGCA\n" * 300_000, "chromosome is DNA"),
        (">long\n" + "MKVLE" * 40_001, "past the limit of 200,000"),
        (">a\nMKV>b\nMKL\n", "a holds '>'"),
        (">\nMKV\n", "no id"),
        ("MKVLAAG\n", "not FASTA"),
        ("", "no sequences"),
    ],
    ids=range(9),
)
def test_what_stops_the_reader(read, text, message):
    with pytest.raises(GographError, match=message):
        read(text)


def test_kaggle_gives_the_taxon_after_the_accession(read):
    records = read(">A0A0C5B5G6 9606\nMK\n>P00750\t10090\nMK\n>contig_1 350\nMK\n")
    assert [record.taxon for record in records] == [9606, 10090, 0]


def test_a_placeholder_is_no_sequence(read, capsys):
    assert read(">a\nMKV\n>noncoding\nSequence unavailable\n")[1].sequence == b""
    assert "1 of 2 records have no sequence, such as noncoding" in capsys.readouterr().err


def test_one_record_of_dna_among_many_proteins_is_noted_and_more_stop(read, capsys):
    proteins = "".join(f">p{i}\nMKVLE\n" for i in range(300))
    odd = [f">odd{i}\n{'GATC' * 5}\n" for i in range(4)]
    assert len(read(odd[0] + proteins)) == 301
    assert "1 of 301 records look like DNA" in capsys.readouterr().err
    with pytest.raises(GographError, match=r"odd0 is DNA.*--translate"):
        read(proteins + "".join(odd))


def test_coding_sequences_are_translated_on_request(tmp_path):
    path = write(tmp_path / "cds.fa", ">a\natgaaagtt\nctggaatggtaa\n")
    assert list(read_fasta(path, translate=True)) == [("a", b"MKVLEW", 0)]
