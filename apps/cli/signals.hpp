#pragma once

namespace oncely::cli {

/// This is thrown after a signal or a closed pipe, so that unwinding the stack releases the nodes.
struct Interrupted {};

/// Makes SIGINT, SIGTERM and SIGHUP only set `stop_requested` and interrupt system calls.
void catch_stop_signals();

/// Acts as if `signal` had been caught.
void request_stop(int signal);

bool stop_requested();

/// Makes `die_of_pending_signal` do nothing, for a command that normally ends by a signal.
void dismiss_stop_signal();

/// If a signal was caught, ends the process with it, so that the shell sees the usual status.
void die_of_pending_signal();

}  // namespace oncely::cli
