#include "kinds/annotator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kinds/catalogue.hpp"
#include "kinds/id_search.hpp"
#include "kinds/plausibility.hpp"
#include "tables/cells.hpp"

namespace oncely {

std::string_view Annotator::add(std::string_view piece, WallTime now) {
  const std::size_t spent = searched_ - std::min(searched_, search_reach);
  text_.erase(0, spent).append(piece);
  searched_ -= spent;
  copied_ -= spent;
  const std::size_t size = text_.size();
  const bool undecided = size >= 2 && text_.back() == '.' && is_plain(text_[size - 2]);
  const std::size_t copied = size - (undecided ? 1 : 0);
  // The last word may go on in the next piece. Of a very long one, enough is kept to see that it is
  // too long for an ID.
  std::size_t last_word = copied;
  while (last_word > searched_ && copied - last_word < search_reach &&
         is_plain(text_[last_word - 1]))
    --last_word;
  return advance(last_word, copied, now);
}

std::string_view Annotator::finish(WallTime now) {
  return advance(text_.size(), text_.size(), now);
}

std::string_view Annotator::advance(std::size_t searched, std::size_t copied, WallTime now) {
  copy_.clear();
  for (std::size_t at = searched_; const auto found = find_next_id(text_, at);) {
    if (at > searched) break;
    if (!is_likely_id(*found, layout_, now)) continue;
    copy_.append(text_, copied_, at - copied_);
    copied_ = at;
    write_note(*found, now);
  }
  copy_.append(text_, copied_, copied - copied_);
  searched_ = searched;
  copied_ = copied;
  return copy_;
}

void Annotator::write_note(const FoundId& found, WallTime now) {
  DecodedId id;
  found.format->decode_found(found, layout_, id);
  copy_ += " [";
  write_time(id.time.value());
  if (id.node) {
    const fmt::format_int node(*id.node);
    copy_.append(" node ").append(node.data(), node.size());
  }
  if (id.node && holder_of_) {
    std::string holder = holder_of_({layout_, *id.node, *id.time});
    // A note may land inside a JSON string, and must end at its own bracket.
    std::ranges::replace(holder, '"', '\'');
    std::ranges::replace(holder, '\\', '/');
    std::ranges::replace(holder, '[', '(');
    std::ranges::replace(holder, ']', ')');
    copy_.append(", ").append(holder);
  }
  // In some layouts, the nanoseconds of the past year are IDs of a plausible date too.
  const auto unix_time = found.number_text() == NumberText::decimal
                             ? as_unix_time(Id(found.words[0]), now)
                             : std::nullopt;
  if (unix_time && *unix_time > now - std::chrono::years(1) && *unix_time <= now)
    copy_.append("; or the Unix time ").append(zone_.format(*unix_time));
  copy_ += ']';
}

void Annotator::write_time(WallTime time) {
  const WallTime second = std::chrono::floor<std::chrono::seconds>(time);
  if (std::exchange(second_, second) != second) second_text_ = zone_.format(second);
  const fmt::format_int milliseconds((time - second).count() + 1000);
  std::copy_n(milliseconds.data() + 1, 3, &second_text_[second_text_.find('.') + 1]);
  copy_ += second_text_;
}

}  // namespace oncely
