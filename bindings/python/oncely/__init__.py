"""IDs that never repeat.

    with oncely.Snowflake.from_environment() as ids:
        ids.next()      # an int below 2**63
    oncely.uuid7()      # a uuid.UUID
"""

from ._errors import (
    CancelledError, ClockDriftError, ClockUntrustedError, ClosedError, CounterFrozenError,
    CounterMismatchError, CounterMissingError, EntropyFailedError, Error, ExhaustedError,
    FormatTooNewError, InputError, InvalidArgumentError, InvalidIdError, LeaseError,
    LeaseExpiredError, NamespaceMismatchError, NamespaceMissingError, NoFreeNodeError,
    NotBuiltError, NotReadyError, OperatingSystemError, RegistryCorruptError, RegistryDeniedError,
    RegistryError, RegistryFullError, RegistryReadOnlyError, RegistryRolledBackError,
    RegistryUnavailableError)
from ._generators import Snowflake, SnowflakeStats, Tickets, TicketsStats
from ._layout import Layout, Parts, partition
from ._mask import Masker
from ._native import ksuid, monotonic_ulid, reseed, ulid, uuid4, uuid7, version as _version
from ._wide import (
    ksuid_at, ksuid_range, ksuid_time, ulid_at, ulid_range, ulid_time, uuid7_at, uuid7_range,
    uuid_time)

__version__ = _version

__all__ = [
    "CancelledError", "ClockDriftError", "ClockUntrustedError", "ClosedError", "CounterFrozenError",
    "CounterMismatchError", "CounterMissingError", "EntropyFailedError", "Error", "ExhaustedError",
    "FormatTooNewError", "InputError", "InvalidArgumentError", "InvalidIdError", "Layout",
    "LeaseError", "LeaseExpiredError", "Masker", "NamespaceMismatchError", "NamespaceMissingError",
    "NoFreeNodeError", "NotBuiltError", "NotReadyError", "OperatingSystemError", "Parts",
    "RegistryCorruptError", "RegistryDeniedError", "RegistryError", "RegistryFullError",
    "RegistryReadOnlyError", "RegistryRolledBackError", "RegistryUnavailableError", "Snowflake",
    "SnowflakeStats", "Tickets", "TicketsStats", "ksuid", "ksuid_at", "ksuid_range", "ksuid_time",
    "monotonic_ulid", "partition", "reseed", "ulid", "ulid_at", "ulid_range", "ulid_time", "uuid4",
    "uuid7", "uuid7_at", "uuid7_range", "uuid_time",
]
