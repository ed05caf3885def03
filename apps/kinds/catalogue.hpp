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

namespace oncely {

struct Format;
struct Inspection;
struct InspectionContext;

using IdSink = std::function<void(std::string_view id)>;

/// Gives `sink` the text of each of `ids`.
template <typename Value>
void write_each(std::span<Value> ids, const auto& sink) {
  std::array<char, Value::max_chars> text{};
  for (const Value& id : ids) sink(std::string_view(text.data(), id.to_chars(text.data())));
}

/// The times from `from - slack` up to, but not including, `to + slack`.
struct TimeWindow {
  WallTime from;
  WallTime to;
  std::chrono::milliseconds slack{};
};

struct TextRange {
  std::string first;
  std::string last;
};

struct MintOptions {
  std::optional<WallTime> time;  ///< The time to backfill at, if the kind allows that.
  std::string_view argument;     ///< The value of the kind's parameter, or empty.
};

struct Kind {
  /// What a process must get from a registry before it can mint the kind.
  enum class Needs : std::uint8_t { nothing, node, counter };

  /// A text that the user gives along with the kind, such as a ticket's counter. It becomes a flag
  /// of `new`, a query parameter of /v1/ids and the last argument of ID.NEXT and ID.BATCH.
  struct Parameter {
    std::string_view name;
    std::string_view value;  ///< What the help calls its value.
    std::string_view help;
    std::string_view if_missing{};  ///< The error without it. Empty if it is optional.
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
  Result<TextRange> (*range)(const Kind& kind, const TimeWindow& window,
                             const Layout& layout) = nullptr;
  const Format* format = nullptr;  ///< The catalogue sets this.
};

/// An ID as a number, high word first. An ID of n bytes uses the first (n + 7) / 8 words.
using IdWords = std::array<std::uint64_t, 3>;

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
  std::string_view sql_quote = "'";  ///< What stands around an ID in SQL.
  std::string_view sql_warning{};    ///< What `range --sql` must say about the column.

  /// Whether a text, valid or not, was probably meant to have this format.
  bool (*resembles)(std::string_view text) = nullptr;
  Result<IdWords> (*parse)(std::string_view text) = nullptr;
  /// A faster `parse`, which `audit` calls for every line. It returns false in place of an error.
  bool (*decode)(std::string_view text, const Layout& layout, DecodedId& id) = nullptr;
  std::string (*to_text)(const IdWords& words) = nullptr;
  /// Fills in `result` for a text that `parse` has accepted.
  void (*inspect)(std::string_view text, const InspectionContext& context,
                  Inspection& result) = nullptr;
  /// The names that `inspect` may give its numbers and words. The API description lists them.
  std::vector<std::string_view> number_names{};
  std::vector<std::string_view> word_names{};

  std::vector<Kind> kinds{};  ///< Empty for a format that is only read.
};

std::span<const Format> formats();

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

/// The error of a `Kind::range` whose IDs run from `start` to `end` and miss the window.
Error empty_range(std::string_view whose, WallTime start, WallTime end);

}  // namespace oncely
