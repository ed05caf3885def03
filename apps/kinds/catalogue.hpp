#pragma once

// The catalogue of IDs, from which the commands and the service learn what IDs exist. A format is
// one way to write and read an ID, such as "uuid". A kind is one way to mint a format, such as
// "uuid7". Each format is described, with its kinds, in one file of this folder.

#include <oncely/layout.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kinds/found_id.hpp"

namespace oncely {

struct Inspection;
struct ReadingContext;

using IdSink = std::function<void(std::string_view id)>;

/// Gives `sink` the text of each of `ids`.
template <typename Value>
void write_each(std::span<Value> ids, const auto& sink) {
  std::array<char, Value::max_chars> text{};
  for (const Value& id : ids) sink(std::string_view(text.data(), id.to_chars(text.data())));
}

void write_each(std::span<Id> ids, const auto& sink, NumberText form) {
  if (form == NumberText::decimal) return write_each(ids, sink);
  std::array<char, Id::max_chars> text{};
  for (const Id id : ids)
    sink(std::string_view(text.data(), write_number(id.value(), form, text.data())));
}

/// Asks for the IDs of the times from `from - slack` up to, but not including, `to + slack`.
struct RangeRequest {
  WallTime from;
  WallTime to;
  std::chrono::milliseconds slack{};
  Layout layout{};
  std::string_view argument{};  ///< The value of the kind's parameter, or empty.
};

/// What a database's column holds an ID as.
enum class SqlType : std::uint8_t { number, uuid, text, text_in_both_cases };

struct TextRange {
  std::string first;
  std::string last;
  SqlType type;
  std::string_view warning{};
};

struct MintOptions {
  std::optional<WallTime> time;  ///< The time to backfill at, if the kind allows that.
  std::string_view argument;     ///< The value of the kind's parameter, or empty.
};

struct Kind {
  /// What a process must get from a registry before it can mint the kind.
  enum class Needs : std::uint8_t { nothing, node, counter };

  /// A text that the user gives along with the kind, such as a ticket's counter. It becomes a flag
  /// of `new` and `range`, a query parameter of their routes, a field of the page, and the last
  /// argument of ID.NEXT and ID.BATCH.
  struct Parameter {
    std::string_view name;
    std::string_view value;  ///< What the help calls its value.
    std::string_view help;
    std::string_view if_missing{};            ///< The error without it. Empty if it is optional.
    std::vector<std::string_view> choices{};  ///< Empty if any text may be valid.
    Result<void> (*check)(std::string_view value) = nullptr;  ///< It may be null.
  };

  std::string_view name;
  Needs needs = Needs::nothing;
  std::optional<Parameter> parameter{};
  bool backfills = false;  ///< Whether `mint` accepts a time.
  /// Gives `sink` the text of `count` new IDs, or throws Error. It is null if the kind needs a
  /// registry, because the caller then holds the generator.
  void (*mint)(std::size_t count, const MintOptions& options, const IdSink& sink) = nullptr;
  /// Finds the first and last ID of a window, or fails with `exhausted` if the window holds none.
  /// It is null if the kind holds no time.
  Result<TextRange> (*range)(const Kind& kind, const RangeRequest& request) = nullptr;
  const Format* format = nullptr;  ///< The catalogue sets this.
};

/// What `audit` needs to know about each ID.
struct DecodedId {
  IdWords words{};
  std::optional<WallTime> time;
  std::optional<std::uint32_t> node;
};

struct Format {
  std::string_view name;
  std::size_t bytes = 0;
  bool uses_layout = false;  ///< Whether its bits have a meaning only in a Layout.
  /// Errors name a format and the length of its text, such as "a UUID" and "32 or 36".
  std::string_view noun{};
  std::string_view lengths{};
  bool prefixed =
      false;  ///< Whether its text has a prefix, which its words and `to_text` leave out.
  bool distinctive = false;  ///< Whether a word of its shape is such an ID, whatever its date.

  /// Whether a text, valid or not, was probably meant to have this format.
  bool (*resembles)(std::string_view text) = nullptr;
  Result<IdWords> (*parse)(std::string_view text) = nullptr;
  /// A faster `parse`, which `audit` calls for every line. It returns false in place of an error.
  bool (*decode)(std::string_view text, const Layout& layout, DecodedId& id) = nullptr;
  /// Does what `decode` does for an ID that has been read already.
  bool (*decode_found)(const FoundId& found, const Layout& layout, DecodedId& id) = nullptr;
  std::string (*to_text)(const IdWords& words) = nullptr;
  void (*inspect)(const FoundId& found, const ReadingContext& context,
                  Inspection& result) = nullptr;
  /// The names that `inspect` may give its numbers and words. The API description lists them.
  std::vector<std::string_view> number_names{};
  std::vector<std::string_view> word_names{};

  std::vector<Kind> kinds{};  ///< Empty for a format that is only read.
};

std::span<const Format> formats();

/// Returns null if no format has that name.
const Format* find_format(std::string_view name);

/// The format in which to read a text. If no other resembles the text, that is the first format.
const Format& format_of(std::string_view text);

/// The kinds of all formats. The first is the default.
std::span<const Kind> kinds();

/// Ignores case. Returns null if no kind has that name.
const Kind* find_kind(std::string_view name);

/// Like `find_kind`, but explains why there is no range if the kind is unknown or holds no time.
Result<const Kind*> find_range_kind(std::string_view name);

/// The names of all kinds, or of those for which `wanted` is true.
std::vector<std::string_view> kind_names(bool (*wanted)(const Kind& kind) = nullptr);

/// The kinds to offer for a range. Those of one format share their ranges, so one stands for all.
std::vector<std::string_view> range_kind_names();

/// A value for a kind's parameter. If it has no name, it is for whichever the kind has.
struct KindArgument {
  std::string_view name;
  std::string_view value;
};

/// Returns the value that `arguments` give the kind's parameter, or an empty one. Fails if that
/// value is wrong or missing, or if an argument that is not empty belongs to another kind.
Result<std::string_view> argument_for(const Kind& kind, std::span<const KindArgument> arguments);

/// The error of a `Kind::range` whose IDs run from `start` to `end` and miss the window.
Error empty_range(std::string_view whose, WallTime start, WallTime end);

}  // namespace oncely
