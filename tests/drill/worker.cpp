// drill_worker BATCH [NODES]: asks for BATCH IDs every millisecond until it is killed. With NODES,
// it asks a pool of that size, for one ID at a time. Options come from ONCELY_* variables. It logs
// every answer of its generator on stdout, in one of two forms:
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

auto open_at_last(const auto& open) {
  for (;;) {
    auto opened = open();
    if (opened) return std::move(*opened);
    record(refusal(opened.error()));
    std::this_thread::sleep_for(200ms);
  }
}

Filled fill(Snowflake& generator, std::span<Id> batch) { return generator.try_fill(batch); }

Filled fill(SnowflakePool& pool, std::span<Id> batch) {
  for (std::size_t count = 0; count < batch.size(); ++count) {
    const Result<Id> id = pool.try_next();
    if (!id) return {count, id.error()};
    batch[count] = *id;
  }
  return {batch.size(), std::nullopt};
}

[[noreturn]] void mint(auto generator, std::size_t count) {
  std::vector<Id> batch(count);
  for (;;) {
    const Filled filled = fill(generator, batch);
    record(runs_of(std::span(batch).first(filled.count)) +
           (filled.error ? refusal(*filled.error) : ""));
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) return 2;
  const std::size_t count = std::stoul(argv[1]);
  if (argc == 2) mint(open_at_last([] { return Snowflake::try_from_environment(); }), count);
  const std::size_t nodes = std::stoul(argv[2]);
  mint(open_at_last([nodes] { return SnowflakePool::try_from_environment(nodes); }), count);
}
