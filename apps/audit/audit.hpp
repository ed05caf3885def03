#pragma once

#include <oncely/layout.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/audit_report.hpp"
#include "tables/id_reader.hpp"

namespace oncely {

struct AuditOptions {
  std::optional<Layout> layout;
  /// Is asked for a missing `layout` once a line looks like a Snowflake ID. It may read a registry.
  std::function<Layout()> find_layout = [] { return Layout(); };
  std::uint64_t memory = std::uint64_t{1} << 30U;
  std::string temp_folder = "/tmp";
  /// Is told now and then how many IDs have been read, and later how many compared.
  std::function<void(std::uint64_t)> progress = [](std::uint64_t) {};
};

/// Finds every repeated ID in any number of inputs, in bounded memory. The first valid ID decides
/// the kind of all.
class Audit {
 public:
  explicit Audit(AuditOptions options);
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;
  ~Audit();

  void read(IdReader& reader);
  [[nodiscard]] std::uint64_t count() const { return report_.count; }
  AuditReport finish();

 private:
  class Tally;
  template <typename Kind>
  class TallyOf;

  struct File {
    std::string name;
    std::uint64_t lines_before = 0;
  };

  template <typename Kind>
  bool try_kind(Kind kind, std::string_view text);
  bool choose_kind(std::string_view text);
  void refuse(const IdText& item);
  [[nodiscard]] AuditReport::Line line_at(std::uint64_t place) const;

  AuditOptions options_;
  AuditReport report_;
  std::vector<File> files_;
  std::uint64_t lines_ = 0;  ///< Of the files that have been read to their end.
  std::unique_ptr<Tally> tally_;
};

}  // namespace oncely
