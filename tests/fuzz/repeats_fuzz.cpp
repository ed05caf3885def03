// Compares the auditor's sorting, packing, merging and counting with a plain std::map.

#include <map>

#include "audit/id_sorter.hpp"
#include "audit/repeat_finder.hpp"
#include "target.hpp"

namespace oncely::fuzz {
namespace {

/// Each pair of bytes becomes a stretch of IDs. The stretches lie near the ends of a 64-bit word,
/// so that they meet each other and wrap around.
template <typename Key>
void check_keys(std::string_view bytes) {
  constexpr std::size_t most_listed = 5;
  // The sorter gets so little memory that it makes several blocks and merges them two at a time.
  IdSorter<Key> sorter(12 * 30 * sizeof(Stretch<Key>), "/tmp");
  std::map<Key, std::vector<std::uint64_t>> places;
  std::uint64_t count = 0;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const auto shape = static_cast<std::uint8_t>(bytes[1]);
    Key key{};
    key.front() = std::uint64_t{shape} >> 6U << 62U;
    key.back() += static_cast<std::uint64_t>(static_cast<std::int8_t>(bytes[0]));
    for (unsigned i = 0; i <= shape % 4U; ++i, ++key.back()) {
      sorter.add(key, ++count);
      places[key].push_back(count);
    }
  }
  RepeatFinder<Key> finder(most_listed);
  sorter.finish([&finder](const Stretch<Key>& stretch) { finder.add(stretch); });
  require(finder.duplicates() == count - places.size(), "every duplicate is counted");
  std::erase_if(places, [](const auto& entry) { return entry.second.size() == 1; });
  require(finder.repeated() == places.size() &&
              finder.listed().size() == std::min(places.size(), most_listed),
          "every repeated ID is counted");
  auto expected = places.begin();
  for (const auto& repeat : finder.listed()) {
    auto& [key, lines] = *expected++;
    require(repeat.key == key && repeat.occurrences == lines.size(), "the lowest are listed");
    lines.resize(std::min(lines.size(), RepeatFinder<Key>::most_places));
    require(repeat.places == lines, "with their first places");
  }
}

void check(std::string_view bytes) {
  check_keys<AuditKey<8>>(bytes);
  check_keys<AuditKey<20>>(bytes);
}

const Target target("repeats", check,
                    {"a3b3a0", "\xFE\x03\xFF\x43\xFF\x03",
                     "Every two letters of this sentence are a stretch of IDs, and it goes on for "
                     "long enough to fill three blocks, so that they need two rounds of merging."});

}  // namespace
}  // namespace oncely::fuzz
