"""An exception for each of the library's error codes."""

from __future__ import annotations

from datetime import timedelta

_by_code: dict[str, type[Error]] = {}


class Error(Exception):
    """The message names the cause and the fix. `code` is stable, and the same in every language."""

    code = "unknown"
    retry_after: timedelta | None = None  # when the same call should succeed, if that is known
    position: int | None = None  # the offset of the first bad character, if parsing failed

    def __init_subclass__(cls, code: str | None = None) -> None:
        if code is not None:
            cls.code = code
            _by_code[code] = cls


class InputError(Error, ValueError):
    """The caller gave something that is not valid."""


class LeaseError(Error):
    """The generator has no node to mint on."""


class RegistryError(Error):
    """The registry, or a record in it, stands in the way."""


class InvalidArgumentError(InputError, code="invalid_argument"):
    """An option, URL, layout or time is not valid."""


class InvalidIdError(InputError, code="invalid_id"):
    """The text or number is not an ID of that kind."""


class ClockDriftError(Error, code="clock_drift"):
    """The next ID would lie more than `max_drift` ahead of the clock."""


class ClockUntrustedError(LeaseError, code="clock_untrusted"):
    """Neither the registry nor the fleet agrees with this host's clock."""


class LeaseExpiredError(LeaseError, code="lease_expired"):
    """The lease was not renewed in time. Minting resumes by itself."""


class NoFreeNodeError(LeaseError, code="no_free_node"):
    """Every permitted node is held or quarantined."""


class NotReadyError(Error, code="not_ready"):
    """A call that never waits could not succeed at once, or a counter is at its ceiling."""


class ExhaustedError(Error, code="exhausted"):
    """The time field, a counter or a monotonic ULID has no value left."""


class ClosedError(Error, code="closed"):
    """The generator was closed."""


class RegistryUnavailableError(RegistryError, code="registry_unavailable"):
    """The registry did not answer in time."""


class RegistryDeniedError(RegistryError, code="registry_denied"):
    """Credentials, privileges or a certificate were refused."""


class RegistryReadOnlyError(RegistryError, code="registry_read_only"):
    """The registry takes no writes."""


class RegistryFullError(RegistryError, code="registry_full"):
    """The registry has no space left."""


class RegistryCorruptError(RegistryError, code="registry_corrupt"):
    """A record cannot be read."""


class RegistryRolledBackError(RegistryError, code="registry_rolled_back"):
    """A counter went back unannounced; an operator must run `oncely registry recover`."""


class NamespaceMissingError(RegistryError, code="namespace_missing"):
    """The namespace was never created, or was lost. The message says what each case needs."""


class NamespaceMismatchError(RegistryError, code="namespace_mismatch"):
    """The namespace pins another layout, node range, drift or identity."""


class NamespaceMovedError(RegistryError, code="namespace_moved"):
    """The namespace has moved to another registry, which the message names."""


class FormatTooNewError(RegistryError, code="format_too_new"):
    """A record was written by a later release."""


class NotBuiltError(Error, code="not_built"):
    """The back end was switched off when the package was built."""


class OperatingSystemError(Error, code="system"):
    """The operating system refused memory, a thread or a file."""


class EntropyFailedError(Error, code="entropy_failed"):
    """The operating system gave no random bytes."""


class CounterMissingError(RegistryError, code="counter_missing"):
    """The counter was never created, or was lost. The message says what each case needs."""


class CounterFrozenError(RegistryError, code="counter_frozen"):
    """The registry may have lost writes; an operator must run `oncely counter raise`."""


class CounterMismatchError(RegistryError, code="counter_mismatch"):
    """Strides or offsets would let two registries give the same ticket."""


class CancelledError(Error, code="cancelled"):
    """A wait was given up. After Ctrl-C, KeyboardInterrupt is raised in its place."""


def make(code: str, message: str, retry_after_ms: int | None, position: int | None) -> Error:
    """Builds the exception for an error of the native module."""
    error = _by_code[code](message)
    if retry_after_ms is not None:
        error.retry_after = timedelta(milliseconds=retry_after_ms)
    error.position = position
    return error
