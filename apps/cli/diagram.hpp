#pragma once

#include <string_view>
#include <vector>

#include "kinds/inspection.hpp"

namespace oncely::cli {

/// Prints the fields' bits side by side, with each one's name and width below.
void print_diagram(const std::vector<Inspection::Field>& fields, std::string_view indent);

}  // namespace oncely::cli
