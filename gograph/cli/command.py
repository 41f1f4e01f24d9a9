"""A command is a set of absl flags, handed to the Python function of the same name."""

from collections.abc import Callable, Iterator
from typing import Any

from absl import flags

import gograph
from gograph.core.errors import GographError, unknown

Show = Callable[[Any, dict[str, Any]], None]


class Command:
    """Flags that were not given are not passed, so each default is written once, in Python."""

    def __init__(self, name: str) -> None:
        self.name = name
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
        if "--help" in arguments or "-h" in arguments:
            print(self._help())
        else:
            given = self._parse(arguments)
            self._show(getattr(gograph, self.name)(**given), given)

    def _help(self) -> str:
        lines = [f"gograph {self.name}: {gograph.COMMANDS[self.name]}.", ""]
        for name in self.flags:
            lead = f"  --{name:<16} "
            text = self.flags[name].help
            lines.append(flags.text_wrap(text, 100, " " * len(lead), lead))
        return "\n".join(lines)

    def _parse(self, arguments: list[str]) -> dict[str, Any]:
        self.flags.unparse_flags()  # absl remembers the last call, even one that failed
        try:
            _, *stray = self.flags([self.name, *self._spelled_out(arguments)])
        except flags.UnrecognizedFlagError as error:
            raise unknown("flag", f"--{error.flagname}", (f"--{f}" for f in self.flags)) from None
        except flags.Error as error:
            raise GographError(f"{error}; see `gograph {self.name} --help`") from None
        if stray:
            raise GographError(f"{stray[0]!r} belongs to no flag; see `gograph {self.name} --help`")
        given = {name: self.flags[name].value for name in self.flags if self.flags[name].present}
        for name in given:
            if self.flags[name].present > 1 and not self._repeats(name):
                raise GographError(f"--{name} takes one value, but was given more than once")
        if missing := [f"--{name}" for name in self.required if name not in given]:
            raise GographError(f"{self.name} needs {' and '.join(missing)}")
        return given

    def _repeats(self, name: str) -> bool:
        return name in self.flags and isinstance(self.flags[name], flags.MultiFlag)

    def _spelled_out(self, arguments: list[str]) -> Iterator[str]:
        """Reads `--network a b`, as a shell expands a glob, as `--network a --network b`."""
        name, has_value = "", False
        for argument in arguments:
            if argument.startswith("--"):
                name, equals, value = argument[2:].partition("=")
                name, has_value = name.replace("-", "_"), bool(equals)
                yield f"--{name}{equals}{value}"
            else:
                yield f"--{name}={argument}" if has_value and self._repeats(name) else argument
                has_value = True
