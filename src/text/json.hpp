#pragma once

// Reads and writes the flat JSON objects that records and output need. nlohmann-json does the
// parsing and escaping behind this header, which spares every other file its compile time.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace oncely {

/// `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// A JSON array of items that are JSON already.
std::string json_array(const std::vector<std::string>& items);

/// A JSON array of `items`, each of which `write` turns into JSON.
template <typename Items, typename Write>
std::string json_array_of(const Items& items, Write write) {
  std::vector<std::string> written(items.size());
  std::transform(items.begin(), items.end(), written.begin(), write);
  return json_array(written);
}

/// Writes one JSON object on one line, with the members in the order given.
class JsonWriter {
 public:
  JsonWriter& text(std::string_view key, std::string_view value);
  JsonWriter& flag(std::string_view key, bool value) { return raw(key, value ? "true" : "false"); }
  JsonWriter& number(std::string_view key, double value);
  JsonWriter& number(std::string_view key, std::integral auto value) {
    return raw(key, std::to_string(value));
  }
  /// Adds a value that is JSON already.
  JsonWriter& raw(std::string_view key, std::string_view json);

  [[nodiscard]] std::string str() const { return text_.empty() ? "{}" : text_ + '}'; }

 private:
  std::string text_;
};

/// The strings, integers and booleans at the top level of a JSON object. Other members are passed
/// over.
class JsonFields {
 public:
  using Value = std::variant<std::monostate, std::string, std::int64_t, bool, std::nullptr_t>;
  using Members = std::vector<std::pair<std::string, Value>>;

  /// Returns nothing if `json` is not one object, names a member twice, has over 100 members, or
  /// nests more than 16 levels deep.
  static std::optional<JsonFields> parse(std::string_view json);

  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view key) const;
  [[nodiscard]] bool is_null(std::string_view key) const;
  [[nodiscard]] bool is_true(std::string_view key) const;

 private:
  [[nodiscard]] const Value* find(std::string_view key) const;

  Members members_;
};

}  // namespace oncely
