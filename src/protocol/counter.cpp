#include "protocol/counter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/record_reader.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr std::string_view counter_prefix = "counter-";

std::uint64_t read_count(RecordReader& record, std::string_view member, std::int64_t least,
                         std::uint64_t most) {
  return static_cast<std::uint64_t>(record.number(member, least, static_cast<std::int64_t>(most)));
}

}  // namespace

Block Counter::next_block(std::uint64_t want) const {
  const std::uint64_t used = mark < offset ? 0 : (mark - offset) / stride + 1;
  const std::uint64_t all = (largest_ticket - offset) / stride + 1;
  return {offset + used * stride, stride, std::min(want, all - used)};
}

std::string counter_key(std::string_view name) { return std::string(counter_prefix).append(name); }

std::optional<std::string_view> counter_of(std::string_view key) {
  if (!key.starts_with(counter_prefix)) return std::nullopt;
  return key.substr(counter_prefix.size());
}

std::string encode(const Counter& counter) {
  JsonWriter json;
  json.number("format", record_format).text("identity", counter.identity);
  json.number("mark", counter.mark).number("start", counter.start);
  json.number("stride", counter.stride).number("offset", counter.offset);
  json.number("writes", counter.writes);
  if (counter.frozen) json.number("frozen", 1);
  return json.str();
}

Result<Counter> decode_counter(std::string_view bytes, std::string_view name, const Place& place) {
  RecordReader record(bytes);
  Counter counter;
  counter.identity = record.text("identity");
  counter.mark = read_count(record, "mark", 0, Counter::largest_ticket);
  counter.start = read_count(record, "start", 1, Counter::largest_ticket);
  counter.stride = read_count(record, "stride", 1, Counter::largest_stride);
  counter.offset = read_count(record, "offset", 1, counter.stride);
  counter.writes = record.number("writes");
  counter.frozen = record.has("frozen") && record.number("frozen", 0, 1) == 1;
  if (!record.failed()) return counter;
  return record.error(
      printable(counter_key(name)), place,
      fmt::format("delete it with the registry's own client, and run: oncely counter init {} {} "
                  "--start N\n  with N well above every ticket given out, and the old --stride and "
                  "--offset",
                  printable(name), place.flags()));
}

Result<Counter> counter_in(const Snapshot& snapshot, std::string_view name, const Namespace& space,
                           const Place& place) {
  const auto bytes = snapshot.find(counter_key(name));
  if (!bytes) {
    return Error(
        ErrorCode::counter_missing,
        fmt::format("{} does not exist\n"
                    "  first use:          oncely counter init {} {}\n"
                    "  after losing data:  add --start N, well above every ticket given out",
                    describe_counter(name, place), name, place.flags()));
  }
  auto counter = decode_counter(*bytes, name, place);
  if (!counter || counter->identity == space.identity) return counter;
  return Error(ErrorCode::registry_corrupt,
               fmt::format("{} is left from an earlier namespace of that name\n  {}",
                           describe_counter(name, place), raise_advice(name, place)));
}

std::string describe_counter(std::string_view name, const Place& place) {
  return fmt::format("counter {} of {}", in_quotes(name), place.describe());
}

std::string raise_advice(std::string_view name, const Place& place) {
  return fmt::format(
      "choose N above every ticket given out or still held in a block, and run: oncely counter "
      "raise {} --to N {}",
      printable(name), place.flags());
}

}  // namespace oncely
