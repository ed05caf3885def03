#pragma once

#include <optional>
#include <string>

namespace oncely {

/// Describes what opening the located `url` takes from outside the URL, which is the environment
/// and password files. While this stays the same, opening it again gives the same server and login.
/// It returns nothing if a password cannot be read twice, as from a pipe.
std::optional<std::string> outside_settings(const std::string& url);

}  // namespace oncely
