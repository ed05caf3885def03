#pragma once

// The loop of the commands that turn each ID into one other text.

#include <oncely/result.hpp>

#include <functional>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "cli/reading.hpp"

namespace oncely::cli {

using Translation = std::function<Result<std::string>(std::string_view text)>;

/// Prints the translation of each operand or, with none, of each ID on standard input, and returns
/// the exit status. Of a JSON object it takes the member `from`. With --json the result goes under
/// `to`, beside `input`. An input that is refused is reported, and the rest are still translated.
int translate_each(const Arguments& arguments, std::string_view from, std::string_view to,
                   const Translation& translate);

}  // namespace oncely::cli
