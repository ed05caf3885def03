// drill_worker BATCH: asks for BATCH IDs every millisecond until it is killed. Options come from
// ONCELY_* variables. It logs every answer of its generator on stdout, in one of two forms:
//
//     BOOT_MS FIRST COUNT     COUNT consecutive IDs from FIRST on, which keeps the log small
//     BOOT_MS ERROR_CODE      a refusal

#include <oncely/oncely.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "os/clocks.hpp"

namespace {

using namespace oncely;
using namespace std::chrono_literals;

std::int64_t boot_ms() { return os::boot_now().time_since_epoch() / 1ms; }

// Each call is one write, so that killing the worker cannot cut a line in two.
void record(const std::string& lines) {
  if (write(STDOUT_FILENO, lines.data(), lines.size()) != std::ssize(lines)) _exit(1);
}

std::string refusal(const Error& error) {
  return fmt::format("{} {}\n", boot_ms(), to_string(error.code()));
}

std::string runs_of(std::span<const Id> ids) {
  std::string lines;
  while (!ids.empty()) {
    std::size_t count = 1;
    while (count < ids.size() && ids[count].value() == ids.front().value() + count) ++count;
    lines += fmt::format("{} {} {}\n", boot_ms(), ids.front().value(), count);
    ids = ids.subspan(count);
  }
  return lines;
}

Snowflake open_at_last() {
  for (;;) {
    auto opened = Snowflake::try_from_environment();
    if (opened) return std::move(*opened);
    record(refusal(opened.error()));
    std::this_thread::sleep_for(200ms);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::vector<Id> batch(std::stoul(argv[1]));
  Snowflake generator = open_at_last();
  for (;;) {
    const Filled filled = generator.try_fill(batch);
    record(runs_of(std::span(batch).first(filled.count)) +
           (filled.error ? refusal(*filled.error) : ""));
    std::this_thread::sleep_for(1ms);
  }
}
