#pragma once

#include <string>
#include <string_view>

namespace oncely {

/// Returns `text` with `***` in place of whatever may be a password. It errs towards hiding more,
/// since a URL that turns up in an error message is often a malformed one.
std::string redact(std::string_view text);

}  // namespace oncely
