#pragma once

#include <oncely/range.hpp>
#include <oncely/uuid.hpp>

#include <array>
#include <compare>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace oncely {

/// A TypeID of version 0.3, such as `user_01h455vb4pex5vsknk084sn02q`. It is a prefix that names
/// what the ID is for, and a UUID in base 32. TypeIds of one prefix sort as their UUIDs and their
/// text do.
class TypeId {
 public:
  static constexpr std::size_t max_prefix_chars = 63;
  static constexpr std::size_t max_chars = max_prefix_chars + 27;

  constexpr TypeId() noexcept = default;

  /// Joins a prefix and a UUID of any version. A prefix has up to 63 of `a` to `z` and `_`, with a
  /// letter at each end. It may be empty. Any other prefix fails with `invalid_argument`.
  static Result<TypeId> make(std::string_view prefix, const Uuid& uuid) noexcept;

  /// Parses the one spelling that a TypeID has, which is in lower case. It does not allocate. An
  /// error gives the position of the first bad character.
  static Result<TypeId> parse(std::string_view text) noexcept;

  /// Returns a view into this object.
  [[nodiscard]] constexpr std::string_view prefix() const noexcept {
    return {prefix_.data(), prefix_size_};
  }
  [[nodiscard]] constexpr const Uuid& uuid() const noexcept { return uuid_; }
  [[nodiscard]] std::optional<WallTime> time() const noexcept { return uuid_.time(); }

  /// Writes up to `max_chars` characters with no terminator, and returns a pointer past the last.
  char* to_chars(char* out) const noexcept;
  [[nodiscard]] std::string to_string() const;

  friend constexpr auto operator<=>(const TypeId&, const TypeId&) noexcept = default;

 private:
  std::array<char, max_prefix_chars> prefix_{};
  std::uint8_t prefix_size_ = 0;
  Uuid uuid_;
};

std::ostream& operator<<(std::ostream& out, const TypeId& id);
std::istream& operator>>(std::istream& in, TypeId& id);

/// Makes a TypeID from `uuid7()`, so those of one prefix strictly increase within the process. For
/// a batch or a backfill, make the UUIDs with the calls of uuid.hpp and pass them to TypeId::make.
Result<TypeId> try_type_id(std::string_view prefix) noexcept;
[[nodiscard]] inline TypeId type_id(std::string_view prefix) { return try_type_id(prefix).value(); }

/// Returns the range of the TypeIDs with this prefix whose time overlaps `[from - slack, to +
/// slack)`. Throws InputError if the prefix is not valid.
[[nodiscard]] Range<TypeId> type_id_range(std::string_view prefix, WallTime from, WallTime to,
                                          std::chrono::milliseconds slack = {});

}  // namespace oncely

template <>
struct std::hash<oncely::TypeId> {
  std::size_t operator()(const oncely::TypeId& id) const noexcept {
    return std::hash<std::string_view>()(id.prefix()) ^ std::hash<oncely::Uuid>()(id.uuid());
  }
};
