#pragma once

// The kinds of ID by the names that the command line and the server take.

#include <oncely/layout.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace oncely {

/// A kind that needs no registry.
struct WideKind {
  using Sink = std::function<void(std::string_view id)>;

  std::string_view name;
  /// Hands `sink` the text of `count` new IDs, in constant memory. Throws Error.
  void (*mint)(std::size_t count, const Sink& sink);
  /// The same at a given time. Null if the kind has no time, or keeps an order.
  void (*mint_at)(std::size_t count, WallTime time, const Sink& sink);
};

/// uuid7, uuid7-precise, uuid4, ulid, ulid-monotonic and ksuid.
std::span<const WideKind> wide_kinds();

/// Null if there is none of that name.
const WideKind* find_wide_kind(std::string_view name);

struct TextRange {
  std::string first;
  std::string last;
};

/// The first and last ID of `[from - slack, to + slack)`, for "snowflake" (in `layout`) or a wide
/// kind. Fails with `invalid_argument` if the kind is unknown or holds no time, and with
/// `exhausted` if none of its IDs lies in the window.
Result<TextRange> range_of_kind(std::string_view kind, const Layout& layout, WallTime from,
                                WallTime to, std::chrono::milliseconds slack = {});

}  // namespace oncely
