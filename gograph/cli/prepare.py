from absl.flags import DEFINE_boolean, DEFINE_integer, DEFINE_multi_string

from gograph.cli.command import Command

COMMAND = Command("prepare")
COMMAND.flag("ontology", "go-basic.obo or go.obo", required=True)
COMMAND.flag("annotations", "GAFs, or protein, term tables (files or globs)", DEFINE_multi_string)
COMMAND.flag("network", "STRING links files or edge lists", DEFINE_multi_string)
COMMAND.flag(
    "aliases", "STRING aliases, UniProt ID mappings or two-column maps", DEFINE_multi_string
)
COMMAND.flag(
    "features",
    "Signatures: InterProScan TSV, protein2ipr.dat, UniProt TSV, or protein, signature tables",
    DEFINE_multi_string,
)
COMMAND.flag("sequences", "FASTA files or UniProt TSV exports", DEFINE_multi_string)
COMMAND.flag("embeddings", "One vector a protein, as .npz, .h5 or a table")
COMMAND.flag("hits", "BLAST, DIAMOND or MMseqs2 tabular output, in place of running DIAMOND")
COMMAND.flag("taxa", "A protein, taxon table")
COMMAND.flag("deepgraphgo", "The DeepGraphGO authors' data folder, with its labels and split")
COMMAND.flag("split", "time, random or none; by default time if dates are given, else random")
COMMAND.flag("valid_from", "Time split: the first day of validation, as YYYY-MM-DD")
COMMAND.flag("test_from", "Time split: the first day of test, as YYYY-MM-DD")
COMMAND.flag("fractions", "Random split: train,valid[,test]; 0.8,0.1,0.1 by default")
COMMAND.flag("seed", "Seed of a random split; 0 by default", DEFINE_integer)
COMMAND.flag("aspect", "Some of mf,bp,cc; by default all that have labels")
COMMAND.flag("evidence", "GAF evidence codes, or all; by default EXP,IDA,IPI,IMP,IGI,IEP,TAS,IC")
COMMAND.flag("keep_protein_binding", "Keep GAF rows for GO:0005515", DEFINE_boolean)
COMMAND.flag("max_edges", "Most edges stored for a protein; 10000 by default", DEFINE_integer)
COMMAND.flag("out", "The dataset folder to write", required=True)
COMMAND.flag("overwrite", "Replace a dataset that is already there", DEFINE_boolean)
