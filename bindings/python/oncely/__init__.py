"""IDs that never repeat.

    with oncely.Snowflake.from_environment() as ids:
        ids.next()      # an int below 2**63
    oncely.uuid7()      # a uuid.UUID
"""

from ._admin import Admin, CounterStatus, FleetStatus, NodeStatus
from ._errors import (
    CancelledError, ClockDriftError, ClockUntrustedError, ClosedError, CounterFrozenError,
    CounterMismatchError, CounterMissingError, EntropyFailedError, Error, ExhaustedError,
    FormatTooNewError, InputError, InvalidArgumentError, InvalidIdError, LeaseError,
    LeaseExpiredError, NamespaceMismatchError, NamespaceMissingError, NamespaceMovedError,
    NoFreeNodeError, NotBuiltError, NotReadyError, OperatingSystemError, RegistryCorruptError,
    RegistryDeniedError, RegistryError, RegistryFullError, RegistryReadOnlyError,
    RegistryRolledBackError, RegistryUnavailableError)
from ._generators import Snowflake, SnowflakePool, SnowflakeStats, Tickets, TicketsStats
from ._id import Id
from ._layout import Layout, Parts, from_base32, partition, to_base32
from ._mask import Masker
from ._native import (
    ksuid, monotonic_ulid, reseed, ulid, uuid4, uuid7, uuid7_precise, version as _version)
from ._typeid import typeid, typeid_at, typeid_format, typeid_parse, typeid_range, typeid_time
from ._wide import (
    ksuid_at, ksuid_at_batch, ksuid_batch, ksuid_range, ksuid_time, monotonic_ulid_batch, ulid_at,
    ulid_at_batch, ulid_batch, ulid_range, ulid_time, uuid4_batch, uuid7_at, uuid7_at_batch,
    uuid7_batch, uuid7_precise_batch, uuid7_range, uuid_time)

__version__ = _version

__all__ = [
    "Admin", "CancelledError", "ClockDriftError", "ClockUntrustedError", "ClosedError",
    "CounterFrozenError", "CounterMismatchError", "CounterMissingError", "CounterStatus",
    "EntropyFailedError", "Error", "ExhaustedError", "FleetStatus", "FormatTooNewError", "Id",
    "InputError", "InvalidArgumentError", "InvalidIdError", "Layout", "LeaseError",
    "LeaseExpiredError", "Masker", "NamespaceMismatchError", "NamespaceMissingError",
    "NamespaceMovedError", "NoFreeNodeError", "NodeStatus", "NotBuiltError", "NotReadyError",
    "OperatingSystemError", "Parts", "RegistryCorruptError", "RegistryDeniedError", "RegistryError",
    "RegistryFullError", "RegistryReadOnlyError", "RegistryRolledBackError",
    "RegistryUnavailableError", "Snowflake", "SnowflakePool", "SnowflakeStats", "Tickets",
    "TicketsStats", "from_base32", "ksuid", "ksuid_at", "ksuid_at_batch", "ksuid_batch",
    "ksuid_range", "ksuid_time", "monotonic_ulid", "monotonic_ulid_batch", "partition", "reseed",
    "to_base32", "typeid", "typeid_at", "typeid_format", "typeid_parse", "typeid_range",
    "typeid_time", "ulid", "ulid_at", "ulid_at_batch", "ulid_batch", "ulid_range", "ulid_time",
    "uuid4", "uuid4_batch", "uuid7", "uuid7_at", "uuid7_at_batch", "uuid7_batch", "uuid7_precise",
    "uuid7_precise_batch", "uuid7_range", "uuid_time",
]
