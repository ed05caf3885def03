#include "text/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "text/strings.hpp"

namespace oncely {
namespace {

using nlohmann::json;

void append_string(std::string& out, std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += json(text).dump(-1, ' ', true, json::error_handler_t::replace);
  }
}

/// Keeps the members of the outermost object. Building no tree bounds the memory and saves time.
class TopLevelCollector final : public json::json_sax_t {
 public:
  explicit TopLevelCollector(JsonFields::Members& members) : members_(members) {}

  bool null() override { return keep(nullptr); }
  bool boolean(bool value) override { return keep(value); }
  bool number_integer(std::int64_t value) override { return keep(value); }
  bool number_unsigned(std::uint64_t value) override {
    if (value > std::numeric_limits<std::int64_t>::max()) return keep({});
    return keep(static_cast<std::int64_t>(value));
  }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return keep({}); }
  bool string(std::string& value) override { return keep(value); }
  bool binary(json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return ++depth_ <= deepest; }
  bool end_object() override { return --depth_ >= 0; }
  bool start_array(std::size_t size) override { return depth_ > 0 && start_object(size); }
  bool end_array() override { return --depth_ >= 0; }
  bool key(std::string& name) override {
    if (depth_ != 1) return true;
    const auto same = [&name](const auto& member) { return member.first == name; };
    if (std::ranges::any_of(members_, same)) return false;
    members_.emplace_back(name, std::monostate());
    return members_.size() <= most_members;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr int deepest = 16;
  static constexpr std::size_t most_members = 100;

  bool keep(JsonFields::Value value) {
    if (depth_ == 1) members_.back().second = std::move(value);
    return depth_ > 0;
  }

  JsonFields::Members& members_;
  int depth_ = 0;
};

}  // namespace

std::string json_string(std::string_view text) {
  std::string out;
  append_string(out, text);
  return out;
}

std::string json_array(const std::vector<std::string>& items) {
  return '[' + join(items, ",") + ']';
}

JsonWriter& JsonWriter::raw(std::string_view key, std::string_view json) {
  if (text_.empty()) text_.reserve(255);
  text_ += text_.empty() ? '{' : ',';
  append_string(text_, key);
  text_.append(1, ':').append(json);
  return *this;
}

JsonWriter& JsonWriter::text(std::string_view key, std::string_view value) {
  raw(key, "");
  append_string(text_, value);
  return *this;
}

JsonWriter& JsonWriter::number(std::string_view key, double value) {
  return raw(key, fmt::format("{:.6g}", value));
}

std::optional<JsonFields> JsonFields::parse(std::string_view json) {
  JsonFields fields;
  fields.members_.reserve(16);
  TopLevelCollector collector(fields.members_);
  // nlohmann-json takes a zero byte for the end of its input, and would ignore what follows it.
  if (json.find('\0') != std::string_view::npos) return std::nullopt;
  if (!json::sax_parse(json, &collector)) return std::nullopt;
  return fields;
}

const JsonFields::Value* JsonFields::find(std::string_view key) const {
  for (const auto& [name, value] : members_) {
    if (name == key) return &value;
  }
  return nullptr;
}

std::optional<std::string> JsonFields::text(std::string_view key) const {
  const auto* value = std::get_if<std::string>(find(key));
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

std::optional<std::int64_t> JsonFields::number(std::string_view key) const {
  const auto* value = std::get_if<std::int64_t>(find(key));
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

bool JsonFields::is_null(std::string_view key) const {
  return std::get_if<std::nullptr_t>(find(key)) != nullptr;
}

bool JsonFields::is_true(std::string_view key) const {
  const auto* value = std::get_if<bool>(find(key));
  return value != nullptr && *value;
}

}  // namespace oncely
