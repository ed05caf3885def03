#pragma once

// Events wait here for a Python thread to log them, so that a keeper never needs the interpreter.

#include <oncely/event.hpp>

#include <mutex>
#include <utility>
#include <vector>

namespace oncely::python {

class EventQueue {
 public:
  struct Contents {
    std::vector<Event> events;
    std::size_t dropped = 0;
  };

  static void push(const Event& event) {
    const std::lock_guard lock(current->mutex_);
    Contents& contents = current->contents_;
    if (contents.events.size() < capacity) {
      contents.events.push_back(event);
    } else {
      ++contents.dropped;
    }
  }

  static Contents take() {
    const std::lock_guard lock(current->mutex_);
    return std::exchange(current->contents_, {});
  }

  /// Starts a new queue at import, and in a forked child, which may have inherited a locked mutex.
  /// No queue is ever destroyed, because a keeper may outlive the interpreter.
  static void start() { current = new EventQueue; }

 private:
  static constexpr std::size_t capacity = 1000;
  static inline EventQueue* current = nullptr;

  std::mutex mutex_;
  Contents contents_;
};

}  // namespace oncely::python
