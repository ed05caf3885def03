#pragma once

// Events wait here for a Python thread to log them, so that a keeper never needs the interpreter.

#include <oncely/event.hpp>

#include <mutex>
#include <utility>
#include <vector>

namespace oncely::python {

struct EventQueue {
  static constexpr std::size_t capacity = 1000;
  static inline EventQueue* current = nullptr;

  std::mutex mutex;
  std::vector<Event> events;
  std::size_t dropped = 0;

  static void push(const Event& event) {
    const std::lock_guard lock(current->mutex);
    if (current->events.size() < capacity) {
      current->events.push_back(event);
    } else {
      ++current->dropped;
    }
  }

  /// Empties the queue. Returns its events, and how many others found it full.
  static std::pair<std::vector<Event>, std::size_t> take() {
    const std::lock_guard lock(current->mutex);
    return {std::exchange(current->events, {}), std::exchange(current->dropped, 0)};
  }

  /// Starts a new queue at import, and in a forked child, which may have inherited a locked mutex.
  /// No queue is ever destroyed, because a keeper may outlive the interpreter.
  static void start() { current = new EventQueue; }
};

}  // namespace oncely::python
