#include "kinds/wide_inspection.hpp"

#include <fmt/core.h>

#include <bitset>

#include "text/strings.hpp"

namespace oncely {
namespace {

struct Run {
  const char* name;
  std::size_t bits;
};

/// Bits that count something are shown in decimal, and the rest in hex.
std::string value_of(std::string_view name, const std::string& bits) {
  if (name.starts_with("time") || name == "version" || name == "variant" || name == "sequence") {
    return std::to_string(std::bitset<64>(bits).to_ullong());
  }
  const std::string padded = std::string((4 - bits.size() % 4) % 4, '0') + bits;
  std::string hex = "0x";
  for (std::size_t at = 0; at < padded.size(); at += 4) {
    hex += fmt::format("{:x}", std::bitset<4>(padded, at, 4).to_ulong());
  }
  return hex;
}

void cut_into_fields(Inspection& result, std::span<const std::uint8_t> bytes,
                     const std::vector<Run>& runs) {
  result.hex = to_hex(bytes);
  std::string all;
  for (const std::uint8_t byte : bytes) all += fmt::format("{:08b}", byte);
  std::size_t at = 0;
  for (const auto& [name, width] : runs) {
    const std::string bits = all.substr(at, width);
    result.fields.push_back({name, bits, value_of(name, bits)});
    at += width;
  }
}

std::vector<Run> runs_of(std::optional<int> version) {
  constexpr Run version_run{"version", 4};
  constexpr Run variant{"variant", 2};
  const auto around = [&](const char* first, const char* rest) {
    return std::vector<Run>{{first, 48}, version_run, {rest, 12}, variant, {rest, 62}};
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
    // Nothing in a version 7 UUID tells which of these bits its maker used for a counter.
    case 7: return around("time", "random");
    default: return around("data", "data");
  }
}

/// A made-up node has the multicast bit set, which no network card's address has.
std::string mac_warning(const Uuid& id) {
  const auto node = std::span(id.bytes()).last<6>();
  if ((node[0] & 1U) != 0 || to_hex(node) == "000000000000") return "";
  std::vector<std::string> octets;
  octets.reserve(node.size());
  for (const std::uint8_t byte : node) octets.push_back(fmt::format("{:02x}", byte));
  return "this UUID may expose the MAC address of the host that made it: " + join(octets, ":");
}

}  // namespace

void inspect_wide(Inspection& result, const Uuid& id) {
  constexpr std::array<const char*, 4> variants{"ncs", "rfc", "microsoft", "future"};
  const auto version = id.version();
  result.time = id.time();
  if (version) result.numbers.push_back({"version", static_cast<std::uint64_t>(*version)});
  result.words.push_back({"variant", variants.at(static_cast<std::size_t>(id.variant()))});
  if (id == Uuid::nil()) result.words.push_back({"special", "nil"});
  if (id == Uuid::max()) result.words.push_back({"special", "max"});
  if (version == 1 || version == 6) result.warning = mac_warning(id);
  cut_into_fields(result, id.bytes(), runs_of(version));
}

void inspect_wide(Inspection& result, const Ulid& id) {
  result.time = id.time();
  cut_into_fields(result, id.bytes(), {{"time", 48}, {"random", 80}});
}

void inspect_wide(Inspection& result, const Ksuid& id) {
  result.time = id.time();
  cut_into_fields(result, id.bytes(), {{"time", 32}, {"random", 128}});
}

}  // namespace oncely
