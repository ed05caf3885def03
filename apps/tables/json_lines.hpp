#pragma once

#include <oncely/result.hpp>

#include <string>
#include <string_view>

namespace oncely {

/// Whether `text` starts as a JSON object does. A UUID in braces does not.
bool is_json(std::string_view text);

/// Returns the string or whole number that the JSON `object` has under `key`.
Result<std::string> json_member(std::string_view object, std::string_view key);

/// Like `json_member`, but also takes a number with a fraction, as Unix seconds may have.
Result<std::string> json_time(std::string_view object, std::string_view key);

}  // namespace oncely
