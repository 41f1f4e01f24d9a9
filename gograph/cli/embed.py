from absl import flags

from gograph.cli.command import Command

COMMAND = Command("embed")
COMMAND.flag(
    "fasta", "Protein sequences; repeat it or give a glob", flags.DEFINE_multi_string, required=True
)
COMMAND.flag(
    "model",
    "An ESM-2 model's name on Hugging Face, or its folder. Default: facebook/esm2_t6_8M_UR50D",
)
COMMAND.flag(
    "pooling",
    "The vector's parts: mean or max of the final states, or an earlier layer's mean, "
    "as in 3,5,mean,max. Default: mean",
)
COMMAND.flag("out", "The .npz file to write, for `prepare --embeddings`", required=True)
