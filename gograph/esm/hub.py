"""Finding a checkpoint's files by its name on Hugging Face: in the hub's cache, or else online."""

import json
from pathlib import Path

from gograph.core.errors import GographError
from gograph.core.progress import say

CONFIG, WEIGHTS, SHARD_INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
ANSWER_SECONDS = 5.0  # how long the hub may stay silent before it counts as out of reach


class WeightsUnavailableError(GographError):
    """A language model's weights are not on this machine and could not be downloaded."""


def checkpoint_folder(name: str) -> Path:
    """The folder with a model's files. If they are cached, no request is made at all."""
    try:
        return _cached(name) or _download(name)
    # The hub lets through the errors of its HTTP client, which differs between its versions.
    except Exception as error:
        raise WeightsUnavailableError(
            f"{name} is neither a folder nor a model that could be fetched from Hugging Face "
            f"({type(error).__name__}); check the name and the network, or fetch it elsewhere "
            "and give its folder"
        ) from None


def _cached(name: str) -> Path | None:
    """None also if an interrupted download left only some of the files."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, CONFIG)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    index = folder / SHARD_INDEX
    files = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else [WEIGHTS]
    return folder if all((folder / file).is_file() for file in files) else None


def _download(name: str) -> Path:
    from huggingface_hub import model_info, snapshot_download

    # `snapshot_download` has no time limit, so it would hang where a firewall drops packets.
    model_info(name, timeout=ANSWER_SECONDS)
    say(f"Downloading {name} from Hugging Face; this happens once")
    return Path(snapshot_download(name, allow_patterns=[CONFIG, SHARD_INDEX, "*.safetensors"]))
