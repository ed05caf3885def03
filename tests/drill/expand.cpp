// drill_expand LOG...: prints every ID in drill_worker's logs, one a line, for `oncely audit`.

#include <oncely/id.hpp>

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "text/strings.hpp"

int main(int argc, char** argv) {
  using namespace oncely;
  std::vector<char> text;
  for (const char* path : std::span(argv, static_cast<std::size_t>(argc)).subspan(1)) {
    std::ifstream log(path);
    if (!log) return 1;
    for (std::string line; std::getline(log, line);) {
      const auto words = split(line, ' ');
      if (words.size() != 3) continue;
      const std::uint64_t first = Id::parse(words[1])->value();
      const std::uint64_t count = parse_number(words[2], 1, UINT32_MAX).value();
      text.resize(count * (Id::max_chars + 1));
      char* end = text.data();
      for (std::uint64_t i = 0; i < count; ++i) {
        end = Id(first + i).to_chars(end);
        *end++ = '\n';
      }
      const auto size = static_cast<std::size_t>(end - text.data());
      if (std::fwrite(text.data(), 1, size, stdout) != size) return 1;
    }
  }
  return std::fflush(stdout) == 0 ? 0 : 1;
}
