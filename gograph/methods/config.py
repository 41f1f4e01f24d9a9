"""Settings: presets, the files that extend them, and `--set`. A method's fields are the schema."""

import math
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, Field, fields
from functools import reduce
from operator import or_
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike
from gograph.methods.base import Method
from gograph.methods.registry import (
    METHODS,
    PRESETS,
    find,
    method_class,
    method_name,
    plugin_names,
    preset_names,
    register,
)

Settings: TypeAlias = Mapping[str, Any]
Overrides: TypeAlias = Settings | Iterable[str]  # {"a.b": 1}, or ["a.b=1"]

_EMPTY: Settings = {}
_NAMING = {"method", "extends"}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def load_config(config: PathLike | Method, overrides: Overrides = ()) -> Method:
    """A method with its settings.

    Args:
        config: The name of a preset or a method, a TOML file, or a method.
        overrides: Settings to replace, as `{"k": 5}` or `["k=5"]`. One that the method lacks
            goes to every method inside it that has it, and `seed` always does.

    Example:
        >>> load_config("deepgraphgo", {"k": 5}).k
        5
    """
    method = config if isinstance(config, Method) else _Reader().open(os.fspath(config))
    method = _Reader().method(_table_of(overrides), method)
    method_from_dict(method_to_dict(method))  # so that no model is trained that cannot be loaded
    return method


def method_to_dict(method: Method) -> dict[str, Any]:
    """Every setting, as JSON types, so that a later change of a default does not alter it."""
    settings = {field.name: _plain(getattr(method, field.name)) for field in fields(method)}
    return {"method": method_name(type(method)), **settings}


def method_from_dict(table: Settings) -> Method:
    """The method that `method_to_dict` described. Its name can only select a known method."""
    for name in _stored_names(table):
        if name not in METHODS and name not in plugin_names():
            raise GographError(
                f"this model's method, {name!r}, is not part of this gograph; give the file that "
                "defines it as --plugin FILE.py, or install the package that provides it"
            )
    return _Reader().method(table)


def _stored_names(table: Settings) -> Iterator[str]:
    if isinstance(name := table.get("method"), str):
        yield name
    for value in table.values():
        if isinstance(value, Mapping):
            yield from _stored_names(value)


def result_settings(value: Any) -> Any:
    """A method as in `method_to_dict`, without the settings that cannot change its result."""
    if isinstance(value, Method):
        settings = {f.name: getattr(value, f.name) for f in fields(value) if f.compare}
        value = {"method": method_name(type(value)), **settings}
    if isinstance(value, dict):
        return {name: result_settings(item) for name, item in value.items()}
    return _plain(value)


def differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """How two results of `result_settings` differ, a phrase for each setting."""
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("method") != new.get("method"):
            old, new = ({"method": table.get("method")} for table in (old, new))
        for name in old | new:
            yield from differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        was, now = (v.get("method", v) if isinstance(v, dict) else v for v in (old, new))
        yield f"{key} was {was} and is now {now}"


def _plain(value: Any) -> Any:
    if isinstance(value, Method):
        return method_to_dict(value)
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _table_of(overrides: Overrides) -> Settings:
    """Dotted keys as nested tables."""
    if not isinstance(overrides, Mapping):
        pairs = [overrides] if isinstance(overrides, str) else list(overrides)
        if malformed := [pair for pair in pairs if "=" not in pair]:
            raise GographError(f"--set {malformed[0]} has no value; write --set key=value")
        parts = (pair.partition("=") for pair in pairs)
        overrides = {key.strip(): value.strip() for key, _, value in parts}
    root: dict[str, Any] = {}
    for key in sorted(overrides):  # so that `a=preset` comes before `a.b=1`
        *parents, last = key.split(".")
        table = root
        for name in parents:
            held = table.get(name, {})
            table[name] = dict(held) if isinstance(held, Mapping) else {"extends": held}
            table = table[name]
        table[last] = overrides[key]
    return root


def _nested(value: Any) -> list[Method]:
    values = value.values() if isinstance(value, dict) else [value]
    return [item for item in values if isinstance(item, Method)]


def _setting_names(values: Settings) -> set[str]:
    """Those of a method with these values, and of every method inside it."""
    inner = [method for value in values.values() for method in _nested(value)]
    tables = ({field.name: getattr(each, field.name) for field in fields(each)} for each in inner)
    return set(values).union(*map(_setting_names, tables))


class _Reader:
    """Builds methods from tables. It knows which files are open, as they can name one another."""

    def __init__(self, folder: Path = Path(), chain: tuple[str, ...] = ()) -> None:
        self.folder, self.chain = folder, chain

    def open(self, name: str) -> Method:
        if name in preset_names():
            file: Any = PRESETS / f"{name}.toml"
        elif Path(name).suffix == ".py":
            raise GographError(f"{name} is code; give it as --plugin, and its method as --config")
        elif (self.folder / name).is_file():
            file = (self.folder / name).resolve()
        elif Path(name).suffix == ".toml" or len(Path(name).parts) > 1:
            raise GographError(f"there is no config file {self.folder / name}; check the path")
        elif offer := find(name):
            return offer if isinstance(offer, Method) else self.method({"method": name})
        else:
            error = unknown("preset", name, [*preset_names(), *plugin_names()])
            raise GographError(f"{error}. For a method of your own, give its file with --plugin")
        if str(file) in self.chain:
            raise GographError(f"{name} extends itself; extend a preset or another file")
        reader = _Reader(Path(str(file)).parent, (*self.chain, str(file)))
        try:
            return reader.method(tomllib.loads(file.read_text("utf-8-sig")))
        except (tomllib.TOMLDecodeError, UnicodeError) as error:
            raise GographError(f"{name} is not TOML in UTF-8: {error}") from None
        except GographError as error:
            raise GographError(f"{name}: {error}") from None

    def method(
        self, table: Settings, base: Method | None = None, outer: Settings = _EMPTY
    ) -> Method:
        """What the table names, or else `base`, with the table's settings over `outer`'s.

        A setting that the method lacks goes on to the methods inside it, and `seed` always does.
        """
        own = dict(table)
        name, parent = own.pop("method", None), own.pop("extends", None)
        if name is not None and parent is not None:
            raise GographError("`method` and `extends` are both given; keep one")
        if name is not None:
            kind = method_class(str(name))
            values = {field.name: _default(field, field.name in own) for field in fields(kind)}
        elif base := base if parent is None else self.open(str(parent)):
            kind = type(base)
            register(kind)
            values = {field.name: getattr(base, field.name) for field in fields(base)}
        else:
            raise GographError('no method is named; add `extends = "PRESET"` or `method = "NAME"`')
        given, types = {**outer, **own}, get_type_hints(kind)
        inward = {key: value for key, value in given.items() if key not in values or key == "seed"}
        for key, value in values.items():
            if key in given or _nested(value):
                values[key] = self.value(key, given.get(key, _EMPTY), types[key], value, inward)
        known = _setting_names(values)
        if unknown_names := [key for key in own if key not in known]:
            if not known:
                raise GographError(
                    f"{kind.__name__} has no settings; leave {unknown_names[0]!r} out"
                )
            raise unknown("setting", unknown_names[0], known)
        return kind(**values)

    def value(self, key: str, given: Any, kind: Any, current: Any, outer: Settings) -> Any:
        """`given` as a `kind`. Text is parsed, since that is all that `--set` can give."""
        if get_origin(kind) in (UnionType, Union) and NoneType in get_args(kind):
            if str(given).lower() == "none":
                return None
            kind = reduce(or_, (each for each in get_args(kind) if each is not NoneType))
        if get_origin(kind) is Literal:
            choices = {str(choice): choice for choice in get_args(kind)}
            if str(given) not in choices:
                raise unknown(key, str(given), choices)
            return choices[str(given)]
        if get_origin(kind) is tuple:
            if isinstance(given, str):
                given = [item.strip(" \"'") for item in given.strip("[]()").split(",") if item]
            items = given if isinstance(given, list | tuple) else [given]
            return tuple(self.value(key, item, get_args(kind)[0], None, outer) for item in items)
        if get_origin(kind) is dict:
            if not isinstance(given, Mapping):
                raise GographError(f"{key} is a table; set one entry with {key}.NAME=value")
            for name, item in given.items():
                if isinstance(item, Mapping) and not (name in current or _NAMING & item.keys()):
                    raise unknown(f"entry of {key}", name, current)
            return {
                name: self.value(f"{key}.{name}", item, get_args(kind)[1], current.get(name), outer)
                for name, item in {**current, **given}.items()
            }
        if kind in _WANTED:
            return _scalar(key, given, kind)
        if get_origin(kind) or not (isinstance(kind, type) and issubclass(kind, Method)):
            raise GographError(
                f"the setting {key} has a type that cannot be saved, {kind}; use int, float, "
                "bool, str, a method, or one of them as in `tuple[int, ...]` or `int | None`"
            )
        if isinstance(given, Method):
            given, current = _EMPTY, given
        try:
            table = given if isinstance(given, Mapping) else {"extends": given}
            method = self.method(table, current, outer)
        except GographError as error:
            raise GographError(f"{key}: {error}") from None
        if not isinstance(method, kind):
            raise GographError(f"{key} must be a {kind.__name__}, not {method_name(type(method))}")
        return method


def _default(field: Field[Any], is_given: bool) -> Any:
    if field.default_factory is not MISSING:
        return field.default_factory()
    if field.default is MISSING and not is_given:
        raise GographError(f"the setting {field.name} has no default; give it one in its class")
    return field.default


def _scalar(key: str, given: Any, kind: type) -> Any:
    text = str(given)
    try:
        if kind is str and isinstance(given, str | os.PathLike):
            return text
        if kind is bool:
            return _TRUTH[text.lower()]
        if kind in (int, float) and math.isfinite(kind(text)):
            return kind(text)
    except (KeyError, ValueError):
        pass
    raise GographError(f"{key} must be {_WANTED[kind]}, not {given!r}")
