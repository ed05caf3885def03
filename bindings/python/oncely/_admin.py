"""Creates namespaces and counters, gives old rows their IDs, and reads a fleet's status."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from . import _native
from ._arguments import MILLISECOND, duration_ms, node_range, snowflake_id, text, unix_ms, whole
from ._errors import InvalidArgumentError
from ._layout import Layout

_TWO_DAYS_MS = 48 * 3_600_000


@dataclass(frozen=True)
class NodeStatus:
    """A node that is held or quarantined. The last three fields describe its last holder."""

    node: int
    held: bool
    frees_in: timedelta
    host: str
    pid: int
    label: str


@dataclass(frozen=True)
class CounterStatus:
    name: str
    next: int | None
    stride: int
    offset: int
    max_rate: int | None
    frozen: bool


@dataclass(frozen=True)
class FleetStatus:
    """`errors` has a message for each record that cannot be read. `json` is what
    `oncely registry status --json` prints, which has further details."""

    layout: Layout
    nodes: range
    lease: timedelta
    max_drift: timedelta
    free_nodes: int
    taken_nodes: list[NodeStatus]
    counters: list[CounterStatus]
    errors: list[str]
    json: str


class Admin:
    """Sets up and watches one namespace. Each call opens a connection of its own."""

    def __init__(self, registry: str, *, namespace: str = "default",
                 registry_timeout: timedelta | float = 5) -> None:
        self._core = _native.Admin(
            text("registry", registry), text("namespace", namespace),
            duration_ms("registry_timeout", registry_timeout, _TWO_DAYS_MS))

    def create_namespace(
        self,
        *,
        layout: Layout | str | None = None,
        lease: timedelta | float | None = None,
        max_drift: timedelta | float | None = None,
        nodes: range | None = None,
        datacenter: int | None = None,
        datacenter_bits: int | None = None,
        not_before: datetime | None = None,
        after_id: int | str | None = None,
        force: bool = False,
    ) -> bool:
        """Does what `oncely registry init` does, and returns False if the namespace existed.

        Call it from a deploy step, and not whenever a program starts. A fleet stops when its
        registry has been wiped. If a starting program created the namespace again, IDs could
        repeat.
        """
        texts = _numbers(datacenter=datacenter, datacenter_bits=datacenter_bits)
        texts["force"] = str(bool(force))
        if layout is not None:
            texts["layout"] = layout.name if isinstance(layout, Layout) else text("layout", layout)
        for name, span in ("lease", lease), ("max_drift", max_drift):
            if span is not None:
                texts[name.replace("_", "-")] = f"{duration_ms(name, span, _TWO_DAYS_MS)}ms"
        if nodes is not None:
            texts["nodes"] = node_range("nodes", nodes)
        if not_before is not None:
            texts["not-before"] = f"@{unix_ms(not_before) / 1000:.3f}"
        if after_id is not None:
            texts["after-id"] = str(snowflake_id(after_id))
        return self._core.create_namespace(texts)

    def create_counter(self, name: str, *, start: int | None = None, stride: int | None = None,
                       offset: int | None = None, max_rate: int | None = None) -> bool:
        """Does what `oncely counter init` does, and returns False if the counter existed.

        A counter that is lost and created again repeats its tickets, unless `start` lies above
        all of them.
        """
        return self._core.create_counter(
            text("name", name),
            _numbers(start=start, stride=stride, offset=offset, max_rate=max_rate))

    def backfill(self, times: Iterable[datetime], *, node: int | None = None) -> list[int]:
        """Does what `oncely backfill` does, and returns one ID for each time, in the same order.

        No generator and no other backfill ever gives one of these IDs. Each call takes one node
        for the whole span of its times, so pass a table in one call. Give a `node` only where the
        registry cannot vouch for the past, and you know that no ID of that span has that node.
        """
        return self._core.backfill(
            _unix_times(times), None if node is None else whole("node", node, 2**32 - 1))

    def status(self) -> FleetStatus:
        """Reads the namespace, its nodes and its counters, and writes nothing."""
        printed = self._core.status()
        fleet = json.loads(printed)
        return FleetStatus(
            Layout(fleet["layout"]), range(fleet["first_node"], fleet["last_node"] + 1),
            fleet["lease_ms"] * MILLISECOND, fleet["max_drift_ms"] * MILLISECOND, fleet["free"],
            [_node(slot) for slot in fleet["slots"]],
            [_counter(counter) for counter in fleet["counters"]], fleet["errors"], printed)


def _unix_times(times: Iterable[datetime]) -> Iterator[int]:
    for index, time in enumerate(times):
        try:
            yield unix_ms(time)
        except (TypeError, InvalidArgumentError) as error:
            raise type(error)(f"times[{index}]: {error}") from None


def _numbers(**numbers: int | None) -> dict[str, str]:
    return {name.replace("_", "-"): str(whole(name, number, 2**63 - 1))
            for name, number in numbers.items() if number is not None}


def _node(slot: dict[str, Any]) -> NodeStatus:
    holder = slot.get("holder", {"host": "", "pid": 0, "label": ""})
    return NodeStatus(slot["node"], slot["state"] == "held", slot["frees_in_ms"] * MILLISECOND,
                      holder["host"], holder["pid"], holder["label"])


def _counter(counter: dict[str, Any]) -> CounterStatus:
    return CounterStatus(counter["name"], int(counter["next"]) if "next" in counter else None,
                         counter["stride"], counter["offset"], counter.get("max_rate"),
                         counter["frozen"])
