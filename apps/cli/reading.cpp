#include "cli/reading.hpp"

#include "cli/output.hpp"

namespace oncely::cli {

Flag column_flag() {
  return {"column", "NAME", "The column or JSON member with the IDs; a number counts from 1"};
}

IdReader id_reader(InputFile& file, const Arguments& arguments) {
  const auto read = [&file](std::span<char> into) {
    flush_output();
    return file.read(into);
  };
  return {read, file.name(), {arguments.text("column"), file.is_terminal(), note}};
}

}  // namespace oncely::cli
