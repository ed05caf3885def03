#pragma once

#include <oncely/layout.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace oncely {

/// What an audit found. The counts are exact, and the lists are cut at `most_listed`.
struct AuditReport {
  static constexpr std::size_t most_listed = 100;
  /// A node below this number is always listed. Of the higher nodes, only this many are listed.
  static constexpr std::size_t most_nodes = 65'536;

  struct Line {
    std::string file;
    std::uint64_t number = 0;
  };
  struct Repeat {
    std::string id;
    std::uint64_t occurrences = 0;
    std::optional<WallTime> time;
    std::optional<std::uint32_t> node;
    std::vector<Line> lines;  ///< The first few lines on which it occurs.
  };
  struct Invalid {
    Line line;
    std::string input;
    std::string error;
  };
  struct Node {
    std::uint32_t node = 0;
    std::uint64_t count = 0;
  };

  std::string kind;  ///< The name of the IDs' format, or empty if there was no ID.
  std::optional<Layout> layout;
  std::uint64_t count = 0;       ///< Valid IDs, duplicates included.
  std::uint64_t duplicates = 0;  ///< Occurrences beyond the first.
  std::uint64_t repeated = 0;    ///< IDs that occur more than once.
  std::uint64_t invalid = 0;
  std::vector<Repeat> repeats;         ///< The lowest of the repeated IDs.
  std::vector<Invalid> invalid_lines;  ///< The first of the invalid lines.
  std::vector<Node> nodes;
  std::uint64_t on_other_nodes = 0;  ///< IDs whose node is not listed.
  std::string lowest;
  std::string highest;
  std::optional<WallTime> earliest;
  std::optional<WallTime> latest;
  std::uint64_t out_of_order = 0;  ///< IDs below an earlier one in their file.
  /// The largest amount by which an ID's time lies before that of an earlier line in its file.
  std::chrono::milliseconds max_lag{0};
  std::optional<Line> max_lag_line;
  std::uint64_t spilled_bytes = 0;
  std::string warning;
};

/// Returns a text such as "orders.csv:12".
std::string describe(const AuditReport::Line& line);

/// Returns the line that `audit --json` prints.
std::string to_json(const AuditReport& report);

}  // namespace oncely
