#include "snowflake/search_start.hpp"

#include <algorithm>
#include <utility>

#include "os/shared_objects.hpp"
#include "protocol/records.hpp"

namespace oncely {

SearchStart::SearchStart(const std::string& sharing_key, NodeRange nodes, std::uint64_t usual)
    : siblings_(
          os::shared_object<Siblings>(sharing_key, [] { return std::make_shared<Siblings>(); })) {
  Siblings& all = *siblings_;
  const std::lock_guard lock(all.mutex);
  // While others are searching, they have just found the nodes before theirs taken.
  const bool follow = all.searching > 0 && all.furthest >= nodes.first && all.furthest < nodes.last;
  const std::uint64_t count = size_of(nodes);
  const auto node = [&] { return nodes.first + static_cast<std::uint32_t>(offset_); };
  offset_ = follow ? all.furthest - nodes.first : usual % count;
  for (std::uint64_t passed = 0; passed < count && all.nodes.contains(node()); ++passed) {
    offset_ = (offset_ + 1) % count;
  }
  own_ = all.nodes.insert(node());
  all.furthest = node();
  ++all.searching;
}

SearchStart::~SearchStart() {
  const std::lock_guard lock(siblings_->mutex);
  siblings_->nodes.erase(own_);
  if (searching_) --siblings_->searching;
}

void SearchStart::note_claim(std::uint32_t node) {
  Siblings& all = *siblings_;
  const std::lock_guard lock(all.mutex);
  all.nodes.erase(std::exchange(own_, all.nodes.insert(node)));
  all.furthest = std::max(all.furthest, node);
  if (std::exchange(searching_, false)) --all.searching;
}

}  // namespace oncely
