#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/service.hpp"

namespace oncely::server {

/// A request for IDs. It never blocks: when it must wait for the clock or for a registry, `advance`
/// returns false and the caller tries again later.
class MintRequest {
 public:
  /// How each ID is written into `text()`.
  enum class Style : std::uint8_t { lines, json_items, resp_bulk };

  MintRequest(Service& service, ThreadState& thread) : service_(service), thread_(thread) {}
  MintRequest(const MintRequest&) = delete;
  MintRequest& operator=(const MintRequest&) = delete;
  ~MintRequest() {
    set_queued(false);
    set_aside(0);
  }

  /// Starts a new request, or says what is wrong with it.
  Result<void> start(std::string_view kind, std::string_view count,
                     std::span<const KindArgument> arguments, Style style);

  /// Mints what it can, and returns whether the request is finished, with its `text` or an `error`.
  /// `waited` is the time since `start`.
  bool advance(std::chrono::nanoseconds waited);

  /// Answers up to `times` more requests like the finished one, if that was for one Snowflake ID.
  /// It adds their IDs to `text`, and returns how many it could mint at once.
  std::size_t repeat(std::size_t times);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }
  [[nodiscard]] std::string_view text() const { return text_; }

  /// Frees the memory of a large batch.
  void clear();

 private:
  template <typename Value, typename Generator>
  std::optional<Error> take_from(Generator& generator);
  std::optional<Error> take_tickets();
  std::optional<Error> take_wide();
  void set_queued(bool queued);
  void set_aside(std::size_t bytes);
  [[nodiscard]] bool must_give_way(std::chrono::nanoseconds waited) const;
  void append(std::string_view id);
  [[nodiscard]] bool worth_waiting(const Error& refusal) const;

  Service& service_;
  ThreadState& thread_;
  const Kind* kind_ = nullptr;
  std::size_t count_ = 0;
  std::size_t minted_ = 0;
  bool queued_ = false;        // Whether this is counted in the thread's small_requests_waiting.
  std::size_t set_aside_ = 0;  // Its part of the thread's unfinished_bytes.
  std::string argument_;
  NumberText number_text_ = NumberText::decimal;
  Style style_ = Style::lines;
  std::string text_;
  std::optional<Error> error_;
};

/// Whether the caller's request caused an error, in which case trying again cannot help.
bool is_callers_fault(const Error& error);

}  // namespace oncely::server
