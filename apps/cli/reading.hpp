#pragma once

// How `audit` and `inspect` read their input.

#include "cli/command.hpp"
#include "tables/id_reader.hpp"
#include "tables/input_file.hpp"

namespace oncely::cli {

Flag column_flag();

/// Results are flushed before each wait for input, so a line on a pipe is answered as it arrives.
IdReader id_reader(InputFile& file, const Arguments& arguments);

}  // namespace oncely::cli
