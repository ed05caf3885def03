"""What the bits of a Snowflake ID mean."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

from . import _native
from ._arguments import MILLISECOND, snowflake_id, span_ms, text, time_of, unix_ms, whole


class Parts(NamedTuple):
    time: datetime
    node: int
    sequence: int


class Layout:
    """The epoch, the length of a tick, and the order and widths of a Snowflake ID's fields.

    `name` is a preset such as "twitter", or a spec: "time:41,node:13,sequence:10,epoch=2024-01-01".
    """

    def __init__(self, name: str = "default") -> None:
        self._core = _native.Layout(text("a layout", name))

    @property
    def name(self) -> str:
        """The name of the first preset that this layout equals, or its spec if it equals none."""
        return self._core.name()

    @property
    def epoch(self) -> datetime:
        return time_of(self._core.times()[0])

    @property
    def tick(self) -> timedelta:
        return self._core.times()[1] * MILLISECOND

    @property
    def end(self) -> datetime:
        """The time at which minting ends."""
        return time_of(self._core.times()[2])

    def decompose(self, id: int | str) -> Parts:
        time, node, sequence = self._core.decompose(snowflake_id(id))
        return Parts(time_of(time), node, sequence)

    def compose(self, time: datetime, node: int, sequence: int) -> int:
        """Builds an ID from parts. The uniqueness guarantee does not cover such an ID."""
        return self._core.compose(unix_ms(time), whole("node", node, 2**32 - 1),
                                  whole("sequence", sequence, 2**32 - 1))

    def range(self, start: datetime, end: datetime,
              slack: timedelta | float = 0) -> tuple[int, int]:
        """Returns the first and last ID of the times [start - slack, end + slack).

        If no ID has such a time, the first is greater than the last. A layout with its node above
        its time has no ranges, and raises InvalidArgumentError.
        """
        return self._core.range(*span_ms(start, end, slack))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[type[Layout], tuple[str]]:
        return Layout, (self.name,)

    def __repr__(self) -> str:
        return f"Layout({self.name!r})"


def to_base32(id: int | str) -> str:
    """Writes an ID as 13 characters that sort as the IDs do, which is the text of a TSID."""
    return _native.to_base32(snowflake_id(id))


def from_base32(id: str) -> int:
    """Reads what `to_base32` writes, in either case. It reads O as 0, and I and L as 1."""
    return _native.from_base32(text("the ID", id))


def partition(id: int | str, n: int) -> int:
    """Maps an ID to a number in range(n). It spreads IDs evenly, which id % n does not."""
    return _native.partition(snowflake_id(id), whole("n", n, 2**64 - 1))
