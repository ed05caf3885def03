#include "kinds/inspection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "kinds/catalogue.hpp"
#include "kinds/plausibility.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

/// A field that counts something is shown in decimal, and any other field in hex.
std::string value_of(std::string_view name, const std::string& bits) {
  if (name.starts_with("time") || name == "version" || name == "variant" || name == "sequence" ||
      name == "counter") {
    return std::to_string(std::bitset<64>(bits).to_ullong());
  }
  const std::string padded = std::string((4 - bits.size() % 4) % 4, '0') + bits;
  std::string hex = "0x";
  for (std::size_t at = 0; at < padded.size(); at += 4) {
    hex += fmt::format("{:x}", std::bitset<4>(padded, at, 4).to_ulong());
  }
  return hex;
}

std::string field_json(const Inspection::Field& field) {
  const auto& [name, bits, value] = field;
  return JsonWriter().text("name", name).text("bits", bits).text("value", value).str();
}

/// Another site's ID often has a plausible date in the wrong layout, but its link gives it away.
void warn_of_site(std::string_view text, Inspection& result) {
  constexpr auto sites =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"twitter.com/", "twitter"},
                                                                    {"//x.com/", "twitter"},
                                                                    {"discord.com/", "discord"},
                                                                    {"discordapp.com/", "discord"},
                                                                    {"<@", "discord"},
                                                                    {"<#", "discord"},
                                                                    {"tiktok.com/", "tiktok"},
                                                                    {"linkedin.com/", "linkedin"},
                                                                    {"urn:li:", "linkedin"},
                                                                    {"//mastodon.", "mastodon"}});
  const auto* site =
      std::ranges::find_if(sites, [text](const auto& one) { return mentions(text, one.first); });
  const auto id = Id::parse(result.id);
  if (site == sites.end() || !result.layout || !id) return;
  const auto parts = Layout::parse(site->second)->try_decompose(*id);
  if (!parts || parts->time() == result.time) return;
  result.warn(fmt::format("the text seems to come from {0}, and the layout {0} gives {1}",
                          site->second, format_time(parts->time())));
  result.fits = {site->second};
}

/// Returns the two readings of an ambiguous text, with the likelier first.
std::vector<Inspection> inspect_both(std::string_view text, const FoundId& usual,
                                     const FoundId& other, const ReadingContext& context) {
  std::vector both{inspect(usual, context), inspect(other, context)};
  const auto describe = [&](const FoundId& found) {
    return usual.format == other.format ? std::string(to_string(found.number_text().value()))
                                        : std::string(found.format->noun);
  };
  both[0].warn("the text can also be read as " + describe(other));
  both[1].warn("the text can also be read as " + describe(usual));
  // Programs pad base 32 and hex with zeros, but seldom a decimal ID.
  if (both[0].error || (usual.format->uses_layout && text.starts_with('0') && both[0].implausible))
    std::swap(both[0], both[1]);
  return both;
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

void Inspection::set_time(std::optional<WallTime> found, WallTime now) {
  time = found;
  if (!time || is_plausible(time, now, oldest_plausible_id) || implausible) return;
  implausible = true;
  warn(
      fmt::format("this date is implausible ({}), so the ID may be of another kind, or its maker's "
                  "clock was wrong",
                  *time > now ? "in the future" : "too early"));
}

void Inspection::warn(std::string_view more) {
  if (!more.empty()) warning.append(warning.empty() ? "" : "; ").append(more);
}

std::vector<Inspection*> Inspection::readings() {
  std::vector<Inspection*> all{this};
  for (Inspection& other : also) all.push_back(&other);
  return all;
}

Inspection inspect(const FoundId& found, const ReadingContext& context) {
  Inspection result;
  result.input = result.id = found.text();
  result.read_as = found.how();
  result.kind = found.format->name;
  if (!found.prefix.empty())
    result.words.emplace_back("prefix", found.prefix.substr(0, found.prefix.size() - 1));
  found.format->inspect(found, context, result);
  if (found.spelling == Spelling::unmarked_base64) result.warn(unmarked_base64_warning);
  return result;
}

Inspection inspect(std::string_view text, const ReadingContext& context) {
  const std::string clean = cleaned(text);
  const auto found = read_pasted(clean, context);
  std::vector<Inspection> all;
  if (!found) {
    all.emplace_back().error = found.error();
  } else if (const auto other = found->size() == 1 ? second_reading(clean, found->front(), context)
                                                   : std::nullopt) {
    all = inspect_both(clean, found->front(), *other, context);
  } else {
    for (const FoundId& id : *found) warn_of_site(clean, all.emplace_back(inspect(id, context)));
    // A number that does not fit the layout must not hide an ID that follows it.
    std::ranges::stable_partition(all, [](const Inspection& one) { return !one.error; });
  }
  Inspection result = std::move(all.front());
  result.input = text;
  if (!result.error) result.also.assign(all.begin() + 1, all.end());
  if (found && found->size() > 1) result.warn(fmt::format("the text holds {} IDs", found->size()));
  return result;
}

std::string to_json(const Inspection& inspection, const Zone& zone, bool with_bits) {
  JsonWriter json;
  json.text("input", inspection.input);
  if (const auto& error = inspection.error) {
    json.text("error", error->message());
    if (const auto position = error->position()) json.number("position", *position);
    return json.str();
  }
  if (lower(inspection.id) != lower(inspection.input)) json.text("id", inspection.id);
  if (!inspection.read_as.empty()) json.text("read_as", inspection.read_as);
  json.text("kind", inspection.kind);
  if (inspection.time) {
    json.text("time", zone.format(*inspection.time));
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
  if (!inspection.fits.empty()) json.raw("fits", json_array_of(inspection.fits, json_string));
  if (with_bits) json.raw("fields", json_array_of(inspection.fields, field_json));
  if (!inspection.also.empty()) {
    json.raw("also", json_array_of(inspection.also, [&](const Inspection& other) {
               return to_json(other, zone, with_bits);
             }));
  }
  return json.str();
}

}  // namespace oncely
