#pragma once

namespace oncely::cli {

/// Thrown to unwind, and so to release nodes, after a signal or a closed pipe.
struct Interrupted {};

/// From here on SIGINT, SIGTERM and SIGHUP only set `stop_requested`, and interrupt system calls.
void catch_stop_signals();

/// Acts as if `signal` had been caught.
void request_stop(int signal);

bool stop_requested();

/// For a command whose ordinary end is a signal.
void dismiss_stop_signal();

/// If a signal was caught, ends the process with it, so that the shell sees the usual status.
void die_of_pending_signal();

}  // namespace oncely::cli
