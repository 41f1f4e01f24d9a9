from typing import Any

from absl import flags

from gograph.cli.cluster import add_cluster_flags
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
COMMAND.flag("precision", "float32 or bfloat16. Default: auto, the faster one on this device")
COMMAND.flag("out", "The .npz file to write, for `prepare --embeddings`", required=True)
add_cluster_flags(COMMAND)


@COMMAND.shows
def _show(result: Any, given: dict[str, Any]) -> None:
    if result is not None:  # of several processes, only the first has one
        print(result)
