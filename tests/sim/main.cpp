// The simulator's command line. docs/verification.md says what it checks.

#include <algorithm>
#include <cstdio>
#include <map>

#include "sim/scenario.hpp"
#include "text/strings.hpp"

namespace oncely::sim {
namespace {

constexpr const char* usage = R"(usage: oncely_sim --seed N
       oncely_sim --seeds COUNT [--first N] [--find CHECK] [--operator yes|no]
                  [--clients yes|no]

  --seed N        replay one seed, and print its trace
  --seeds COUNT   run COUNT seeds, and print the totals or the first failure
  --first N       begin at seed N, and not at 1
  --find CHECK    look for a failure of this check, such as "repeat", before any other
  --operator WORD of those seeds, run only the ones with an operator, or only the others
  --clients WORD  likewise for the seeds with clients of the service

N and COUNT are whole numbers from 1.
)";

int fail(std::uint64_t seed, const Violation& violation) {
  fmt::print("seed {} FAILED: {}: {}\n", seed, violation.check,
             split(violation.detail, '\n').front());
  return 1;
}

int run(std::uint64_t first, std::uint64_t count, bool tracing, std::string_view wanted = {},
        const std::map<std::string_view, bool>& only = {}) {
  Totals totals{};
  std::uint64_t passed = 0;
  std::optional<std::pair<std::uint64_t, Violation>> other;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const auto left_out = [seed](const auto& filter) {
      return filter.second != (filter.first == "--operator" ? has_operator : has_clients)(seed);
    };
    if (std::ranges::any_of(only, left_out)) continue;
    ++passed;
    const auto violation = simulate(seed, tracing, totals);
    if (!violation) continue;
    if (wanted.empty() || violation->check == wanted) return fail(seed, *violation);
    if (!other) other.emplace(seed, *violation);
  }
  if (other) return fail(other->first, other->second);
  if (tracing) {
    fmt::print("seed {} passed\n", first);
    return 0;
  }
  for (std::size_t i = 0; i < totals.size(); ++i) {
    fmt::print("{:>15}  {}\n", grouped(totals[i]), tally_names[i]);
  }
  fmt::print("{:>15}  seeds passed, from seed {}\n", grouped(passed), first);
  return 0;
}

int run(const std::vector<std::string_view>& words) {
  std::map<std::string_view, std::uint64_t> given;
  std::string_view wanted;
  std::map<std::string_view, bool> only;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    if (words[i] == "--find") wanted = words[i + 1];
    if ((words[i] == "--operator" || words[i] == "--clients") &&
        (words[i + 1] == "yes" || words[i + 1] == "no")) {
      only[words[i]] = words[i + 1] == "yes";
    }
    if (const auto number = parse_number(words[i + 1], 1, INT64_MAX)) given[words[i]] = *number;
  }
  if (words.size() == 2 && given.contains("--seed")) return run(given["--seed"], 1, true);
  const std::size_t options = 1 + given.count("--first") + (wanted.empty() ? 0 : 1) + only.size();
  if (words.size() == 2 * options && given.contains("--seeds")) {
    return run(std::max<std::uint64_t>(given["--first"], 1), given["--seeds"], false, wanted, only);
  }
  fmt::print(stderr, "{}", usage);
  return 2;
}

}  // namespace
}  // namespace oncely::sim

int main(int argc, char** argv) { return oncely::sim::run({argv + 1, argv + argc}); }
