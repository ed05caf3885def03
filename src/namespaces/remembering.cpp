#include "namespaces/remembering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "protocol/history.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

/// A full history keeps this many of the newest tenures, however short they were.
constexpr std::size_t newest_kept = 32;

/// A full history forgets the tenure of least worth. Short tenures go before long ones, so that a
/// crash loop or a burst of commands pushes out its own entries and leaves the month alone.
struct Worth {
  bool among_newest = false;
  int length = 0;  ///< It is 0 under a minute, and rises by 1 each time that the length doubles.
  Tick from;

  friend auto operator<=>(const Worth&, const Worth&) = default;
};

/// Holds the pages that a node's tenures can go to, without the tenures that have expired.
class Pages {
 public:
  Pages(const Snapshot& snapshot, std::uint32_t node, const Layout& layout,
        const NamespaceLocation& location, WallTime now)
      : layout_(layout) {
    std::vector<Tick> starts;
    for (std::string& key : history_keys(node)) {
      Page page{key, snapshot.find(key), {layout, {}}};
      if (page.bytes) {
        auto stored = decode_history_page(*page.bytes, key, location);
        if (!stored && stored.error().code() == ErrorCode::format_too_new) continue;
        // A page that is corrupt, or that counts another layout's ticks, is used as an empty one.
        if (stored && stored->layout.same_bits(layout)) page.content = std::move(*stored);
      }
      std::erase_if(page.content.tenures, [&](const Tenure& tenure) {
        return start_of(layout, tenure.until) + tenure.kept_for < now;
      });
      for (const Tenure& tenure : page.content.tenures) starts.push_back(tenure.holder.from);
      pages_.push_back(std::move(page));
    }
    std::ranges::sort(starts, std::greater<>());
    if (starts.size() >= newest_kept) newest_from_ = starts[newest_kept - 1];
  }

  /// Returns the one write that adds the tenure, or nothing if the history has it already.
  Result<std::optional<Write>> add(const Tenure& tenure) && {
    for (Page& page : pages_) {
      std::vector<Tenure>& tenures = page.content.tenures;
      const auto known =
          std::ranges::find_if(tenures, std::bind_front(&Tenure::same_claim, tenure));
      if (known == tenures.end()) continue;
      // The earlier entry stands unless the holder has written since. It was made when the mark was
      // more likely to be the holder's own.
      if (known->holder.clock >= tenure.holder.clock) return std::optional<Write>();
      tenures.erase(known);
      return add_to_best({&page, 1}, tenure);
    }
    return add_to_best(pages_, tenure);
  }

 private:
  struct Page {
    std::string key;
    std::optional<std::string> bytes;
    HistoryPage content;
  };

  struct Change {
    Write write;
    std::optional<Worth> loss;  ///< The greatest worth among the tenures that it drops, if any.
  };

  Result<std::optional<Write>> add_to_best(std::span<Page> pages, const Tenure& tenure) const {
    std::optional<Change> best;
    for (Page& page : pages) {
      auto change = add_to(page, tenure);
      if (change && (!best || change->loss < best->loss)) best = std::move(change);
      if (best && !best->loss) break;
    }
    if (best) return std::optional(std::move(best->write));
    if (!pages.empty()) return bad_argument("its host and label are too long for the history");
    return Error(ErrorCode::format_too_new,
                 "a newer release keeps this node's history; upgrade Oncely on this host");
  }

  /// Returns nothing if the tenure does not fit even on an empty page.
  std::optional<Change> add_to(Page& page, const Tenure& tenure) const {
    std::vector<Tenure>& tenures = page.content.tenures;
    tenures.push_back(tenure);
    for (std::optional<Worth> loss;;) {
      std::string bytes = encode(page.content);
      if (bytes.size() <= HistoryPage::most_bytes) {
        return Change{{page.key, page.bytes, std::move(bytes)}, loss};
      }
      if (tenures.size() == 1) return std::nullopt;
      const auto least = std::ranges::min_element(tenures.begin(), tenures.end() - 1, {},
                                                  std::bind_front(&Pages::worth, this));
      loss = worth(*least);
      tenures.erase(least);
    }
  }

  [[nodiscard]] Worth worth(const Tenure& tenure) const {
    // The length runs to the holder's last write, so that a crash does not add a lease to it.
    const Holder& holder = tenure.holder;
    const auto minutes = std::max(holder.clock - start_of(layout_, holder.from), 0ms) / 1min;
    return {holder.from >= newest_from_,
            static_cast<int>(std::bit_width(static_cast<std::uint64_t>(minutes))), holder.from};
  }

  Layout layout_;
  std::vector<Page> pages_;
  Tick newest_from_;
};

}  // namespace

Result<void> remember_holder(Registry& registry, const Namespace& space, std::uint32_t node,
                             const Slot& slot, const Deadline& deadline,
                             std::chrono::milliseconds keep_for) {
  auto tenure = tenure_in(slot, node, space);
  if (!tenure || keep_for <= 0ms) return {};
  tenure->kept_for = std::chrono::ceil<std::chrono::seconds>(keep_for);
  const NamespaceLocation& location = registry.location();
  Read request{history_keys(node)};
  request.keys.emplace_back(Namespace::key);
  constexpr int attempts = 4;
  for (int attempt = 0; attempt < attempts && !deadline.passed(); ++attempt) {
    const Snapshot snapshot = TRY(registry.read(request, deadline));
    // The records may be missing because a restore is loading them, and a new row could break it.
    if (!snapshot.rows.contains(Namespace::key)) return namespace_in(snapshot, location).error();
    // Take the earlier of two clocks, so that one which is far ahead does not expire everything.
    const WallTime ours = traits_of(location).clock.now().wall;
    const WallTime now = std::min(ours, snapshot.store.clock.value_or(ours));
    const auto write = TRY(Pages(snapshot, node, space.layout, location, now).add(*tenure));
    if (!write || TRY(registry.cas(*write, deadline)).applied) return {};
  }
  return Error(ErrorCode::registry_unavailable,
               fmt::format("{} was too slow or too busy", location.registry));
}

}  // namespace oncely
