#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "server/service.hpp"

namespace oncely::server {

/// One request for IDs, which is filled without ever blocking: when the bit budget or a registry
/// makes it wait, the caller comes back to it.
class Order {
 public:
  /// How each ID is written into `text()`.
  enum class Style : std::uint8_t { lines, json_items, resp_bulk };
  enum class State : std::uint8_t { filled, waiting, refused };

  Order(Service& service, Desk& desk) : service_(service), desk_(desk) {}
  Order(const Order&) = delete;
  Order& operator=(const Order&) = delete;
  ~Order() { set_queued(false); }

  /// Starts afresh, or says what is wrong with the request.
  std::optional<Error> place(std::string_view kind, std::string_view count,
                             std::string_view counter, Style style);

  /// Mints what it can. `waited` is the time since `place`.
  State advance(std::chrono::nanoseconds waited);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const Error& error() const { return error_.value(); }
  [[nodiscard]] std::string_view text() const { return text_; }

  /// Gives back the memory of a large batch.
  void clear();

 private:
  template <typename Value, typename Generator>
  std::optional<Error> take_from(Generator& generator);
  std::optional<Error> take_tickets();
  std::optional<Error> take_wide();
  void set_queued(bool queued);
  void append(std::string_view id);
  [[nodiscard]] bool worth_waiting(const Error& refusal) const;

  Service& service_;
  Desk& desk_;
  std::size_t kind_ = 0;  // in kind_names
  std::size_t count_ = 0;
  std::size_t minted_ = 0;
  bool queued_ = false;  // counted in the desk's small_orders_waiting
  std::string counter_;
  Style style_ = Style::lines;
  std::string text_;
  std::optional<Error> error_;
};

/// Whether an error is the caller's doing, and so no reason to try again.
bool is_callers_fault(const Error& error);

}  // namespace oncely::server
