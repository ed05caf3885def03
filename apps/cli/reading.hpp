#pragma once

// How the commands read the IDs and the times that they are given.

#include <oncely/id.hpp>
#include <oncely/result.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "kinds/found_id.hpp"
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

/// Returns --zone, and --time-zone, which is its other name in the commands that read tables of
/// times.
std::vector<Flag> time_zone_flags();

/// Returns --text, which says how the 64-bit IDs of the input are written.
Flag number_text_flag();
std::optional<NumberText> number_text(const Arguments& arguments);

/// Knows how the 64-bit IDs of an input are written: from --text, or else from the first row of a
/// file. Operands are no column, so each stands alone.
class NumberColumn {
 public:
  NumberColumn(std::optional<NumberText> declared, bool is_file)
      : numbers_(declared), is_file_(is_file) {}

  [[nodiscard]] std::optional<NumberText> numbers() const { return numbers_; }
  /// Returns the other way to read decimal digits, unless the column's way is known.
  [[nodiscard]] std::optional<NumberText> doubt_about(std::string_view text) const;
  /// Fails if the ID is written in another way than the column's.
  Result<void> admit(const FoundId& found);

  /// Reads a 64-bit ID in any spelling, and admits it. It notes once if it had to choose.
  Result<Id> read(std::string_view text);

 private:
  std::optional<NumberText> numbers_;
  bool is_file_;
  bool noted_ = false;
};

using Translation = std::function<Result<std::string>(std::string_view text)>;

/// Prints the translation of each operand or, with none, of each ID on standard input, and returns
/// the exit status. Of a JSON object it takes the member `from`. With --json the result goes under
/// `to`, beside `input`. An input that is refused is reported, and the rest are still translated.
int translate_each(const Arguments& arguments, std::string_view from, std::string_view to,
                   const Translation& translate);

}  // namespace oncely::cli
