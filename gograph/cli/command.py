"""A command is a set of absl flags, handed to the Python function of the same name."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from absl import app, flags, logging

import gograph
from gograph.cli.process import collecting_garbage_seldom, keeping_what_exists
from gograph.core.errors import GographError, unknown

Show = Callable[[Any, dict[str, Any]], None]

_FLAG = re.compile(r"(?:--|-(?=[a-zA-Z]))([^=]+)(=.*)?", re.DOTALL)
_SHORT_HELP = {"--help", "-h", "--helpshort", "-?"}
_FLAGFILE_HELP = "A file of flags, one a line. Those after it on the command line override it"

# The flags of every command: --plugin, and absl's own for logging, debugging and profiling.
_SHARED = flags.FlagValues()
flags.DEFINE_multi_string(
    "plugin", None, "A Python file that defines methods of your own", flag_values=_SHARED
)
_ABSL = [flag for module in (logging, app) for flag in flags.FLAGS.get_flags_for_module(module)]
for _flag in _ABSL:
    _SHARED[_flag.name] = _flag


class Command:
    """Flags that were not given are not passed, so each default is written once, in Python."""

    def __init__(
        self,
        name: str,
        positional: str | None = None,
        around: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """`positional` is a flag whose value may also stand alone, as in `gograph info RUN`.

        The function is called inside the context that `around` gives.
        """
        self.name, self.positional, self.around = name, positional, around
        self.flags = flags.FlagValues()
        self.required: list[str] = []
        self._show: Show = lambda result, given: None

    def shows(self, show: Show) -> Show:
        """Marks the function that prints the result, given the flags. The library prints none."""
        self._show = show
        return show

    def flag(
        self,
        name: str,
        text: str,
        define: Callable[..., Any] = flags.DEFINE_string,
        *,
        required: bool = False,
    ) -> None:
        define(name, None, text + " (required)" * required, flag_values=self.flags)
        self.required += [name] * required

    def run(self, arguments: list[str]) -> None:
        if "--helpxml" in arguments:
            self._all_flags().write_help_in_xml_format()
        elif "--helpfull" in arguments or _SHORT_HELP.intersection(arguments):
            print(self._help(full="--helpfull" in arguments))
        else:
            given = self._parse(arguments)
            if any(flag.present for flag in _ABSL):
                _run_as_absl_app(lambda: self._call(given))
            else:
                self._call(given)

    def _call(self, given: dict[str, Any]) -> None:
        with collecting_garbage_seldom():
            if files := _SHARED["plugin"].value:
                gograph.load_plugins(files)
            function = getattr(gograph, self.name)  # this imports it
        with keeping_what_exists(), self.around():
            self._show(function(**given), given)

    def _all_flags(self) -> flags.FlagValues:
        together = flags.FlagValues()
        together.append_flag_values(self.flags)
        together.append_flag_values(_SHARED)
        return together

    def _help(self, full: bool) -> str:
        texts = {name: self.flags[name].help for name in self.flags}
        texts |= {"plugin": _SHARED["plugin"].help, "flagfile": _FLAGFILE_HELP}
        if full:
            texts |= {flag.name: " ".join(str(flag.help).split()) for flag in _ABSL}
        else:
            texts["helpfull"] = "Also list absl's flags for logging, debugging and profiling"
        lines = [f"gograph {self.name}: {gograph.COMMANDS[self.name]}.", ""]
        for name, text in texts.items():
            lead = f"  --{name:<16} "
            lines.append(flags.text_wrap(text, 100, " " * len(lead), lead))
        return "\n".join(lines)

    def _parse(self, arguments: list[str]) -> dict[str, Any]:
        known, see_help = self._all_flags(), f"see `gograph {self.name} --help`"
        known.unparse_flags()  # absl remembers the last call, even one that failed
        typed = list(_spelled_out(arguments, known))
        try:
            _, *stray = known([self.name, *_with_flagfiles(typed, known)])
        except flags.UnrecognizedFlagError as error:
            offered = [*self.flags, "plugin", "flagfile", "verbosity"]
            raise unknown("flag", f"--{error.flagname}", (f"--{f}" for f in offered)) from None
        except flags.Error as error:
            raise GographError(f"{error}; {see_help}") from None
        given = {name: self.flags[name].value for name in self.flags if self.flags[name].present}
        if stray and self.positional and self.positional not in given:
            given[self.positional] = stray.pop(0)
        if stray:
            raise GographError(f"{stray[0]!r} belongs to no flag; {see_help}")
        # Only flags typed twice are a mistake. To override a flag file is its ordinary use.
        counts = Counter(flag[1] for flag in map(_FLAG.fullmatch, typed) if flag)
        for name in given:
            if counts[name] + counts[f"no{name}"] > 1 and not _repeats(name, known):
                raise GographError(f"--{name} takes one value, but was given more than once")
        if missing := [f"--{name}" for name in self.required if name not in given]:
            raise GographError(f"{self.name} needs {' and '.join(missing)}")
        return given


def _repeats(name: str, known: flags.FlagValues) -> bool:
    return name in known and isinstance(known[name], flags.MultiFlag)


def _spelled_out(arguments: Iterable[str], known: flags.FlagValues) -> Iterator[str]:
    """Reads `--network a b`, as a shell expands a glob, as `--network a --network b`."""
    name, has_value = "", False
    for argument in arguments:
        awaits_value = name in known and not (has_value or known[name].boolean)
        flag = _FLAG.fullmatch(argument)
        if flag and (argument.startswith("--") or not awaits_value):
            name, has_value = flag[1].replace("-", "_"), bool(flag[2])
            yield f"--{name}{flag[2] or ''}"
        else:
            yield f"--{name}={argument}" if has_value and _repeats(name, known) else argument
            has_value = True


def _with_flagfiles(arguments: list[str], known: flags.FlagValues) -> list[str]:
    """The arguments with each `--flagfile` replaced by its lines.

    absl reads a line as one argument. `--out DIR`, as copied from a command, is accepted too.
    """
    try:
        lines = known.read_flags_from_files(arguments)
    except UnicodeError:
        raise GographError("a --flagfile is not text in UTF-8; save it again as that") from None
    expanded = []
    for line in lines:
        if line in arguments:
            expanded.append(line)
        elif (text := line.lstrip("\ufeff")) and not text.startswith("#"):
            expanded += _spelled_out([re.sub(r"^(--[\w-]+)\s+", r"\1=", text)], known)
    return expanded


def _run_as_absl_app(call: Callable[[], None]) -> None:
    """Let absl act on its own flags. It takes over the process's logging, so only on request."""

    def parse(argv: list[str]) -> list[str]:
        flags.FLAGS.mark_as_parsed()  # its flags are the very objects that the command has parsed
        flags.FLAGS.verbosity = (
            flags.FLAGS.verbosity
        )  # or absl would raise it from warnings to info
        if flags.FLAGS.log_dir:
            logging.get_absl_handler().use_absl_log_file("gograph")
        return argv

    try:
        app.run(lambda argv: call(), ["gograph"], flags_parser=parse)
    except SystemExit as stop:  # absl ends every call with one
        if stop.code:
            raise
