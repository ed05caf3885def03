"""The generators that need a registry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NoReturn, TypeVar, cast

from . import _native, _process
from ._arguments import batch_size, text, whole
from ._errors import ClosedError, Error
from ._layout import Layout
from ._options import SnowflakeKeywords, SnowflakePoolKeywords, TicketsKeywords

_Self = TypeVar("_Self", bound="_Generator")
_SnowflakeT = TypeVar("_SnowflakeT", bound="Snowflake")
_PoolT = TypeVar("_PoolT", bound="SnowflakePool")
_TicketsT = TypeVar("_TicketsT", bound="Tickets")

_ENVIRONMENT = cast(str, object())


@dataclass(frozen=True)
class SnowflakeStats:
    """The counts cover this process alone, so a forked child starts from zero."""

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
    """The counts cover this process alone, so a forked child starts from zero."""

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
    def _core(self) -> _native._Generator:
        return cast("_native._Generator", self)

    def _start(self, *arguments: object) -> None:
        _process.attend()
        try:
            super().__init__(*arguments)
            _process.generators.add(self._core())
        finally:
            self._log_opening()

    def _log_opening(self) -> None:
        _process.log_events()

    def batch(self, count: int) -> list[int]:
        """Returns a list of `count` IDs. The count is at most 100,000,000."""
        return self._core()._batch(batch_size(count))

    async def next_async(self) -> int:
        """Is like `next`, but waits on a thread of the loop's executor, and can be cancelled."""
        try:
            return self._core().try_next()
        except ClosedError:
            raise
        except Error:
            pass  # `next` decides whether the refusal is worth waiting for
        import asyncio  # here, because importing it takes longer than importing this package
        _process.attend()  # a forked child is about to claim a node
        stop = _native.Stop()
        try:
            return await asyncio.to_thread(self._core()._next_until, stop)
        finally:
            stop.set()

    def close(self) -> None:
        """Stops the generator for good, within 3 s. Garbage collection and exit close it too."""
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
    """Mints 64-bit IDs that never repeat within a namespace, and rise within a generator.

    The generator leases a node from `registry`, such as "etcd://db1:2379" or "local". Threads can
    share it. A forked child claims a node of its own with its first ID. docs/options.md lists the
    keywords. A duration is a timedelta or a number of seconds, and None stands for its default.
    """

    def _open(self, registry: str, options: dict[str, str]) -> None:
        self._start(None if registry is _ENVIRONMENT else text("registry", registry), options)
        self.layout = Layout(self._layout().name())

    @classmethod
    def from_environment(cls: type[_SnowflakeT], **options: Any) -> _SnowflakeT:
        """Opens a generator on the registry that ONCELY_REGISTRY names.

        Variables such as ONCELY_NODE override `options`. The exception is the namespace: if
        `options` and ONCELY_NAMESPACE name different ones, opening fails.
        """
        return cls(_ENVIRONMENT, **options)

    def stats(self) -> SnowflakeStats:
        return SnowflakeStats(*self._stats())


class SnowflakePool(SnowflakePoolKeywords, _Generator, _native.SnowflakePool):
    """Mints Snowflake IDs on `size` nodes, from 1 to 1,024, to exceed one node's IDs a second.

    The IDs never repeat within a namespace, but they rise only within each node. The methods and
    the keywords are those of Snowflake. A forked child claims as many nodes again.
    """

    def _open(self, registry: str, size: int, options: dict[str, str]) -> None:
        self._start(None if registry is _ENVIRONMENT else text("registry", registry),
                    whole("size", size, 1024, least=1), options)
        self.layout = Layout(self._layout().name())

    @classmethod
    def from_environment(cls: type[_PoolT], size: int, **options: Any) -> _PoolT:
        """Takes the registry and the options from the environment, as Snowflake does."""
        return cls(_ENVIRONMENT, size, **options)

    def stats(self) -> list[SnowflakeStats]:
        """Returns the figures of each of the pool's nodes."""
        return [SnowflakeStats(*fields) for fields in self._stats()]


class Tickets(TicketsKeywords, _Generator, _native.Tickets):
    """Hands out each number of a counter at most once. Numbers that go unused leave gaps.

    `oncely counter init` creates the counter. `registry` is one URL or a list of up to 8, of which
    the first that works is used until it fails. docs/options.md lists the keywords.
    """

    def _open(self, registry: str | Sequence[str], counter: str, options: dict[str, str]) -> None:
        urls = [registry] if isinstance(registry, str) else registry
        self._start(None if registry is _ENVIRONMENT else [text("registry", url) for url in urls],
                    text("counter", counter), options)

    @classmethod
    def from_environment(cls: type[_TicketsT], counter: str, **options: Any) -> _TicketsT:
        """Opens a generator on the one registry that ONCELY_REGISTRY names.

        Variables such as ONCELY_BLOCK override `options`, as they do for Snowflake.
        """
        return cls(_ENVIRONMENT, counter, **options)

    def stats(self) -> TicketsStats:
        return TicketsStats(*self._stats())
