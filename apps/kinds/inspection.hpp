#pragma once

#include <oncely/layout.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "admin/tracing.hpp"
#include "kinds/pasted.hpp"
#include "zones/zone.hpp"

namespace oncely {

/// The name and the width of a field.
struct BitRun {
  const char* name;
  std::size_t bits;
};

/// Everything that an ID's text reveals.
struct Inspection {
  /// A field as the diagram shows it.
  struct Field {
    std::string name;
    std::string bits;   ///< Written with '0' and '1'.
    std::string value;  ///< In decimal or hex.
  };

  std::string input;
  std::optional<Error> error;  ///< If this is set, only `input` is valid.
  std::string id;              ///< The ID as its format writes it.
  std::string read_as;         ///< How the input was read, or empty if that is plain.
  std::string kind;
  std::optional<WallTime> time;
  std::optional<Layout> layout;
  /// The format's own facts, each after the name under which `inspect` prints it.
  std::vector<std::pair<std::string, std::uint64_t>> numbers;
  std::vector<std::pair<std::string, std::string>> words;
  std::string hex;
  std::vector<Field> fields;
  std::optional<Origin> origin;  ///< It is set if the ID has a node.
  std::optional<Trace> trace;    ///< The caller sets this, if it looks the origin up.
  std::string warning;
  bool implausible = false;            ///< Whether the warning casts doubt on the date.
  bool may_be_swapped = false;         ///< Whether the warning names another order of the bytes.
  std::vector<std::string_view> fits;  ///< The presets that the warning suggests.
  /// The other IDs in the input, or the other way to read it.
  std::vector<Inspection> also;

  /// Sets `hex`, and cuts the bytes into `fields`.
  void set_bits(std::span<const std::uint8_t> bytes, const std::vector<BitRun>& runs);
  /// Sets `time`, and warns if it is implausible.
  void set_time(std::optional<WallTime> found, WallTime now);
  /// Adds to `warning`, unless `more` is empty.
  void warn(std::string_view more);
  /// Returns this inspection and those in `also`.
  std::vector<Inspection*> readings();
};

Inspection inspect(const FoundId& found, const ReadingContext& context);

/// Inspects every ID in a pasted text, and every way to read it.
Inspection inspect(std::string_view text, const ReadingContext& context);

/// Returns the line that `inspect --json` prints. `with_bits` adds the fields of the diagram.
std::string to_json(const Inspection& inspection, const Zone& zone = {}, bool with_bits = false);

}  // namespace oncely
