"""The value that the frameworks' columns hold."""

from __future__ import annotations

import contextlib
import operator
import re
from collections.abc import Callable
from typing import Any, NoReturn

from ._errors import InvalidIdError

# Rows from before a table used Oncely may have any bigint as their key, even a negative one. A
# query for a larger number must find nothing and not fail, so the bound is that of `int` itself.
_INTEGER = re.compile(r"-?[0-9]{1,4300}")


def _comparison(compare: Callable[[int, int], bool]) -> Callable[[str, object], bool]:
    def method(self: str, other: object) -> Any:
        if isinstance(other, int) or isinstance(other, str) and _INTEGER.fullmatch(other):
            return compare(int(self), int(other))
        return NotImplemented
    return method


class Id(str):
    """An ID as a string of digits, which compares and sorts as the number that it spells.

    It is a str because `json` writes every kind of int as a number, which JavaScript would round.
    It equals its int, but it hashes as a str, so a set or dict that holds it does not find the int.
    """

    __slots__ = ()
    __module__ = "oncely"  # pickles store this name, so it must be the public one

    def __new__(cls, value: int | str) -> Id:
        if isinstance(value, str):
            if not _INTEGER.fullmatch(value):
                raise InvalidIdError(f"an ID is a string of up to 4,300 digits, not {value[:40]!r}")
            return super().__new__(cls, int(value))
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise TypeError(
                f"an ID must be an int or a string of digits, not {type(value).__name__}")
        return super().__new__(cls, operator.index(value))

    def __eq__(self, other: object) -> bool:
        return int(self) == other if isinstance(other, int) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return int(self) != other if isinstance(other, int) else super().__ne__(other)

    def __mul__(self, other: object) -> NoReturn:
        raise TypeError("an Id is a string; use int(id) for arithmetic, or str(id) for text")

    def __add__(self, other: str) -> str:
        return self.__mul__(other) if isinstance(other, Id) else str(self) + other

    __rmul__ = __mul__
    __hash__ = str.__hash__
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)


def converted(value: Any) -> Any:
    """Makes an Id of `value`, but leaves what is no ID, such as an expression, to the framework."""
    if value is not None and not isinstance(value, Id):
        with contextlib.suppress(TypeError, ValueError):
            return Id(value)
    return value
