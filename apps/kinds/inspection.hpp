#pragma once

#include <oncely/layout.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "admin/fleet.hpp"

namespace oncely {

/// What can be told from an ID's text.
struct Inspection {
  /// A run of bits, for a diagram.
  struct Field {
    std::string name;
    std::string bits;   ///< Of '0' and '1'.
    std::string value;  ///< For people.
  };
  /// A number that `inspect --json` prints under its name.
  struct Number {
    std::string name;
    std::uint64_t value = 0;
  };
  /// The same for a word.
  struct Word {
    std::string name;
    std::string value;
  };

  std::string input;
  std::optional<Error> error;  ///< If set, only `input` is.
  std::string kind;
  std::optional<WallTime> time;
  std::optional<Layout> layout;
  std::vector<Number> numbers;
  std::vector<Word> words;
  std::string hex;
  std::vector<Field> fields;
  std::optional<Holder> holder;
  std::string warning;
};

/// Tells the kinds apart by itself. `layout` is for a Snowflake ID, and `fleet`, if given, is asked
/// for its holder.
Inspection inspect(std::string_view text, const Layout& layout, WallTime now,
                   const Fleet* fleet = nullptr);

/// What `inspect --json` prints.
std::string to_json(const Inspection& inspection);

}  // namespace oncely
