#include "cli/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace oncely::cli {
namespace {

constinit std::atomic<int> pending{0};
constinit bool dismissed = false;

void on_signal(int signal) {
  request_stop(signal);
  // The signal may have come just before a write that blocks. The alarm interrupts that write.
  alarm(1);
}

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGALRM}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;  // We run under nohup.
    action = {};
    action.sa_handler = on_signal;
    sigaction(signal, &action, nullptr);
  }
}

void request_stop(int signal) {
  int none = 0;
  pending.compare_exchange_strong(none, signal);
}

bool stop_requested() { return pending.load(std::memory_order_relaxed) != 0; }

void dismiss_stop_signal() { dismissed = true; }

void die_of_pending_signal() {
  const int signal = pending;
  if (signal == 0 || dismissed) return;
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
  _exit(128 + signal);  // A container's PID 1 is not killed by its own signals.
}

}  // namespace oncely::cli
