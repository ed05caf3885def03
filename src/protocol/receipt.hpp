#pragma once

// The service remembers nothing about a client. All that a keeper would remember travels in a
// receipt, which the service gives out with each reply and gets back with the next request.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layout/tick.hpp"
#include "protocol/floor.hpp"

namespace oncely {

/// Describes a client's node, as of the last write for which the client was given a grant.
struct Holding {
  /// If a write that has dropped off `sent` lands, the client merely gets another node.
  static constexpr std::size_t most_sent = 4;

  std::uint32_t node = 0;
  Tick from;   ///< The start of the claim's grant.
  Tick until;  ///< The end of the last grant.
  // These five members repeat parts of the slot that the write stored.
  Tick mark;
  std::int64_t writes = 0;
  WallTime recovered;
  WallTime clock;
  std::string token;
  /// The tokens of later writes whose outcome was unknown. No reply was made for any of them.
  std::vector<std::string> sent;
  std::string last_loss;  ///< The value of `Floor::loss` at the write.
  WallTime store_clock;   ///< An upper bound on the store's clock at the write.
};

/// Describes a client's last block of tickets, by which the service notices a counter that went
/// back.
struct Drawing {
  std::string counter;
  std::uint64_t mark = 0;
  std::uint64_t stride = 0;
  std::uint64_t offset = 0;
};

struct Receipt {
  std::optional<Holding> holding{};
  std::optional<FloorCheck::Memory> floor{};
  std::optional<Drawing> drawing{};
};

std::string encode(const Receipt& receipt);

/// Returns nothing if `text` is damaged or comes from a later release.
std::optional<Receipt> decode_receipt(std::string_view text);

}  // namespace oncely
