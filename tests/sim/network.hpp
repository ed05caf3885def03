#pragma once

#include <memory>
#include <variant>

#include "sim/store.hpp"

namespace oncely::sim {

/// Carries calls to a store. A request or a reply may be lost, late or repeated, and a read may
/// return stale records.
class Network {
 public:
  using Request = std::variant<Read, Write>;
  using Reply = std::variant<Result<Snapshot>, Result<Written>>;

  /// `beat` is the scale of the run's times. No message is later than `latest()`.
  Network(World& world, Span beat) : world_(world), beat_(beat) {}

  /// `answer` is called once, with an error if no reply came within `timeout()`. The request may
  /// still land after that, and after the caller has died.
  void call(const Actor& caller, Store& store, Request request, std::function<void(Reply)> answer);

  [[nodiscard]] Span timeout() const { return beat_ / 3; }
  [[nodiscard]] Span latest() const { return beat_ * 2; }

  int fault_percent = 0;  ///< The chance of each kind of fault, for each message.

 private:
  struct Call {
    const Actor& caller;
    Store& store;
    Request request;
    std::function<void(Reply)> answer;    // This is empty once it has been called.
    std::optional<std::string> server{};  // The server that the request first reached.
  };

  bool strikes(const Call& call, Tally fault, std::string_view what);
  Span delay(bool late);
  void arrive(Call& call);
  Reply serve(Call& call);
  static void finish(Call& call, Reply reply);

  World& world_;
  Span beat_;
  std::vector<std::unique_ptr<Call>> calls_;
};

}  // namespace oncely::sim
