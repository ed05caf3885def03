"""Logs the events of a process's generators, and releases their nodes when the process ends."""

from __future__ import annotations

import atexit
import contextlib
import logging
import os
import sys
import threading
import traceback
import weakref

from . import _native

_log = logging.getLogger("oncely")
_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR)

generators: weakref.WeakSet[_native._Generator] = weakref.WeakSet()


def _log_event(level: int, kind: str, message: str, node: int | None) -> None:
    try:
        _log.log(level, "%s", message, extra={"event": kind, "node": node})
    except Exception:  # a handler that fails must not end the logging thread, or lose other events
        traceback.print_exc()


def log_events() -> None:
    events, dropped = _native.take_events()
    for severity, kind, message, node in events:
        _log_event(_LEVELS[severity], kind, message, node)
    if dropped:
        message = f"{dropped} events were dropped, because they came faster than they were logged"
        _log_event(logging.WARNING, "dropped", message, None)


class _Reporter(threading.Thread):
    """Logs events by polling, because a native wait would stop every greenlet under gevent."""

    def __init__(self) -> None:
        super().__init__(name="oncely-events", daemon=True)
        self.ending = threading.Event()

    def run(self) -> None:
        while not self.ending.wait(0.25):
            log_events()
        log_events()


# setdefault is atomic, and a lock could be inherited held. The key is the pid, because uWSGI forks
# without running Python's fork hooks, so a worker can still find its parent's entry here.
_reporters: dict[int, _Reporter] = {}


def is_uwsgi_master() -> bool:
    """The master forks without regard to the GIL. If a thread of ours held the GIL or waited for it
    at that moment, the new worker would wait for that thread for ever.
    """
    worker_id = getattr(sys.modules.get("uwsgi"), "worker_id", None)
    return worker_id is not None and worker_id() == 0


def attend() -> None:
    """Starts the logging thread, once in each process. Call it before a node may be claimed."""
    if os.getpid() in _reporters or is_uwsgi_master():
        return
    reporter = _Reporter()
    if _reporters.setdefault(os.getpid(), reporter) is not reporter:
        return
    reporter.start()
    if "multiprocessing.util" in sys.modules:
        from multiprocessing import util
        _ask_multiprocessing(reporter)
        # A fork server's child forgets the finalisers that importing the main module left.
        util.register_after_fork(reporter, _ask_multiprocessing)


def _ask_multiprocessing(reporter: _Reporter) -> None:
    """Registers a finaliser, because forked children of multiprocessing skip atexit."""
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
    # The reporter ends first, because a handler may need an ID to store the remaining events.
    if reporter := _reporters.get(os.getpid()):
        reporter.ending.set()
        if reporter.is_alive():
            reporter.join(3)  # it must not be writing to stderr when the interpreter ends
    with contextlib.suppress(KeyError):  # daemon threads may be opening and dropping generators
        for _ in range(len(generators)):
            generators.pop()._close()
    log_events()


# These are registered at import, so that the program's own exit handlers run first and can mint.
atexit.register(_finish)
os.register_at_fork(after_in_child=_reporters.clear)
