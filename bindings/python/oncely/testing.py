"""A registry in memory and a manual clock, for tests that use no file, server or sleep.

    clock = ManualClock()
    registry = MemoryRegistry(clock)
    ids = oncely.Snowflake(registry.url)
    registry.set_reachable(False)
    clock.advance(60)
    ids.next()      # raises LeaseExpiredError
"""

from __future__ import annotations

from datetime import datetime, timedelta

from . import _native, _process
from ._arguments import duration_ms, time_of, unix_ms

__all__ = ["ManualClock", "MemoryRegistry"]

_LONGEST_MS = 200 * 366 * 86_400_000


class ManualClock:
    """A clock that moves only when it is told to. It starts at `start`, or at 2026-01-01 UTC.

    Generators on a MemoryRegistry with this clock go by it, so their IDs are the same in every run.
    When one of their calls has to wait, it moves this clock forward in place of sleeping. UUIDs,
    ULIDs and KSUIDs keep to the real clock: pass `now()` to `uuid7_at` and its like.
    """

    def __init__(self, start: datetime | None = None) -> None:
        self._core = _native.ManualClock(None if start is None else unix_ms(start))

    def now(self) -> datetime:
        return time_of(self._core.now())

    def advance(self, span: timedelta | float) -> None:
        """Lets time pass in one jump, and returns once every generator has done what was due."""
        self._core.advance(duration_ms("span", span, _LONGEST_MS))
        _process.log_events()

    def set(self, time: datetime) -> None:
        """Steps the time of day forward or back, as NTP would, while no time passes."""
        self._core.set(unix_ms(time))
        _process.log_events()


class MemoryRegistry:
    """An empty registry in this process's memory, which goes by `clock` or by the real clock.

    A namespace is created when it is first used; create counters with `oncely.Admin`. Its IDs are
    unique only among its own generators, so never store them. A forked child cannot use it.
    """

    def __init__(self, clock: ManualClock | None = None) -> None:
        if clock is not None and not isinstance(clock, ManualClock):
            raise TypeError(f"clock must be a ManualClock, not {type(clock).__name__}")
        native = _native.MemoryRegistry
        self._core = native() if clock is None else native(clock._core)

    @property
    def url(self) -> str:
        """Give this wherever a registry's URL is wanted. It works while this object lives."""
        return self._core.url()

    def set_reachable(self, reachable: bool) -> None:
        """While this is false, every request to the registry fails, as in an outage.

        A generator tries again about once a second, so advance the clock by 2 s after the outage.
        """
        self._core.set_reachable(bool(reachable))
