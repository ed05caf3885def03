#include "cli/diagram.hpp"

#include <fmt/core.h>

#include "cli/output.hpp"

namespace oncely::cli {

void print_diagram(const std::vector<Inspection::Field>& fields, std::string_view indent) {
  constexpr std::size_t bits_per_line = 64;
  std::vector<std::vector<std::string>> rows(2);
  std::size_t used = 0;
  for (const Inspection::Field& field : fields) {
    for (std::size_t at = 0; at < field.bits.size();) {
      if (used == bits_per_line) {
        print_table(rows, indent);
        rows.assign(2, {});
        used = 0;
      }
      const std::string piece = field.bits.substr(at, bits_per_line - used);
      const std::string label =
          at == 0 ? fmt::format("{}:{}", field.name, field.bits.size()) : "...";
      rows[0].push_back(piece);
      rows[1].push_back(field.name.empty() ? "" : label);
      at += piece.size();
      used += piece.size();
    }
  }
  print_table(rows, indent);
}

}  // namespace oncely::cli
