#pragma once

#include <map>
#include <string>
#include <vector>

namespace oncely {

/// One known answer, by column name.
using Row = std::map<std::string, std::string>;

/// Returns the answers that were worked out for this project, and then the published answers in
/// `../shared/vectors/FILE`. That folder is not part of the project, so a note is printed if the
/// file is not there.
std::vector<Row> known_answers(const std::string& file);

}  // namespace oncely
