#include "kinds/inspection.hpp"

#include <fmt/core.h>

#include <bitset>

#include "kinds/catalogue.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

/// A field that counts something is shown in decimal, and any other field in hex.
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

}  // namespace

void Inspection::set_bits(std::span<const std::uint8_t> bytes, const std::vector<BitRun>& runs) {
  hex = to_hex(bytes);
  std::string all;
  for (const std::uint8_t byte : bytes) all += fmt::format("{:08b}", byte);
  std::size_t at = 0;
  for (const auto& [name, width] : runs) {
    const std::string bits = all.substr(at, width);
    fields.push_back({name, bits, value_of(name, bits)});
    at += width;
  }
}

Inspection inspect(std::string_view text, const Layout& layout, WallTime now) {
  Inspection result;
  result.input = text;
  const Format& format = format_of(trim(text));
  if (const auto id = format.parse(trim(text))) {
    format.inspect(trim(text), {layout, now}, result);
  } else {
    result.error = id.error();
  }
  if (!result.error) result.kind = format.name;
  return result;
}

std::string to_json(const Inspection& inspection) {
  JsonWriter json;
  json.text("input", inspection.input);
  if (const auto& error = inspection.error) {
    json.text("error", error->message());
    if (const auto position = error->position()) json.number("position", *position);
    return json.str();
  }
  json.text("kind", inspection.kind);
  if (inspection.time) {
    json.text("time", format_time(*inspection.time));
    json.number("unix_ms", inspection.time->time_since_epoch().count());
  }
  if (inspection.layout) json.text("layout", inspection.layout->name());
  for (const auto& [name, value] : inspection.numbers) json.number(name, value);
  for (const auto& [name, value] : inspection.words) json.text(name, value);
  json.text("hex", inspection.hex);
  if (const auto& trace = inspection.trace; trace && trace->tenure) {
    json.raw("holder", to_json(*trace->tenure, inspection.layout.value()));
  } else if (trace) {
    json.text("holder_unknown", trace->why_unknown);
  }
  if (!inspection.warning.empty()) json.text("warning", inspection.warning);
  return json.str();
}

}  // namespace oncely
