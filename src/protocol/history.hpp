#pragma once

// The history says who held each node, and when. It has no part in the guarantee: no claim, grant
// or floor depends on it. docs/history.md describes its records.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/records.hpp"

namespace oncely {

/// A tenure is one holder's time on one node: the ticks `[holder.from, until)`.
struct Tenure {
  std::uint32_t node = 0;
  /// The history keeps the host, pid, label, first tick and clock, and whether there was a token.
  Holder holder;
  Tick until;
  std::chrono::seconds kept_for{};  ///< How long after its end the tenure stays in the history.

  [[nodiscard]] bool released() const { return holder.token.empty(); }
  [[nodiscard]] bool covers(Tick tick) const { return tick >= holder.from && tick < until; }
  /// Whether both describe one claim, perhaps as it was after different writes.
  [[nodiscard]] bool same_claim(const Tenure& other) const;
};

/// Returns the tenure of the slot's last holder, or nothing if it has none or was given no tick. An
/// operator may have raised the mark, so the tenure ends where the holder itself can have set it.
std::optional<Tenure> tenure_in(const Slot& slot, std::uint32_t node, const Namespace& space);

/// A page is one record of the history. It can be read and written without the other pages.
struct HistoryPage {
  static constexpr std::string_view key_prefix = "history-";
  static constexpr std::size_t most_bytes = 4096;
  static constexpr std::size_t per_group = 6;
  /// Nodes that are equal modulo this number share their pages, so that a wide node field does not
  /// make the history larger.
  static constexpr std::uint32_t groups = 1024;

  Layout layout;
  std::vector<Tenure> tenures;
};

/// Returns the keys of the pages that may hold the node's tenures.
std::vector<std::string> history_keys(std::uint32_t node);

/// Asks for every record of a namespace but the history, which can be far larger than the rest.
Read all_but_history(bool want_clock = false);

std::string encode(const HistoryPage& page);

Result<HistoryPage> decode_history_page(std::string_view bytes, std::string_view key,
                                        const NamespaceLocation& location);

}  // namespace oncely
