"""TypeIDs, which are strings such as user_01h455vb4pex5vsknk084sn02q.

A prefix has up to 63 of a-z and _, with a letter at each end. It may be empty.
"""

from __future__ import annotations

from datetime import datetime, timedelta
from uuid import UUID

from . import _native
from ._arguments import text
from ._wide import uuid7_at, uuid7_range, uuid_time


def typeid(prefix: str) -> str:
    """Makes a TypeID that sorts after every earlier one of this process with the same prefix."""
    return _native.typeid(text("the prefix", prefix))


def typeid_format(prefix: str, uuid: UUID | str) -> str:
    """Writes a UUID of any version as a TypeID."""
    return _native.typeid_format(
        text("the prefix", prefix), uuid.hex if isinstance(uuid, UUID) else text("the UUID", uuid))


def typeid_parse(id: str) -> tuple[str, UUID]:
    """Returns the prefix and the UUID. Check that the prefix is the one that you expect."""
    return _native.typeid_parse(text("the ID", id))


def typeid_time(id: str) -> datetime:
    return uuid_time(typeid_parse(id)[1])


def typeid_at(prefix: str, time: datetime) -> str:
    """Makes an ID for a backfill, from the given time and random bits."""
    return typeid_format(prefix, uuid7_at(time))


def typeid_range(prefix: str, start: datetime, end: datetime,
                 slack: timedelta | float = 0) -> tuple[str, str]:
    """Returns the first and last TypeID of the times [start - slack, end + slack)."""
    first, last = uuid7_range(start, end, slack)
    return typeid_format(prefix, first), typeid_format(prefix, last)
