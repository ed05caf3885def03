#pragma once

#include <oncely/event.hpp>
#include <oncely/result.hpp>

#include <exception>

namespace oncely {

/// Hands an event to the user's handler, and drops any exception so that renewals go on.
inline void deliver(const EventHandler& handler, const Event& event) noexcept {
  try {
    if (handler) handler(event);
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
  }
}

inline Error bad_argument(std::string why) { return {ErrorCode::invalid_argument, std::move(why)}; }

inline Error closed_error() noexcept {
  return Error::fixed(ErrorCode::closed, "the generator is closed");
}

inline Error moved_from_error() noexcept {
  return Error::fixed(ErrorCode::closed, "the generator was moved from");
}

inline Error cancelled_error() noexcept {
  return Error::fixed(ErrorCode::cancelled, "the wait was cancelled");
}

/// Runs `work`, which returns a Result, and turns an exception into a failed Result.
template <typename Work>
auto without_throwing(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error::fixed(ErrorCode::system, "out of memory");
  } catch (const std::exception& failure) {
    return Error(ErrorCode::system, failure.what());
  }
}

}  // namespace oncely
