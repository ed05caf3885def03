#include "protocol/counter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/clock_check.hpp"
#include "protocol/record_reader.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr std::string_view counter_prefix = "counter-";
/// A counter with a ceiling is stored in this format. Release 0.1.0 cannot read the format, which
/// is intended: that release knows no ceiling, and would raise the mark past it.
constexpr std::int64_t ceiling_format = 2;
/// A counter with a limit is stored in this format, for the same reason.
constexpr std::int64_t limit_format = 3;

std::uint64_t read_count(RecordReader& record, std::string_view member, std::int64_t least,
                         std::uint64_t most) {
  return static_cast<std::uint64_t>(record.number(member, least, static_cast<std::int64_t>(most)));
}

std::uint64_t tickets_up_to(const Counter& counter, std::uint64_t limit) {
  return limit < counter.offset ? 0 : (limit - counter.offset) / counter.stride + 1;
}

}  // namespace

std::uint64_t Counter::ceiling_at(WallTime clock) const {
  if (!ceiling) return largest_ticket;
  const auto elapsed =
      static_cast<std::uint64_t>(std::max<std::int64_t>((clock - ceiling->since).count(), 0));
  const std::uint64_t most = (largest_ticket - ceiling->base) / stride;
  if (elapsed / 1000 > most / ceiling->rate) return largest_ticket;
  const std::uint64_t tickets =
      elapsed / 1000 * ceiling->rate + elapsed % 1000 * ceiling->rate / 1000;
  return tickets > most ? largest_ticket : ceiling->base + tickets * stride;
}

std::uint64_t Counter::room_under(std::uint64_t last) const {
  return last > mark ? tickets_up_to(*this, last) - tickets_up_to(*this, mark) : 0;
}

Block Counter::next_block(std::uint64_t want) const {
  return {offset + tickets_up_to(*this, mark) * stride, stride,
          std::min(want, room_under(limit.value_or(largest_ticket)))};
}

std::string counter_key(std::string_view name) { return std::string(counter_prefix).append(name); }

std::optional<std::string_view> counter_of(std::string_view key) {
  if (!key.starts_with(counter_prefix)) return std::nullopt;
  return key.substr(counter_prefix.size());
}

std::string encode(const Counter& counter) {
  JsonWriter json;
  const std::int64_t without_limit = counter.ceiling ? ceiling_format : first_format;
  json.number("format", counter.limit ? limit_format : without_limit);
  json.text("identity", counter.identity);
  json.number("mark", counter.mark).number("start", counter.start);
  json.number("stride", counter.stride).number("offset", counter.offset);
  json.number("writes", counter.writes);
  if (counter.frozen) json.number("frozen", 1);
  if (const auto& ceiling = counter.ceiling) {
    json.number("max_rate", ceiling->rate).number("ceiling", ceiling->base);
    json.number("ceiling_ms", unix_ms(ceiling->since));
  }
  if (counter.limit) json.number("limit", *counter.limit);
  return json.str();
}

Result<Counter> decode_counter(std::string_view bytes, std::string_view name,
                               const NamespaceLocation& location) {
  RecordReader record(bytes, limit_format);
  Counter counter;
  counter.identity = record.text("identity");
  counter.mark = read_count(record, "mark", 0, Counter::largest_ticket);
  counter.start = read_count(record, "start", 1, Counter::largest_ticket);
  counter.stride = read_count(record, "stride", 1, Counter::largest_stride);
  counter.offset = read_count(record, "offset", 1, counter.stride);
  counter.writes = record.number("writes");
  counter.frozen = record.flag("frozen");
  if (record.format() == limit_format) {
    if (!record.has("limit")) record.reject_as_newer();
    counter.limit = read_count(record, "limit", 0, Counter::largest_ticket);
  }
  if (record.format() == ceiling_format || (counter.limit && record.has("max_rate"))) {
    counter.ceiling = {read_count(record, "max_rate", 1, Ceiling::largest_rate),
                       read_count(record, "ceiling", 0, Counter::largest_ticket),
                       record.time("ceiling_ms")};
  }
  if (!record.failed()) return counter;
  return record.error(
      printable(counter_key(name)), location,
      fmt::format("delete it with the registry's own client, and run: oncely counter init {} {} "
                  "--start N\n  with N well above every ticket given out, and the old --stride and "
                  "--offset",
                  printable(name), flags_for(location)));
}

Result<Counter> counter_in(const Snapshot& snapshot, std::string_view name, const Namespace& space,
                           const NamespaceLocation& location) {
  const auto bytes = snapshot.find(counter_key(name));
  if (!bytes) {
    return Error(ErrorCode::counter_missing,
                 fmt::format("{} does not exist\n"
                             "  first use:          oncely counter init {} {}\n"
                             "  after losing data, or to go on from another counter:  add --start "
                             "N, well above every ticket given out",
                             describe_counter(name, location), name, flags_for(location)));
  }
  auto counter = decode_counter(*bytes, name, location);
  if (!counter || counter->identity == space.identity) return counter;
  return Error(ErrorCode::registry_corrupt,
               fmt::format("{} is left from an earlier namespace of that name\n  {}",
                           describe_counter(name, location), raise_advice(name, location)));
}

Result<Counter> any_counter_in(const Snapshot& snapshot, std::string_view name,
                               const Namespace& space, const NamespaceLocation& location) {
  const auto bytes = snapshot.find(counter_key(name));
  return bytes ? decode_counter(*bytes, name, location)
               : counter_in(snapshot, name, space, location);
}

std::string thawed_key(std::string_view name) { return std::string("thawed-").append(name); }

std::string encode_thawed(const Floor& floor) {
  JsonWriter json;
  json.number("format", first_format).text("identity", floor.identity);
  return json.text("loss", floor.loss).str();
}

Counter after_loss(Counter counter, std::string_view name, const Floor& floor,
                   const Snapshot& snapshot) {
  if (floor.loss.empty()) return counter;
  if (counter.ceiling) {
    // The tolerance allows for an old server whose clock was ahead of the new server's.
    counter.mark = std::max(counter.mark, counter.ceiling_at(floor.lost + clock_tolerance));
  } else if (snapshot.find(thawed_key(name)) != encode_thawed(floor)) {
    counter.frozen = true;
  }
  return counter;
}

std::string describe_counter(std::string_view name, const NamespaceLocation& location) {
  return fmt::format("counter {} of {}", in_quotes(name), location.describe());
}

std::string raise_advice(std::string_view name, const NamespaceLocation& location) {
  return fmt::format(
      "choose N above every ticket given out or still held in a block (with the default blocks, "
      "the "
      "largest in your data plus 10^13), and run: oncely counter "
      "raise {} --to N {}",
      printable(name), flags_for(location));
}

}  // namespace oncely
