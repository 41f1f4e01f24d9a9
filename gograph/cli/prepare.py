from typing import Any

from absl.flags import DEFINE_boolean, DEFINE_float, DEFINE_integer, DEFINE_multi_string

from gograph.cli.command import Command
from gograph.cli.process import collecting_garbage_seldom

COMMAND = Command("prepare", around=collecting_garbage_seldom)
COMMAND.flag("ontology", "go-basic.obo or go.obo", required=True)
COMMAND.flag("annotations", "GAFs, or protein, term tables (files or globs)", DEFINE_multi_string)
COMMAND.flag(
    "later", "A later release's annotations; what they add is the test set", DEFINE_multi_string
)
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
COMMAND.flag(
    "split",
    "time, cluster, random or none; by default time if dates are given, else cluster if there "
    "are sequences or hits, else random",
)
COMMAND.flag("valid_from", "Time split: the first day of validation, as YYYY-MM-DD")
COMMAND.flag("test_from", "Time split: the first day of test, as YYYY-MM-DD")
COMMAND.flag("fractions", "Cluster or random split: train,valid[,test]; 0.8,0.1,0.1 by default")
COMMAND.flag(
    "identity",
    "Cluster split: the per cent identity that links two proteins; 50 by default",
    DEFINE_float,
)
COMMAND.flag("folds", "Cluster or random split: the number of folds", DEFINE_integer)
COMMAND.flag("fold", "The fold that is the test set; 0, the first, by default", DEFINE_integer)
COMMAND.flag("split_file", "Your own split: a table of protein and train, valid or test")
COMMAND.flag("seed", "Seed of a cluster or random split; 0 by default", DEFINE_integer)
COMMAND.flag("aspect", "Some of mf,bp,cc; by default all that have labels")
COMMAND.flag("evidence", "GAF evidence codes, or all; by default EXP,IDA,IPI,IMP,IGI,IEP,TAS,IC")
COMMAND.flag("keep_protein_binding", "Keep GAF rows for GO:0005515", DEFINE_boolean)
COMMAND.flag("max_edges", "Most edges stored for a protein; 10000 by default", DEFINE_integer)
COMMAND.flag("out", "The dataset folder to write", required=True)
COMMAND.flag("overwrite", "Replace a dataset that is already there", DEFINE_boolean)


@COMMAND.shows
def show(dataset: Any, given: dict[str, Any]) -> None:
    from gograph.report.dataset import print_dataset  # --help need not wait for it

    print_dataset(dataset)
    print(f"Wrote {given['out']}")
