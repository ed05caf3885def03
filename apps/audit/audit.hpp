#pragma once

#include <oncely/layout.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/audit_report.hpp"
#include "kinds/catalogue.hpp"
#include "tables/id_reader.hpp"

namespace oncely {

struct AuditOptions {
  std::optional<Layout> layout;
  /// Supplies a missing `layout`. It may read a registry, so it is called only if an ID needs one.
  std::function<Layout()> find_layout = [] { return Layout(); };
  std::uint64_t memory = std::uint64_t{1} << 30U;
  std::string temp_folder = "/tmp";
  /// Receives the number of IDs read so far, and later the number compared so far.
  std::function<void(std::uint64_t)> progress = [](std::uint64_t) {};
};

/// Finds every repeated ID in any number of inputs, in bounded memory. The first valid ID decides
/// the format that all others must have.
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
  template <typename Key>
  class TallyOf;

  struct File {
    std::string name;
    std::uint64_t lines_before = 0;
  };

  bool choose_format(std::string_view text);
  void refuse(const IdText& item);
  [[nodiscard]] AuditReport::Line line_at(std::uint64_t place) const;

  AuditOptions options_;
  AuditReport report_;
  std::vector<File> files_;
  std::uint64_t lines_ = 0;  ///< The number of lines in the files that are finished.
  const Format* format_ = nullptr;
  std::unique_ptr<Tally> tally_;
};

}  // namespace oncely
