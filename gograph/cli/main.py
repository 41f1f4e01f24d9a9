"""Picks the command, parses its flags, and turns a user's mistake into one line."""

import os
import sys
from importlib import import_module

from gograph import COMMANDS
from gograph.cli.process import exiting_on_signals, mending_compile_cache, without_orbax_tracebacks
from gograph.core.errors import GographError, is_out_of_memory, unknown

HELP = ("-h", "--help", "help")


def main(argv: list[str] | None = None) -> None:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        with exiting_on_signals(), mending_compile_cache(), without_orbax_tracebacks():
            _run(name, arguments)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (GographError, OSError) as error:
        _fail(str(error))
    except (MemoryError, RuntimeError, ValueError) as error:
        if not is_out_of_memory(error):
            raise
        detail = str(error).partition("\n")[0] or "the system has no more"
        _fail(f"out of memory ({detail}); use smaller settings or inputs, or a larger machine")
    except KeyboardInterrupt:
        sys.exit(130)


def _fail(message: str) -> None:
    print(f"gograph: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(2)


def _run(name: str, arguments: list[str]) -> None:
    if name in HELP:
        listing = "\n".join(f"  {command:<10}{summary}" for command, summary in COMMANDS.items())
        print(f"Usage: gograph COMMAND [--flag value]...\n\n{listing}\n")
        print("`gograph COMMAND --help` lists a command's flags.")
    elif name == "--version":
        print(import_module("importlib.metadata").version("gograph"))
    elif name in COMMANDS:
        import_module(f"gograph.cli.{name}").COMMAND.run(arguments)
    else:
        raise unknown("command", name, COMMANDS)
