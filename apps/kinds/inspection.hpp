#pragma once

#include <oncely/layout.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "admin/tracing.hpp"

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

  /// Sets `hex`, and cuts the bytes into `fields`.
  void set_bits(std::span<const std::uint8_t> bytes, const std::vector<BitRun>& runs);
};

/// The arguments of `inspect`, which it passes on to the text's format.
struct InspectionContext {
  const Layout& layout;
  WallTime now;
};

/// Inspects an ID of any format. A Snowflake ID is read in `layout`.
Inspection inspect(std::string_view text, const Layout& layout, WallTime now);

/// Returns the line that `inspect --json` prints.
std::string to_json(const Inspection& inspection);

}  // namespace oncely
