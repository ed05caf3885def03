"""The generators that need a registry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, NoReturn, TypeVar, cast

from . import _native, _process
from ._arguments import duration_ms, text, whole
from ._errors import Error, InvalidArgumentError
from ._layout import Layout

_Self = TypeVar("_Self", bound="_Generator")
_SnowflakeT = TypeVar("_SnowflakeT", bound="Snowflake")

_PROBES = ("lowest", "hash", "address")
_LARGEST_NODE = 2**32 - 1
_LARGEST_BLOCK = 1_000_000_000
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

    def _open(self, *arguments: object) -> None:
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


class Snowflake(_Generator, _native.Snowflake):
    """64-bit IDs that never repeat within a namespace, and rise within a generator.

    It leases a node from `registry`, such as "etcd://db1:2379", or "local" for this host alone.
    Share it between threads. A forked child claims a node of its own with its first ID.
    Durations are timedeltas or seconds, and None means the library's default.
    """

    def __init__(
        self,
        registry: str,
        *,
        namespace: str = "default",
        layout: Layout | str | None = None,
        node: int | None = None,
        nodes: range | None = None,
        max_drift: timedelta | float | None = None,
        max_wait: timedelta | float | None = None,
        start_timeout: timedelta | float | None = None,
        registry_timeout: timedelta | float | None = None,
        check_clock: bool = True,
        probe: Literal["lowest", "hash", "address"] = "lowest",
        label: str = "",
    ) -> None:
        if probe not in _PROBES:
            raise InvalidArgumentError(f"probe must be one of {', '.join(_PROBES)}")
        if layout is not None and not isinstance(layout, Layout):
            layout = Layout(layout)
        self._open(None if registry is _ENVIRONMENT else text("registry", registry), {
            "namespace": text("namespace", namespace),
            "layout": None if layout is None else layout._core,
            "node": None if node is None else whole("node", node, _LARGEST_NODE),
            "nodes": None if nodes is None else _ends(nodes),
            "max_drift": duration_ms("max_drift", max_drift),
            "max_wait": duration_ms("max_wait", max_wait),
            "start_timeout": duration_ms("start_timeout", start_timeout),
            "registry_timeout": duration_ms("registry_timeout", registry_timeout),
            "check_clock": bool(check_clock),
            "probe": _PROBES.index(probe),
            "label": text("label", label),
        })
        self.layout = Layout(self._layout().name())

    @classmethod
    def from_environment(cls: type[_SnowflakeT], **options: Any) -> _SnowflakeT:
        """Opens $ONCELY_REGISTRY. ONCELY_NODE and the other variables override `options`, but two
        different namespaces are an error."""
        return cls(_ENVIRONMENT, **options)

    def stats(self) -> SnowflakeStats:
        return SnowflakeStats(*self._stats())


class Tickets(_Generator, _native.Tickets):
    """The numbers of a counter that `oncely counter init` made, each once. Unused ones leave gaps.

    Of several registries, up to 8, the first that works is used until it fails.
    """

    def __init__(
        self,
        registry: str | Sequence[str],
        counter: str,
        *,
        namespace: str = "default",
        block: int = 1000,
        max_block: int = _LARGEST_BLOCK,
        max_wait: timedelta | float | None = None,
        registry_timeout: timedelta | float | None = None,
    ) -> None:
        urls = [registry] if isinstance(registry, str) else registry
        self._open([text("registry", url) for url in urls], text("counter", counter), {
            "namespace": text("namespace", namespace),
            "block": whole("block", block, _LARGEST_BLOCK),
            "max_block": whole("max_block", max_block, _LARGEST_BLOCK),
            "max_wait": duration_ms("max_wait", max_wait),
            "registry_timeout": duration_ms("registry_timeout", registry_timeout),
        })

    def stats(self) -> TicketsStats:
        return TicketsStats(*self._stats())


def _ends(nodes: range) -> tuple[int, int]:
    if not isinstance(nodes, range) or nodes.step != 1 or not nodes:
        raise InvalidArgumentError("nodes must be a range with no gaps, such as range(8, 16)")
    return whole("a node", nodes[0], _LARGEST_NODE), whole("a node", nodes[-1], _LARGEST_NODE)
