#pragma once

// These calls recognise URLs that were written for another tool, and say what to write instead.

#include <oncely/result.hpp>

#include <string_view>

namespace oncely {

/// Returns the error for text whose scheme belongs to no back end.
Error unknown_scheme(std::string_view text);

/// Refuses a server's URL whose path holds further hosts or a password. A back end would take them
/// for part of the path, and so for a separate ID space.
Result<void> check_url_path(std::string_view url);

}  // namespace oncely
