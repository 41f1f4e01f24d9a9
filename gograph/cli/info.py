"""Flags and terminal output of `gograph info`."""

from collections.abc import Iterator
from typing import Any

from gograph.cli.command import Command

COMMAND = Command("info", positional="run")
COMMAND.flag("run", "A run, model or dataset. The folder may also be given with no flag")
COMMAND.flag("data", "The same, under the name that datasets have in other commands")
COMMAND.flag("json", "A file for all of it, with every species")

SPECIES_SHOWN = 12
COLUMNS = {
    "terms": ("Terms", ","),
    "train": ("Training", ","),
    "valid": ("Validation", ","),
    "test": ("Test", ","),
    "valid_fmax": ("Validation Fmax", ".3f"),
    "threshold": ("Threshold", ".2f"),
    "seconds": ("Seconds", ",.1f"),
}


@COMMAND.shows
def show(facts: dict[str, Any], given: dict[str, Any]) -> None:
    print(facts["kind"].capitalize() + (f" of {facts['method']}" if "method" in facts else ""))
    if "data" in facts:
        print(f"Dataset: {facts['data']}")
    print(f"GO release: {facts['go_release'] or 'not stated in its file'}")
    print(f"Proteins: {facts['proteins']:,}")
    sections = {
        "Species": _species(facts["species"]),
        "Evidence": (f"{kind}: {_listed(each)}" for kind, each in facts["evidence"].items()),
        "Aspects": _table(facts["aspects"]),
        "Settings": _dotted(facts["settings"]),
        "Description": _dotted(facts.get("description", {})),
    }
    for title, lines in sections.items():
        if text := "".join(f"\n  {line}" for line in lines):
            print(f"\n{title}{text}")


def _species(species: list[dict[str, Any]]) -> Iterator[str]:
    for each in species[:SPECIES_SHOWN]:
        name = f"{each['name']} ({each['taxon']})" if each["taxon"] else each["name"]
        yield f"{name}: {each['proteins']:,} proteins, {each['train']:,} for training"
    if rest := species[SPECIES_SHOWN:]:
        yield f"and {len(rest):,} more, with {sum(each['proteins'] for each in rest):,} proteins"


def _listed(details: dict[str, Any]) -> str:
    return "; ".join(
        f"{name} {value:,}" if isinstance(value, int) else f"{name} {_text(value)}"
        for name, value in details.items()
        if value
    )


def _table(aspects: dict[str, dict[str, Any]]) -> Iterator[str]:
    columns = [["", *map(str.upper, aspects)]]
    for key, (title, style) in COLUMNS.items():
        values = [figures.get(key) for figures in aspects.values()]
        if None not in values:
            columns.append([title, *(format(value, style) for value in values)])
    padded = ([cell.rjust(max(map(len, column))) for cell in column] for column in columns)
    return map("  ".join, zip(*padded, strict=True))


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """Nested settings under the keys that `--set` takes."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {_text(value)}"


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
