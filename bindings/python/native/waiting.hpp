#pragma once

// How a Python thread waits for the library. No code that the library runs ever takes the GIL:
// `fork` holds the GIL while it waits for registry calls to end, so that would deadlock.

#include <pybind11/pybind11.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <future>

namespace oncely::python {

namespace py = pybind11;

/// Releases the GIL for a scope.
class WithoutGil {
 public:
  WithoutGil() noexcept : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_back(state_); }

 private:
  // A finalising interpreter ends a daemon thread here by unwinding it, which would abort in the
  // first destructor. Such a thread sleeps until the process ends instead.
  [[gnu::noinline]] static void take_back(PyThreadState* state) {
    struct Sleeper {
      bool unwinding = true;
      ~Sleeper() {
        while (unwinding) pause();  // NOLINT(bugprone-infinite-loop)
      }
    } sleeper;
    PyEval_RestoreThread(state);
    sleeper.unwinding = false;
  }

  PyThreadState* state_;
};

/// A flag with which one thread ends another's wait for a node or a block.
class Stop {
 public:
  /// While a Scope lives, the waits of its thread obey the flag.
  struct Scope {
    explicit Scope(const Stop& stop) noexcept { current = &stop; }
    ~Scope() { current = nullptr; }
  };

  void set() noexcept { set_ = true; }

  /// This is the `cancelled` option of every generator.
  static bool requested() noexcept { return current != nullptr && current->set_; }

 private:
  static inline thread_local const Stop* current = nullptr;
  std::atomic<bool> set_{false};
};

/// Runs `work` on a thread of its own. This one runs Python's signal handlers meanwhile, and
/// cancels the work if one raises, as that of Ctrl-C does.
template <typename Work>
auto interruptibly(Work work) {
  Stop stop;
  auto outcome = std::async(std::launch::async, [&] {
    const Stop::Scope scope(stop);
    return work();
  });
  for (;;) {
    {
      const WithoutGil released;
      if (outcome.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready) {
        return outcome.get();
      }
    }
    if (PyErr_CheckSignals() == 0) continue;
    stop.set();
    {
      const WithoutGil released;
      outcome = {};  // waits, and closes a generator that opened too late
    }
    throw py::error_already_set();
  }
}

}  // namespace oncely::python
