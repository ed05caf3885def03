#pragma once

// The flags and the reader that `audit`, `inspect`, `convert`, `mask` and `unmask` share.

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "tables/id_reader.hpp"
#include "tables/input_file.hpp"

namespace oncely::cli {

std::vector<Flag> reading_flags();

/// Throws the usage error for a reading flag beside operands, which are IDs and no files.
void refuse_reading_flags_with_operands(const Arguments& arguments);

/// The reader flushes the results before each wait for input, so a line on a pipe is answered as it
/// arrives. Of a JSON object it takes `member`, unless --column names another.
IdReader id_reader(InputFile& file, const Arguments& arguments, std::string member = "id");

}  // namespace oncely::cli
