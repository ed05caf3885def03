"""A generator that is opened by its first ID, for frameworks whose commands mostly need none."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from . import _process
from ._errors import InvalidArgumentError, NotReadyError
from ._generators import Snowflake
from ._id import Id


class _QuietSnowflake(Snowflake):
    def _log_opening(self) -> None:
        """Leaves the events to the logging thread. A handler that saves a row asks for an ID, and
        would wait for this very opening. The opening may also have begun inside that handler.
        """


def open_snowflake(registry: str | None, options: dict[str, Any], advice: str) -> Snowflake:
    """Opens `registry`, or else ONCELY_REGISTRY. `advice` is the framework's way to name one."""
    if registry is not None:
        return _QuietSnowflake(registry, **options)
    if "ONCELY_REGISTRY" not in os.environ:
        raise InvalidArgumentError(
            f"a new ID needs a registry, and none is named; set ONCELY_REGISTRY, or {advice}. "
            'The registry "local" will do if only this host makes IDs')
    return _QuietSnowflake.from_environment(**options)


class _Attempt(Future[Snowflake]):
    def __init__(self) -> None:
        super().__init__()
        self.thread = threading.get_ident()


class LazySnowflake:
    """Threads that arrive during an attempt to open share its outcome, so none waits for two.

    The call after a failure tries again. A forked child inherits the generator, which then claims
    a node of its own.
    """

    def __init__(self, open_generator: Callable[[], Snowflake]) -> None:
        self._open_generator = open_generator
        self._generator: Snowflake | None = None
        # The key is the pid, because a child must not wait for a thread that its parent kept.
        self._attempts: dict[int, _Attempt] = {}

    def next(self) -> Id:
        return Id((self._generator or self._open()).next())

    def _open(self) -> Snowflake:
        ours = _Attempt()
        attempt = self._attempts.setdefault(os.getpid(), ours)
        if attempt is ours:
            try:
                self._generator = self._generator or self._open_generator()
                ours.set_result(self._generator)
            except BaseException as error:
                ours.set_exception(error)
            finally:
                del self._attempts[os.getpid()]
            if self._generator and _process.is_uwsgi_master():  # it has no logging thread
                _process.log_events()
        elif attempt.thread == ours.thread and not attempt.done():
            raise NotReadyError("this thread is opening the generator, so code that interrupts it, "
                                "such as a signal handler, cannot have an ID yet")
        return attempt.result()
