#pragma once

#include <oncely/layout.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kinds/catalogue.hpp"
#include "tables/id_reader.hpp"

namespace oncely {

struct AuditOptions {
  std::optional<Layout> layout;
  /// Supplies a missing `layout`. It may read a registry, so it is called only if an ID needs one.
  std::function<Layout()> find_layout = [] { return Layout(); };
  std::optional<NumberText> numbers;  ///< How 64-bit IDs are written. By default, as the first is.
  std::uint64_t memory = std::uint64_t{1} << 30U;
  std::string temp_folder = "/tmp";
  /// Receives the number of IDs read so far, and later the number compared so far.
  std::function<void(std::uint64_t)> progress = [](std::uint64_t) {};
};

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

/// Finds every repeated ID in any number of inputs, in bounded memory. The first valid ID decides
/// the format and the prefix that all others must have.
class Audit {
 public:
  explicit Audit(AuditOptions options);
  ~Audit();

  void read(IdReader& reader);
  [[nodiscard]] std::uint64_t count() const { return report_.count; }
  AuditReport finish();

 private:
  class Tally;
  template <typename Key>
  class TallyOf;

  struct File {
    std::string name;
    std::uint64_t lines_before = 0;
  };

  bool choose_format(std::string_view text);
  /// Reads a text in any spelling. The error says why it does not belong with the IDs so far.
  Result<DecodedId> decode_any(std::string_view text);
  [[nodiscard]] std::string text_of(const IdWords& words) const;
  /// Whether `Format::decode` suits these IDs. It knows no prefix, and takes digits for decimal.
  [[nodiscard]] bool is_usual() const;
  void refuse(const IdText& item);
  [[nodiscard]] AuditReport::Line line_at(std::uint64_t place) const;

  AuditOptions options_;
  AuditReport report_;
  std::vector<File> files_;
  std::uint64_t lines_ = 0;  ///< The number of lines in the files that are finished.
  FoundId first_;            ///< Its format is null until there is a valid ID.
  bool saw_negative_ = false;
  std::unique_ptr<Tally> tally_;
};

}  // namespace oncely
