#include "tables/row_splitter.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace oncely {

const std::vector<std::string_view>& RowSplitter::split(std::string_view row, Dialect dialect) {
  open = broken = false;
  cells_.clear();
  if (dialect.border) {
    row = trim(row);
    if (row.size() < 2 || row.front() != '|' || row.back() != '|') return cells_;
    row = row.substr(1, row.size() - 2);
  } else if (dialect.quotes && row.find('"') != std::string_view::npos) {
    csv_set_delim(&parser_, static_cast<unsigned char>(dialect.separator));
    parse(row);
    if (!broken) return cells_;
    cells_.clear();
  }
  for (std::size_t end = 0; end != std::string_view::npos; row.remove_prefix(end + 1)) {
    end = row.find(dialect.separator);
    cells_.emplace_back(row.data(), std::min(end, row.size()));
  }
  return cells_;
}

void RowSplitter::parse(std::string_view row) {
  // The cells point into this buffer, so it must not move while they are added.
  unquoted_.clear();
  unquoted_.reserve(row.size());
  const auto keep = [](void* text, std::size_t size, void* splitter) {
    auto& self = *static_cast<RowSplitter*>(splitter);
    self.cells_.emplace_back(self.unquoted_.data() + self.unquoted_.size(), size);
    self.unquoted_.append(static_cast<const char*>(text), size);
  };
  const auto feed = [&](std::string_view text, unsigned char options) {
    csv_set_opts(&parser_, options);
    return text.substr(csv_parse(&parser_, text.data(), text.size(), keep, nullptr, this));
  };
  // Strict parsing also stops at a quote within an unquoted cell, as in 5" or ="123". That quote
  // cannot move the end of a cell, so it is let through.
  for (row = feed(row, CSV_STRICT); !row.empty() && parser_.quoted == 0;) {
    feed(row.substr(0, 1), 0);
    row = feed(row.substr(1), CSV_STRICT);
  }
  broken = !row.empty();
  csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser_, keep, nullptr, this) == 0) return;
  open = !broken;
  csv_set_opts(&parser_, 0);
  csv_fini(&parser_, keep, nullptr, this);
}

}  // namespace oncely
