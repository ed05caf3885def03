// The generators of the fleet benchmarks. run.py starts the registry and these processes:
//
//   start COUNT STEADY_S       opens COUNT generators at once, then watches them renew
//   join                       one generator: opens when stdin ends, and then holds its node
//   mint RATE S IDLE_S FILE    one generator: idles, awaits a line on stdin, then mints into FILE
//   tally FILE...              reports the duplicates and latencies in those files
//
// Generators take their options from ONCELY_* variables. Each result is a line of JSON.

#include <oncely/oncely.hpp>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <latch>
#include <set>
#include <thread>

#include "os/clocks.hpp"
#include "text/json.hpp"

namespace {

using namespace oncely;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using std::chrono::seconds;

struct Sample {
  std::uint64_t id;
  std::int64_t nanoseconds;
};

std::int64_t process_status(std::string_view label) {
  std::ifstream status("/proc/self/status");
  std::int64_t figure = 0;
  for (std::string word; status >> word;) {
    if (word == label) status >> figure;
  }
  return figure;
}

/// Memory that no other process shares.
std::int64_t private_kib() { return process_status("RssAnon:"); }

std::int64_t cpu_ns_while_sleeping(seconds span) {
  const auto before = os::read_clock(CLOCK_PROCESS_CPUTIME_ID);
  std::this_thread::sleep_for(span);
  return (os::read_clock(CLOCK_PROCESS_CPUTIME_ID) - before).count();
}

void start(std::size_t count, seconds steady) {
  std::vector<std::optional<Result<Snowflake>>> fleet(count);
  const auto on_threads = [&fleet](auto work) {
    std::latch gate(static_cast<std::ptrdiff_t>(fleet.size()));
    std::vector<std::jthread> threads;
    threads.reserve(fleet.size());
    for (auto& member : fleet) {
      threads.emplace_back([&gate, &member, work] {
        gate.arrive_and_wait();
        work(member);
      });
    }
  };
  const auto total = [&fleet](std::uint64_t Snowflake::Stats::* counter) {
    std::uint64_t sum = 0;
    for (const auto& member : fleet) sum += member.value()->stats().*counter;
    return sum;
  };

  const auto began = Clock::now();
  std::atomic<std::uint64_t> claim_writes = 0;
  on_threads([&claim_writes](auto& member) {
    member.emplace(Snowflake::try_from_environment());
    if (*member) claim_writes += (*member)->stats().registry_writes;
  });
  JsonWriter json;
  json.number("start_ms", (Clock::now() - began) / 1ms).number("claim_writes", claim_writes.load());

  const std::uint64_t writes = total(&Snowflake::Stats::registry_writes);
  json.number("steady_cpu_ns", cpu_ns_while_sleeping(steady));
  json.number("threads", process_status("Threads:") - 1);
  json.number("steady_writes", total(&Snowflake::Stats::registry_writes) - writes);
  json.number("registry_failures", total(&Snowflake::Stats::registry_failures));
  std::set<std::uint32_t> nodes;
  for (auto& member : fleet) {
    Snowflake& generator = member.value().value();
    nodes.insert(generator.layout().decompose(generator.next()).node());
  }
  const auto extra = Snowflake::try_from_environment({.start_timeout = 3s});
  json.number("distinct_nodes", nodes.size()).text("one_more", extra ? "" : extra.error().what());
  std::cout << json.str() << std::endl;
  on_threads([](auto& member) { member.reset(); });
}

void join() {
  std::cout << "{}" << std::endl;
  std::cin.get();
  Snowflake generator = Snowflake::from_environment();
  const Snowflake::Stats stats = generator.stats();
  JsonWriter json;
  json.number("node", generator.layout().decompose(generator.next()).node());
  json.number("writes", stats.registry_writes).number("registry_failures", stats.registry_failures);
  std::cout << json.str() << std::endl;
  std::this_thread::sleep_for(10min);
}

void mint(std::int64_t rate, seconds span, seconds idle, const std::string& path) {
  const std::int64_t kib_before = private_kib();
  Snowflake generator = Snowflake::from_environment();
  JsonWriter added;
  added.number("memory_kib", private_kib() - kib_before);
  std::cout << added.number("idle_cpu_ns", cpu_ns_while_sleeping(idle)).str() << std::endl;
  std::cin.get();

  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  const auto began = Clock::now();
  for (std::int64_t tried = 0; tried < rate * span.count();) {
    std::this_thread::sleep_for(20ms);
    const auto due = rate * std::min<Clock::duration>(Clock::now() - began, span) / 1s;
    for (; tried < due; ++tried) {
      const auto before = Clock::now();
      const Result<Id> id = generator.try_next();
      const auto took = Clock::now() - before;
      if (!id) continue;
      const Sample sample{id->value(), took / 1ns};
      file.write(reinterpret_cast<const char*>(&sample), sizeof sample);
    }
  }
  file.close();
  const Snowflake::Stats stats = generator.stats();
  JsonWriter json;
  json.number("refusals", stats.refusals.total()).number("renewals", stats.renewals);
  json.number("registry_failures", stats.registry_failures);
  std::cout << json.number("ms", (Clock::now() - began) / 1ms).str() << std::endl;
}

void tally(std::span<const std::string> paths) {
  std::vector<Sample> samples;
  for (const std::string& path : paths) {
    std::ifstream file(path, std::ios::binary);
    for (Sample sample{}; file.read(reinterpret_cast<char*>(&sample), sizeof sample);) {
      samples.push_back(sample);
    }
  }
  JsonWriter json;
  json.number("ids", samples.size());
  std::sort(samples.begin(), samples.end(),
            [](const Sample& a, const Sample& b) { return a.nanoseconds < b.nanoseconds; });
  json.number("p50_ns", samples.at(samples.size() / 2).nanoseconds);
  json.number("p999_ns", samples.at(samples.size() * 999 / 1000).nanoseconds);
  json.number("max_ns", samples.back().nanoseconds);
  std::sort(samples.begin(), samples.end(),
            [](const Sample& a, const Sample& b) { return a.id < b.id; });
  const auto end = std::unique(samples.begin(), samples.end(),
                               [](const Sample& a, const Sample& b) { return a.id == b.id; });
  std::cout << json.number("duplicates", samples.end() - end).str() << std::endl;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    const auto number = [&words](std::size_t index) { return std::stol(words.at(index)); };
    if (words.size() == 3 && words[0] == "start") {
      start(static_cast<std::size_t>(number(1)), seconds(number(2)));
    } else if (words.size() == 1 && words[0] == "join") {
      join();
    } else if (words.size() == 5 && words[0] == "mint") {
      mint(number(1), seconds(number(2)), seconds(number(3)), words[4]);
    } else if (words.size() > 1 && words[0] == "tally") {
      tally(std::span(words).subspan(1));
    } else {
      std::cerr << "bench_fleet is run by bench/fleet/run.py\n";
      return 2;
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "bench_fleet: " << error.what() << '\n';
    return 1;
  }
}
