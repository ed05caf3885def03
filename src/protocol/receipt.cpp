#include "protocol/receipt.hpp"

#include "protocol/counter.hpp"
#include "protocol/record_reader.hpp"
#include "text/strings.hpp"

namespace oncely {

std::string encode(const Receipt& receipt) {
  JsonWriter json;
  json.number("format", first_format);
  if (const auto& held = receipt.holding) {
    json.number("node", held->node).number("from", held->from.count);
    json.number("until", held->until.count).number("mark", held->mark.count);
    json.number("writes", held->writes).number("recovered", unix_ms(held->recovered));
    json.number("clock", unix_ms(held->clock)).number("store", unix_ms(held->store_clock));
    json.text("token", held->token).text("loss", held->last_loss);
    if (!held->sent.empty()) json.text("sent", join(held->sent, ","));
  }
  if (const auto& floor = receipt.floor) {
    json.text("seen_loss", floor->loss).number("order", floor->order);
    json.number("changed", unix_ms(floor->changed)).number("reach", floor->reach.count());
  }
  if (const auto& drawn = receipt.drawing) {
    json.text("counter", drawn->counter).number("ticket", drawn->mark);
    json.number("stride", drawn->stride).number("offset", drawn->offset);
  }
  return json.str();
}

std::optional<Receipt> decode_receipt(std::string_view text) {
  RecordReader record(text);
  const auto count = [&record](std::string_view member, std::int64_t most = RecordReader::largest) {
    return static_cast<std::uint64_t>(record.number(member, 0, most));
  };
  Receipt receipt;
  if (record.has("node")) {
    Holding& held = receipt.holding.emplace();
    held.node = static_cast<std::uint32_t>(count("node", UINT32_MAX));
    held.from = {count("from")};
    held.until = {count("until")};
    held.mark = {count("mark")};
    held.writes = record.number("writes");
    held.recovered = record.time("recovered");
    held.clock = record.time("clock");
    held.store_clock = record.time("store");
    held.token = record.text("token");
    held.last_loss = record.text("loss");
    if (record.has("sent")) {
      const std::string tokens = record.text("sent");
      for (const std::string_view token : split(tokens, ',')) held.sent.emplace_back(token);
    }
  }
  if (record.has("order")) {
    receipt.floor = {record.text("seen_loss"), record.number("order"), record.time("changed"),
                     std::chrono::milliseconds(record.number("reach"))};
  }
  if (record.has("counter")) {
    receipt.drawing = {record.text("counter"), count("ticket", Counter::largest_ticket),
                       count("stride"), count("offset")};
  }
  return record.failed() ? std::nullopt : std::optional(receipt);
}

}  // namespace oncely
