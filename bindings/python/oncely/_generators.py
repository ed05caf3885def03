"""The generators that need a registry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NoReturn, TypeVar, cast

from . import _native, _process
from ._arguments import text, whole
from ._errors import Error
from ._layout import Layout
from ._options import SnowflakeKeywords, TicketsKeywords

_Self = TypeVar("_Self", bound="_Generator")
_SnowflakeT = TypeVar("_SnowflakeT", bound="Snowflake")

_ENVIRONMENT = cast(str, object())


@dataclass(frozen=True)
class SnowflakeStats:
    """Counts are for this process: a forked child starts from zero."""

    ready: bool
    node: int | None
    borrowed: timedelta
    drift: timedelta
    lease_left: timedelta
    lifetime_used: float
    refusals: dict[str, int]
    claims: int
    renewals: int
    registry_writes: int
    registry_failures: int
    renewal_latency: timedelta
    clock_offset: timedelta | None
    registry_space_used: float | None
    trouble: Error | None


@dataclass(frozen=True)
class TicketsStats:
    """Counts are for this process: a forked child starts from zero."""

    ready: bool
    issued: int
    in_hand: int
    blocks: int
    block_size: int
    waits: int
    refusals: int
    registry_writes: int
    registry_failures: int
    trouble: Error | None


class _Generator:
    def _core(self) -> _native.Snowflake | _native.Tickets:
        return cast("_native.Snowflake | _native.Tickets", self)

    def _start(self, *arguments: object) -> None:
        _process.attend()
        try:
            super().__init__(*arguments)
            _process.generators.add(self._core())
        finally:
            _process.log_events()

    def batch(self, count: int) -> list[int]:
        """Up to 100,000,000 at once."""
        return self._core()._batch(whole("count", count, 100_000_000))

    def close(self) -> None:
        """Stops for good, within 3 s. Garbage collection and the interpreter's exit do it too."""
        self._core()._close()
        _process.log_events()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError(
            f"a {type(self).__name__} cannot be pickled or copied, since the copy would repeat its "
            "IDs; open one in each process, or let a forked child inherit it")


class Snowflake(SnowflakeKeywords, _Generator, _native.Snowflake):
    """64-bit IDs that never repeat within a namespace, and rise within a generator.

    It leases a node from `registry`, such as "etcd://db1:2379", or "local" for this host alone.
    Share it between threads. A forked child claims a node of its own with its first ID.
    Durations are timedeltas or seconds, and None means the library's default.
    """

    def _open(self, registry: str, options: dict[str, str]) -> None:
        self._start(None if registry is _ENVIRONMENT else text("registry", registry), options)
        self.layout = Layout(self._layout().name())

    @classmethod
    def from_environment(cls: type[_SnowflakeT], **options: Any) -> _SnowflakeT:
        """Opens $ONCELY_REGISTRY. ONCELY_NODE and the other variables override `options`, but two
        different namespaces are an error."""
        return cls(_ENVIRONMENT, **options)

    def stats(self) -> SnowflakeStats:
        return SnowflakeStats(*self._stats())


class Tickets(TicketsKeywords, _Generator, _native.Tickets):
    """The numbers of a counter that `oncely counter init` made, each once. Unused ones leave gaps.

    Of several registries, up to 8, the first that works is used until it fails.
    """

    def _open(self, registry: str | Sequence[str], counter: str, options: dict[str, str]) -> None:
        urls = [registry] if isinstance(registry, str) else registry
        self._start([text("registry", url) for url in urls], text("counter", counter), options)

    def stats(self) -> TicketsStats:
        return TicketsStats(*self._stats())
