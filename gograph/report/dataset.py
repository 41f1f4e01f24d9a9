"""The account of a dataset that `prepare` prints."""

from collections.abc import Iterator

from gograph.data.dataset import Dataset


def print_dataset(dataset: Dataset) -> None:
    """What the inputs covered, what was dropped, and the sizes of the parts."""
    print(*dataset.manifest.get("account", ()), *_sizes(dataset), sep="\n")


def _sizes(dataset: Dataset) -> Iterator[str]:
    counts, network = dataset.manifest["counts"], dataset.proteins.network
    yield f"{counts['proteins']:,} proteins" + (
        f"; the network has {counts['network_proteins']:,} and {counts['network_edges']:,} edges"
        if network
        else ""
    )
    heading = "(in network)" if network else ""
    parts = "".join(f"{part:>18}" for part in ("train", "valid", "test"))
    yield f"{heading:<12}{parts}{'terms':>9}"
    for aspect, task in dataset.tasks.items():
        cells = []
        for labels in (task.train, task.valid, dataset.test.get(aspect)):
            inside = f" ({network.present[labels.rows].sum():,})" if network and labels else ""
            cells.append(f"{len(labels or ()):,}{inside}")
        yield f"  {aspect:<10}" + "".join(f"{c:>18}" for c in cells) + f"{len(task.terms):>9,}"
    for group in ("limited", "partial"):
        if group in counts:
            sizes = ", ".join(f"{size:,} {aspect}" for aspect, size in counts[group].items())
            yield f"Further test proteins with {group} knowledge (--subset {group}): {sizes}"
