"""Times, ranges and batches of UUIDs, ULIDs and KSUIDs.

A range is the first and last ID of the times [start, end). A batch has at most 100,000,000 IDs.
"""

from __future__ import annotations

from datetime import datetime, timedelta
from uuid import UUID

from . import _native
from ._arguments import batch_size, span_ms, text, time_of, unix_ms


def uuid_time(id: UUID | str) -> datetime:
    """Returns the time in a UUID of version 1, 6 or 7."""
    return time_of(_native.uuid7_time(id.hex if isinstance(id, UUID) else text("the ID", id)))


def ulid_time(id: str) -> datetime:
    return time_of(_native.ulid_time(text("the ID", id)))


def ksuid_time(id: str) -> datetime:
    return time_of(_native.ksuid_time(text("the ID", id)))


def uuid7_at(time: datetime) -> UUID:
    """Makes an ID for a backfill, from the given time and random bits."""
    return _native.uuid7_at(unix_ms(time))


def uuid7_range(start: datetime, end: datetime, slack: timedelta | float = 0) -> tuple[UUID, UUID]:
    return _native.uuid7_range(*span_ms(start, end, slack))


def ulid_at(time: datetime) -> str:
    """Makes an ID for a backfill, from the given time and random bits."""
    return _native.ulid_at(unix_ms(time))


def ulid_range(start: datetime, end: datetime, slack: timedelta | float = 0) -> tuple[str, str]:
    return _native.ulid_range(*span_ms(start, end, slack))


def ksuid_at(time: datetime) -> str:
    """Makes an ID for a backfill, from the given time and random bits."""
    return _native.ksuid_at(unix_ms(time))


def ksuid_range(start: datetime, end: datetime, slack: timedelta | float = 0) -> tuple[str, str]:
    return _native.ksuid_range(*span_ms(start, end, slack))


def uuid4_batch(count: int) -> list[UUID]:
    return _native.uuid4_batch(batch_size(count))


def uuid7_batch(count: int) -> list[UUID]:
    return _native.uuid7_batch(batch_size(count))


def uuid7_precise_batch(count: int) -> list[UUID]:
    return _native.uuid7_precise_batch(batch_size(count))


def ulid_batch(count: int) -> list[str]:
    return _native.ulid_batch(batch_size(count))


def monotonic_ulid_batch(count: int) -> list[str]:
    return _native.monotonic_ulid_batch(batch_size(count))


def ksuid_batch(count: int) -> list[str]:
    return _native.ksuid_batch(batch_size(count))


def uuid7_at_batch(count: int, time: datetime) -> list[UUID]:
    return _native.uuid7_at_batch(batch_size(count), unix_ms(time))


def ulid_at_batch(count: int, time: datetime) -> list[str]:
    return _native.ulid_at_batch(batch_size(count), unix_ms(time))


def ksuid_at_batch(count: int, time: datetime) -> list[str]:
    return _native.ksuid_at_batch(batch_size(count), unix_ms(time))
