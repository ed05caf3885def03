#include <oncely/id.hpp>
#include <oncely/uuid.hpp>

#include <fmt/format.h>

#include "kinds/plausibility.hpp"
#include "kinds/wide_format.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

/// The text has the length of one of a UUID's forms, or it has a start or dashes as only a UUID
/// does.
bool resembles_uuid(std::string_view text) {
  for (const std::size_t length : {32U, 34U, 36U, 38U}) {
    if (text.size() == length) return true;
  }
  return text.starts_with('{') || lower(text.substr(0, 4)) == "urn:" ||
         (text.size() > Id::max_chars && (text[8] == '-' || std::ranges::count(text, '-') == 4));
}

std::vector<BitRun> runs_of(std::optional<int> version) {
  constexpr BitRun version_run{"version", 4};
  constexpr BitRun variant{"variant", 2};
  const auto around = [&](const char* first, const char* rest) {
    return std::vector<BitRun>{{first, 48}, version_run, {rest, 12}, variant, {rest, 62}};
  };
  if (!version) return {{"data", 128}};
  switch (*version) {
    case 1:
      return {{"time_low", 32}, {"time_mid", 16}, version_run, {"time_high", 12},
              variant,          {"sequence", 14}, {"node", 48}};
    case 6:
      return {{"time_high", 32}, {"time_mid", 16}, version_run, {"time_low", 12},
              variant,           {"sequence", 14}, {"node", 48}};
    case 3:
    case 5: return around("hash", "hash");
    case 4: return around("random", "random");
    // A version 7 UUID does not show which bits hold a counter, so they are all called random.
    case 7: return around("time", "random");
    default: return around("data", "data");
  }
}

/// A generator that makes up the node sets its multicast bit, which no network card's address has.
std::string mac_warning(const Uuid& id) {
  const auto node = std::span(id.bytes()).last<6>();
  if ((node[0] & 1U) != 0 || to_hex(node) == "000000000000") return "";
  return fmt::format("this UUID may expose the MAC address of the host that made it: {:02x}",
                     fmt::join(node, ":"));
}

/// An order in which some systems store the bytes of a UUID.
struct ByteOrder {
  std::string_view name;
  Uuid::Bytes places;  ///< Where each byte is stored.
};

constexpr auto byte_orders =
    std::to_array<ByteOrder>({{"the Guid byte order of .NET and SQL Server",
                               {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15}},
                              {"the swapped byte order of MySQL's UUID_TO_BIN(id, 1)",
                               {4, 5, 6, 7, 2, 3, 0, 1, 8, 9, 10, 11, 12, 13, 14, 15}},
                              {"the legacy byte order of MongoDB's Java driver",
                               {7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8}}});

/// Warns if the bytes make more sense in another order. A plausible date is strong evidence for an
/// order. A version that has no date is weak evidence, so it counts only against nonsense.
void hint_at_byte_orders(const Uuid& id, WallTime now, Inspection& result) {
  const auto dated = [now](const Uuid& uuid) {
    return is_plausible(uuid.time(), now, oldest_plausible_id);
  };
  if (dated(id)) return;
  const int version = id.version().value_or(0);
  const bool sound = (version >= 3 && version <= 5) || version == 8;
  for (const auto& [name, places] : byte_orders) {
    Uuid::Bytes bytes{};
    for (std::size_t i = 0; i < places.size(); ++i) bytes[i] = id.bytes()[places[i]];
    const Uuid other(bytes);
    if (!dated(other) && (sound || other.version() != 4)) continue;
    result.warn(
        fmt::format("it may be {} (version {}{}) in {}", other.to_string(), *other.version(),
                    other.time() ? ", " + format_time(*other.time()).substr(0, 10) : "", name));
    result.may_be_swapped = true;
  }
}

void inspect_uuid(const Uuid& id, const ReadingContext& context, Inspection& result) {
  constexpr std::array<const char*, 4> variants{"ncs", "rfc", "microsoft", "future"};
  const auto version = id.version();
  if (version) result.numbers.emplace_back("version", static_cast<std::uint64_t>(*version));
  result.words.emplace_back("variant", variants.at(static_cast<std::size_t>(id.variant())));
  if (id == Uuid::nil()) result.words.emplace_back("special", "nil");
  if (id == Uuid::max()) result.words.emplace_back("special", "max");
  hint_at_byte_orders(id, context.now, result);
  if ((version == 1 || version == 6) && !result.implausible) result.warn(mac_warning(id));
  result.set_bits(id.bytes(), runs_of(version));
}

}  // namespace

Format uuid_format() {
  Format format = wide_format<Uuid, inspect_uuid>("uuid", "a UUID", "32 or 36");
  format.distinctive = true;
  format.resembles = resembles_uuid;
  format.number_names = {"version"};
  format.word_names = {"variant", "special"};
  const auto range = wide_range<uuid7_range, wide::unix_ms_field, SqlType::uuid>;
  format.kinds = {wide_kind<Uuid, fill_uuid7, fill_uuid7_at>("uuid7", range),
                  wide_kind<Uuid, fill_uuid7_precise>("uuid7-precise", range),
                  wide_kind<Uuid, fill_uuid4>("uuid4")};
  return format;
}

}  // namespace oncely
