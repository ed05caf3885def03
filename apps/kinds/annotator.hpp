#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "admin/tracing.hpp"
#include "kinds/found_id.hpp"
#include "zones/zone.hpp"

namespace oncely {

/// Copies a text that arrives in pieces, and adds a note in brackets after each likely ID. The
/// result does not depend on where the pieces are cut. Its memory depends only on their size.
class Annotator {
 public:
  /// Describes the process that minted an ID. It may be empty.
  using HolderOf = std::function<std::string(const Origin& origin)>;

  Annotator(const Layout& layout, Zone zone, HolderOf holder_of)
      : layout_(layout), zone_(std::move(zone)), holder_of_(std::move(holder_of)) {}

  /// Both functions return the next part of the copy, which lasts until the next call. `add` holds
  /// back only a full stop after a word, until it knows whether a fraction follows.
  std::string_view add(std::string_view piece, WallTime now);
  std::string_view finish(WallTime now);

 private:
  /// Notes the IDs that end by `searched`, and copies the text up to `copied`.
  std::string_view advance(std::size_t searched, std::size_t copied, WallTime now);
  void write_note(const FoundId& found, WallTime now);
  void write_time(WallTime time);

  Layout layout_;
  Zone zone_;
  HolderOf holder_of_;
  std::string text_;  // The end of the earlier pieces, and then the current piece.
  std::size_t searched_ = 0;
  std::size_t copied_ = 0;
  std::string copy_;
  // Neighbouring IDs mostly share their second, so its text is kept.
  WallTime second_ = WallTime::min();
  std::string second_text_;
};

}  // namespace oncely
