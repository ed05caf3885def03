"""Keyword arguments, as the library's table of options defines them.

The build writes `_options.pyi` from `stub()`, so that type checkers know each keyword and its type.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from ._arguments import duration_ms, node_range, text, whole
from ._errors import InvalidArgumentError
from ._layout import Layout

_TYPES = {"N": "int", "D": "timedelta | float", "A-B": "range", "L": "Layout | str", "": "bool"}


class SnowflakeKeywords:
    _open: Callable[..., None]

    def __init__(self, registry: str, **options: object) -> None:
        self._open(registry, _texts(_native.Snowflake._options(), options))


class SnowflakePoolKeywords:
    _open: Callable[..., None]

    def __init__(self, registry: str, size: int, **options: object) -> None:
        self._open(registry, size, _texts(_native.SnowflakePool._options(), options))


class TicketsKeywords:
    _open: Callable[..., None]

    def __init__(self, registry: str | Sequence[str], counter: str, **options: object) -> None:
        self._open(registry, counter, _texts(_native.Tickets._options(), options))


def _texts(rows: list[_native._Row], options: dict[str, Any]) -> dict[str, str]:
    """Spells each keyword's value as the command line would, under the name of its flag."""
    texts = {}
    for name, keyword, kind, optional, most, choices in rows:
        keyword = keyword or name.replace("-", "_")
        if keyword not in options:
            continue
        value = options.pop(keyword)
        if value is None and (optional or kind == "D"):
            continue
        if kind == "N":
            texts[name] = str(whole(keyword, value, most))
        elif kind == "D":
            texts[name] = f"{duration_ms(keyword, value, most)}ms"
        elif kind == "A-B":
            texts[name] = node_range(keyword, value)
        elif kind == "L":
            texts[name] = value.name if isinstance(value, Layout) else text(keyword, value)
        elif kind == "":
            if isinstance(value, str) and keyword != "check_clock":  # which has always taken any
                raise TypeError(f"{keyword} must be a bool, not str")
            texts[name] = str(bool(value) != name.startswith("no-"))
        elif choices and value not in choices:
            raise InvalidArgumentError(f"{keyword} must be one of {', '.join(choices)}")
        else:
            texts[name] = text(keyword, value)
    if options:
        unknown = next(iter(options))
        advice = "; put it in a file, and add ?password_file=FILE to the registry's URL"
        raise TypeError(f"unexpected keyword argument {unknown!r}"
                        + (advice if unknown in ("token", "password") else ""))
    return texts


def check_snowflake_keywords(options: dict[str, Any]) -> None:
    _texts(_native.Snowflake._options(), dict(options))


def _show_keywords(method: Any, rows: list[_native._Row]) -> None:
    """Makes `help` and `inspect.signature` list the keywords that `**options` stands for."""
    signature = inspect.signature(method)
    keywords = [inspect.Parameter(keyword or name.replace("-", "_"), inspect.Parameter.KEYWORD_ONLY,
                                  default=...) for name, keyword, *_ in rows]
    method.__signature__ = signature.replace(
        parameters=[*list(signature.parameters.values())[:-1], *keywords])


_show_keywords(SnowflakeKeywords.__init__, _native.Snowflake._options())
_show_keywords(SnowflakePoolKeywords.__init__, _native.SnowflakePool._options())
_show_keywords(TicketsKeywords.__init__, _native.Tickets._options())


def stub() -> str:
    lines = ["from datetime import timedelta", "from typing import Literal, Sequence",
             "from ._layout import Layout"]
    for native, first in [(_native.Snowflake, "registry: str"),
                          (_native.SnowflakePool, "registry: str, size: int"),
                          (_native.Tickets, "registry: str | Sequence[str], counter: str")]:
        lines += [f"class {native.__name__}Keywords:", f"    def __init__(self, {first}, *,"]
        for name, keyword, kind, optional, _, choices in native._options():
            annotation = _TYPES.get(kind, f"Literal{choices}" if choices else "str")
            annotation += " | None" if optional or kind == "D" else ""
            lines.append(f"        {keyword or name.replace('-', '_')}: {annotation} = ...,")
        lines.append("    ) -> None: ...")
    return "\n".join(lines)
