"""What a process with generators must do: log their events, and release their nodes at its end."""

from __future__ import annotations

import atexit
import contextlib
import logging
import os
import sys
import threading
import weakref

from . import _native

_log = logging.getLogger("oncely")
_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR)

generators: weakref.WeakSet[_native.Snowflake | _native.Tickets] = weakref.WeakSet()


def log_events() -> None:
    events, dropped = _native.take_events()
    for severity, kind, message, node in events:
        _log.log(_LEVELS[severity], "%s", message, extra={"event": kind, "node": node})
    if dropped:
        _log.warning("%d events were dropped, because they came faster than they were logged",
                     dropped, extra={"event": "dropped", "node": None})


class _Reporter(threading.Thread):
    """It polls: where threads are patched into greenlets, a native wait would stop them all."""

    def __init__(self) -> None:
        super().__init__(name="oncely-events", daemon=True)
        self.ending = threading.Event()

    def run(self) -> None:
        while not self.ending.wait(0.25):
            log_events()


_reporters: dict[str, _Reporter] = {}  # setdefault is atomic, and a lock could be inherited held


def attend() -> None:
    """Called before anything that may claim a node. Acts once in each process."""
    if _reporters:
        return
    reporter = _Reporter()
    if _reporters.setdefault("only", reporter) is not reporter:
        return
    reporter.start()
    if "multiprocessing.util" in sys.modules:
        from multiprocessing import util
        _ask_multiprocessing(reporter)
        # A fork server's child forgets the finalisers that importing the main module left.
        util.register_after_fork(reporter, _ask_multiprocessing)


def _ask_multiprocessing(reporter: _Reporter) -> None:
    """Its forked children end with os._exit, which skips atexit."""
    from multiprocessing import parent_process, util

    def at_exit() -> None:
        if parent_process() is None:
            return
        if _other_threads():
            threading.Thread(target=_finish_last, name="oncely-exit", daemon=False).start()
        else:  # newer Pythons run finalisers after the threads, and would not wait for a new one
            _finish()

    if reporter in _reporters.values():
        util.Finalize(None, at_exit, exitpriority=-1000)


def _other_threads() -> list[threading.Thread]:
    ours = (threading.current_thread(), threading.main_thread())
    return [thread for thread in threading.enumerate()
            if thread.is_alive() and not thread.daemon and thread not in ours]


def _finish_last() -> None:
    # Finalisers run before the child's other threads have ended, and those may still mint.
    while others := _other_threads():
        others[0].join()
    _finish()


def _finish() -> None:
    with contextlib.suppress(KeyError):  # daemon threads may be opening and dropping generators
        for _ in range(len(generators)):
            generators.pop()._close()
    for reporter in _reporters.values():
        reporter.ending.set()
        if reporter.is_alive():
            reporter.join(3)  # it must not be writing to stderr when the interpreter ends
    log_events()


# At import, so that the exit handlers of the importing program run first and can still mint.
atexit.register(_finish)
os.register_at_fork(after_in_child=_reporters.clear)
