#pragma once

// How the commands read the IDs and the times that they are given.

#include <oncely/result.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "tables/id_reader.hpp"
#include "tables/input_file.hpp"

namespace oncely::cli {

/// Returns --column and --format. `content` says what the column holds.
std::vector<Flag> reading_flags(const std::string& content = "IDs");

/// Throws the usage error for a reading flag beside operands, which are IDs and no files.
void refuse_reading_flags_with_operands(const Arguments& arguments);

/// The reader flushes the results before each wait for input, so a line on a pipe is answered as it
/// arrives. Of a JSON object it takes `member`, unless --column names another.
IdReader id_reader(InputFile& file, const Arguments& arguments, std::string member = "id");

/// Returns the options that --column and --format give. `id_reader` uses them as they are.
ReaderOptions reader_options(const InputFile& file, const Arguments& arguments, std::string member);
IdReader table_reader(InputFile& file, ReaderOptions options);

Flag time_zone_flag();
/// Returns how far the zone that --time-zone names is ahead of UTC, if the flag was given.
std::optional<std::chrono::milliseconds> time_zone(const Arguments& arguments);

using Translation = std::function<Result<std::string>(std::string_view text)>;

/// Prints the translation of each operand or, with none, of each ID on standard input, and returns
/// the exit status. Of a JSON object it takes the member `from`. With --json the result goes under
/// `to`, beside `input`. An input that is refused is reported, and the rest are still translated.
int translate_each(const Arguments& arguments, std::string_view from, std::string_view to,
                   const Translation& translate);

}  // namespace oncely::cli
