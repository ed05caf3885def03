#pragma once

// All that the auditor knows of each kind of ID: how its text becomes a key and back, and the time
// and the node that a key holds.

#include <oncely/ksuid.hpp>
#include <oncely/layout.hpp>
#include <oncely/ulid.hpp>
#include <oncely/uuid.hpp>

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "audit/stretch.hpp"

namespace oncely {

class SnowflakeKind {
 public:
  using Key = AuditKey<8>;
  static constexpr std::string_view name = "snowflake";

  explicit SnowflakeKind(const Layout& layout) : layout_(layout) {}

  [[nodiscard]] bool parse(std::string_view text, Key& key) const {
    if (!parse_usual(text, key[0])) {
      const auto id = Id::parse(text);
      // Longer texts are other kinds, even if they are all digits.
      if (!id || text.size() >= Ulid::max_chars) return false;
      key[0] = id->value();
    }
    return key[0] >> layout_.time_shift() >> layout_.time_bits() == 0;
  }

  [[nodiscard]] static std::string text(const Key& key) { return Id(key[0]).to_string(); }

  [[nodiscard]] std::optional<WallTime> time(const Key& key) const {
    return layout_.epoch() +
           layout_.tick() * static_cast<std::int64_t>(key[0] >> layout_.time_shift());
  }

  [[nodiscard]] std::optional<std::uint32_t> node(const Key& key) const {
    if (!layout_.mintable()) return std::nullopt;
    return static_cast<std::uint32_t>(key[0] >> layout_.node_shift()) & layout_.max_node();
  }

 private:
  /// Reads 16 to 19 digits, which cannot overflow, eight at a time.
  static bool parse_usual(std::string_view text, std::uint64_t& value) {
    if (std::endian::native != std::endian::little || text.size() < 16 || text.size() > 19) {
      return false;
    }
    std::uint64_t number = 0;
    std::size_t at = 0;
    for (; at < text.size() - 16; ++at) {
      if (text[at] < '0' || text[at] > '9') return false;
      number = number * 10 + static_cast<std::uint64_t>(text[at] - '0');
    }
    for (; at < text.size(); at += 8) {
      constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
      std::uint64_t digits = 0;
      std::memcpy(&digits, text.data() + at, 8);
      digits ^= each_byte * '0';
      if (((digits | (digits + each_byte * 6)) & each_byte * 0xF0) != 0) return false;
      digits = (digits * 10 + (digits >> 8U)) & 0x00FF'00FF'00FF'00FF;
      digits = (digits * 100 + (digits >> 16U)) & 0x0000'FFFF'0000'FFFF;
      number = number * 100'000'000 + ((digits * 10'000 + (digits >> 32U)) & 0xFFFF'FFFF);
    }
    value = number;
    return true;
  }

  Layout layout_;
};

/// `Value` is Uuid, Ulid or Ksuid.
template <typename Value>
class WideAuditKind {
 public:
  using Bytes = typename Value::Bytes;
  using Key = AuditKey<sizeof(Bytes)>;
  static constexpr std::string_view name = std::is_same_v<Value, Uuid>   ? "uuid"
                                           : std::is_same_v<Value, Ulid> ? "ulid"
                                                                         : "ksuid";

  [[nodiscard]] static bool parse(std::string_view text, Key& key) {
    const auto id = Value::parse(text);
    if (!id) return false;
    const Bytes& bytes = id->bytes();
    key = {};
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      key[word_of(i)] |= std::uint64_t{bytes[i]} << shift_of(i);
    }
    return true;
  }

  [[nodiscard]] static std::string text(const Key& key) { return value_of(key).to_string(); }
  [[nodiscard]] static std::optional<WallTime> time(const Key& key) { return value_of(key).time(); }
  [[nodiscard]] static std::optional<std::uint32_t> node(const Key& /*key*/) { return {}; }

 private:
  static constexpr std::size_t padding = sizeof(Key) - sizeof(Bytes);
  static constexpr std::size_t word_of(std::size_t byte) { return (padding + byte) / 8; }
  static constexpr std::size_t shift_of(std::size_t byte) { return 56 - (padding + byte) % 8 * 8; }

  static Value value_of(const Key& key) {
    Bytes bytes{};
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      bytes[i] = static_cast<std::uint8_t>(key[word_of(i)] >> shift_of(i));
    }
    return Value(bytes);
  }
};

}  // namespace oncely
