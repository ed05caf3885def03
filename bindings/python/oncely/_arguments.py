"""Checks Python's values and converts them for the native module, and converts results back."""

from __future__ import annotations

import operator
from datetime import datetime, timedelta, timezone

from . import _native
from ._errors import InvalidArgumentError, InvalidIdError

MILLISECOND = timedelta(milliseconds=1)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def whole(name: str, value: int, most: int, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    if not least <= value <= most:
        raise InvalidArgumentError(f"{name} must be from {least} to {most:,}")
    return operator.index(value)


def batch_size(count: int) -> int:
    return whole("count", count, 100_000_000)


def text(name: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    if "\0" in value or any("\ud800" <= letter <= "\udfff" for letter in value):
        raise InvalidArgumentError(f"{name} must be valid Unicode with no NUL character")
    return value


def snowflake_id(value: int | str) -> int:
    """Accepts an int or a string of digits, because IDs travel through JSON as strings."""
    if isinstance(value, str):
        return _native.parse_id(text("the ID", value))
    try:
        return whole("a Snowflake ID", value, 2**64 - 1)
    except InvalidArgumentError as error:
        raise InvalidIdError(*error.args) from None


def duration_ms(name: str, value: timedelta | float, most_ms: int) -> int:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if not isinstance(seconds, (int, float)):
        raise TypeError(f"{name} must be a timedelta or seconds, not {type(value).__name__}")
    if not 0 <= seconds <= most_ms / 1000:
        raise InvalidArgumentError(f"{name} must be from 0 to {most_ms / 3_600_000:g} hours")
    return round(seconds * 1000)


def node_range(name: str, nodes: range) -> str:
    if not isinstance(nodes, range) or nodes.step != 1 or not nodes:
        raise InvalidArgumentError(f"{name} must be a range with no gaps, such as range(8, 16)")
    return "-".join(str(whole("a node", node, 2**32 - 1)) for node in (nodes[0], nodes[-1]))


def _since_epoch(time: datetime) -> timedelta:
    if not isinstance(time, datetime):
        raise TypeError(f"a time must be a datetime, not {type(time).__name__}")
    if time.utcoffset() is None:
        raise InvalidArgumentError(
            f"{time} is naive, so it could be any zone's; give it one, such as tzinfo=timezone.utc")
    return time - _UNIX_EPOCH


def unix_ms(time: datetime) -> int:
    return _since_epoch(time) // MILLISECOND


def span_ms(start: datetime, end: datetime, slack: timedelta | float) -> tuple[int, int]:
    """Rounds both ends outwards, so that a range never misses an ID."""
    margin = duration_ms("slack", 0 if slack is None else slack, 48 * 3_600_000)
    return unix_ms(start) - margin, -(-_since_epoch(end) // MILLISECOND) + margin


def time_of(milliseconds: int) -> datetime:
    try:
        return _UNIX_EPOCH + milliseconds * MILLISECOND
    except OverflowError:
        raise InvalidIdError(
            f"the time, {milliseconds} ms after 1970, is beyond datetime's year 9999") from None
